"""What a user waits for who gives no flag but `--src` and `--patch`."""

import functools
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.ours import Ours
from bench.patches import new_patches, reaching_everything, renewed
from bench.timing import Lap, Table, spread
from bench.watching import save_to_verdict
from pipeline.paths import resource
from pipeline.source.checkout import Checkout

_HARMLESS = "Harmless: "


@dataclass(frozen=True)
class Defaults:
    ours: Ours
    checkout: Checkout

    def works(self) -> dict[str, Callable[[], Lap]]:
        """Each call gets a new patch."""
        place = self.checkout, self.ours.commit, self.ours.scratch
        components = sorted(file.stem for file in resource("patches/harmless").glob("*.patch"))
        return {
            "A patch that leaks pods": lambda: self._validate(new_patches(*place, [False])[0]),
            "A save under --watch, to the router": lambda: save_to_verdict(
                self.ours, self._harmless("router"), self._harmless("router")
            ),
            "Every guard, with --no-compare": lambda: self._validate(
                reaching_everything(*place), "--no-compare"
            ),
            "The router's on a new base, less that compile": lambda: self._on_base(
                reaching_everything(*place)
            ),
            **{_HARMLESS + name: functools.partial(self._of_component, name) for name in components},
        }

    def _of_component(self, name: str) -> Lap:
        return self._validate(self._harmless(name))

    def _on_base(self, base: Path) -> Lap:
        lap = self._validate(self._harmless("router"), f"--base-patch={base}")
        return replace(lap, seconds=lap.seconds - lap.control_compile)

    def _harmless(self, name: str) -> Path:
        return renewed(
            self.checkout, self.ours.commit, resource(f"patches/harmless/{name}.patch"), self.ours.scratch
        )

    def _validate(self, patch: Path, *flags: str) -> Lap:
        return self.ours.validate([patch], *flags, lines=True, quick=False)


def beside_hand(laps: Mapping[str, Sequence[Lap]], by_hand: Sequence[Lap]) -> Table:
    """Each has a lap for each round, and a ratio is taken within its round."""

    def row(name: str, seconds: Sequence[float], *more: str) -> tuple[str, ...]:
        ratios = [own / hand.seconds for own, hand in zip(seconds, by_hand, strict=True)]
        return name, spread(seconds), spread(ratios, 2), *more

    harmless = [[lap.seconds for lap in one] for name, one in laps.items() if name.startswith(_HARMLESS)]
    rows = [
        row(f"Harmless: the {name}", [pick(one) for one in zip(*harmless, strict=True)], "-", "-")
        for name, pick in (("median", statistics.median), ("slowest", max))
    ]
    for name, own in laps.items():
        busy = spread([lap.processor for lap in own if lap.processor], 0)
        verdicts = ", ".join(sorted({verdict for lap in own for verdict in lap.verdicts}))
        rows.append(row(name, [lap.seconds for lap in own], busy, verdicts))
    headers = ("Work", "Seconds", "/ by hand", "Processor seconds", "Verdicts")
    return Table("One new patch with the defaults: median (least-most)", headers, tuple(rows))

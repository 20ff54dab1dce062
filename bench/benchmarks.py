"""The benchmarks, each a method named as `--work` names it."""

import contextlib
import os
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.defaults import Defaults, beside_hand
from bench.ours import QUICK, Ours
from bench.patches import new_patches
from bench.peers import Peers
from bench.strikes import Strikes
from bench.struck import struck
from bench.timing import Lap, Table, spread
from bench.watching import save_to_verdict
from pipeline.checks.plan import SmokePlan
from pipeline.cluster.connection import Connection
from pipeline.cluster.lock import lock_cluster
from pipeline.errors import RigError
from pipeline.lab import control
from pipeline.lab.programs import gather
from pipeline.progress import Progress
from pipeline.trial.building import TrialBuilder
from pipeline.trial.smoking import Rig

_SIX, _ONE = "6 new patches", "1 new patch"
_HAND, _KO, _OURS, _WATCH = "by hand", "ko", "pipeline", "pipeline --watch"
_STAGES = ("apply", "build", "image", "roll", "smoke")
_SOAK_TRIALS = 100
# Bounded, in case we are killed before we can end it.
_BURN = "import time\nend = time.monotonic() + 3 * 3600\nwhile time.monotonic() < end: pass"


@dataclass(frozen=True)
class Bench:
    cluster: Connection
    builder: TrialBuilder
    ours: Ours
    progress: Progress

    def defaults(self, rounds: int) -> list[Table]:
        works: dict[str, Callable[[], Lap]] = {
            _HAND: lambda: self._as_peer(Peers.by_hand, self._patches(1)),
            _KO: lambda: self._as_peer(Peers.with_ko, self._patches(1)),
            **Defaults(self.ours, self.builder.sources.checkout).works(),
            "As little as by hand": lambda: self._as_ours(self._patches(1)),
        }
        # The peers only roll images, so they need this checkout's chart in the lab.
        with self.progress.step("Installing Fission"):
            self.ours.validate(self._patches(1), "--no-control")
        laps: dict[str, list[Lap]] = defaultdict(list)
        # Round 0 warms the caches, and has the base tried.
        for number in range(rounds + 1):
            for name, work in works.items():
                with self.progress.step(f"Round {number}: {name}"):
                    lap = work()
                laps[name] += [lap] if number else []
        return [beside_hand(laps, laps[_HAND])]

    def loops(self, rounds: int) -> list[Table]:
        contestants: dict[str, Callable[[Sequence[Path]], Lap]] = {
            _HAND: lambda patches: self._as_peer(Peers.by_hand, patches),
            _KO: lambda patches: self._as_peer(Peers.with_ko, patches),
            _OURS: self._as_ours,
        }
        with self.progress.step("Warming every cache"):
            self.ours.validate(self._patches(1))
            for name in (_HAND, _KO):
                contestants[name](self._patches(1))
        laps: dict[tuple[str, str], list[Lap]] = defaultdict(list)
        names = list(contestants)
        for number in range(rounds):
            for work, size in ((_SIX, 6), (_ONE, 1)):
                # The contestants take turns to go first, so that none always follows the same one.
                for name in names[number % 3 :] + names[: number % 3]:
                    with self.progress.step(f"Round {number + 1}: {work}, {name}"):
                        laps[work, name].append(contestants[name](self._patches(size)))
                _require_agreement([laps[work, name][-1] for name in names])
            with self.progress.step(f"Round {number + 1}: a save under --watch"):
                first, second = *self._patches(1), *self._patches(1)
                flags = ("--no-control", "--no-lines", *QUICK)
                laps[_ONE, _WATCH].append(save_to_verdict(self.ours, first, second, *flags))
            _require_agreement([laps[_ONE, name][-1] for name in (_HAND, _WATCH)])
        return [_totals(laps), _watched(laps), _stages(laps), self._again()]

    def lines(self, rounds: int) -> list[Table]:
        seconds: dict[bool, list[float]] = {False: [], True: []}
        # Round 0 only warms the caches.
        for number in range(rounds + 1):
            for counted in (False, True) if number % 2 else (True, False):
                with self.progress.step(f"Round {number}: {'with' if counted else 'without'} counting"):
                    lap = self.ours.validate(self._patches(1), "--no-control", lines=counted)
                _require_agreement([lap])
                seconds[counted] += [lap.seconds] if number else []
        ratios = [a / b for a, b in zip(seconds[True], seconds[False], strict=True)]
        row = (spread(seconds[False]), spread(seconds[True]), spread(ratios, 2))
        return [Table("Seconds for one new patch", ("Lines not counted", "Counted", "Ratio"), (row,))]

    def scale(self) -> list[Table]:
        with self.progress.step("Warming every cache"):
            self.ours.validate(self._patches(1))
        rows = []
        for size in (6, 60):
            with self.progress.step(f"{size} patches"):
                lap = self.ours.validate(self._patches(size))
            wrong = sum(_tally(lap)[kind] for kind in ("wrong", "error"))
            rows.append(
                (
                    str(size),
                    f"{lap.seconds:.0f}",
                    f"{lap.seconds / size:.1f}",
                    f"{lap.megabytes:.0f}",
                    str(wrong),
                )
            )
        return [Table("Scale", ("Patches", "Seconds", "Per patch", "Peak MB", "Wrong or error"), tuple(rows))]

    def soak(self) -> list[Table]:
        pair = self._patches(2)
        with self.progress.step("Building a healthy and a leaking image"):
            self.ours.validate(pair, "--no-control")
        with _busy_cores(), self.progress.step(f"{_SOAK_TRIALS} trials with every core busy"):
            lap = self.ours.validate(pair * (_SOAK_TRIALS // 2), "--no-control")
        tally = _tally(lap)
        row = (len(lap.verdicts), tally["right"], tally["wrong"], tally["error"], round(lap.seconds))
        total = Table(
            "Under load", ("Trials", "Right", "Wrong", "Errors", "Seconds"), (tuple(map(str, row)),)
        )
        errors = tuple((str(times), reason) for reason, times in Counter(lap.errors).most_common())
        return [total, Table("The errors", ("Trials", "Reason"), errors)] if errors else [total]

    def struck(self) -> list[Table]:
        with self.progress.step("Running trials while the lab breaks under them"):
            return struck(self.ours, Strikes(control.up(Progress())))

    def _patches(self, size: int) -> list[Path]:
        passing = [number % 2 == 0 for number in range(size)]
        return new_patches(self.builder.sources.checkout, self.ours.commit, self.ours.scratch, passing)

    def _as_ours(self, patches: Sequence[Path]) -> Lap:
        if len(patches) > 1:
            return self.ours.validate(patches)
        try:
            return self.ours.validate(patches, "--no-control", "--keep")
        finally:
            self.ours.run("restore")

    def _as_peer(self, loop: Callable[[Peers, Sequence[Path]], Lap], patches: Sequence[Path]) -> Lap:
        """The Lease and the restore around it are not on the peer's clock."""
        builder, commit, scratch = self.builder, self.ours.commit, self.ours.scratch
        go, quiet = builder.images.compiler(builder.base(commit)).go, Progress()
        with lock_cluster(self.cluster, quiet) as lock:
            rig, path = Rig(lock, builder.images, SmokePlan(), quiet), gather(quiet).path
            return loop(
                Peers(control.up(quiet), rig, builder, commit, go, self.cluster.arch, scratch, path),
                patches,
            )

    def _again(self) -> Table:
        patch = self._patches(1)
        laps = [self._as_ours(patch) for _ in range(2)]
        rows = (
            (name, f"{lap.seconds:.1f}", ", ".join(lap.stages[0]))
            for name, lap in zip(("new", "again"), laps, strict=True)
        )
        return Table("The same patch again", ("Patch", "Seconds", "Stages that ran"), tuple(rows))


def _require_agreement(laps: Sequence[Lap]) -> None:
    verdicts = {lap.verdicts for lap in laps}
    if len(verdicts) > 1 or not set(laps[0].verdicts) <= {"pass", "fail"}:
        raise RigError(
            f"The contestants' verdicts differ or are no verdicts, so the times mean nothing: {verdicts}."
        )


def _tally(lap: Lap) -> Counter[str]:
    """The patches alternate, a passing one first."""
    return Counter(
        "error" if verdict == "error" else "right" if verdict == ("pass", "fail")[number % 2] else "wrong"
        for number, verdict in enumerate(lap.verdicts)
    )


def _totals(laps: dict[tuple[str, str], list[Lap]]) -> Table:
    rows = []
    for work in (_SIX, _ONE):
        seconds = {name: [lap.seconds for lap in laps[work, name]] for name in (_HAND, _KO, _OURS)}
        ratios = (
            [a / b for a, b in zip(seconds[_OURS], seconds[peer], strict=True)] for peer in (_HAND, _KO)
        )
        rows.append((work, *map(spread, seconds.values()), *(spread(ratio, 2) for ratio in ratios)))
    headers = ("Work", _HAND, _KO, _OURS, f"/ {_HAND}", f"/ {_KO}")
    return Table("Seconds in all: median (least-most)", headers, tuple(rows))


def _watched(laps: dict[tuple[str, str], list[Lap]]) -> Table:
    ours, by_hand = ([lap.seconds for lap in laps[_ONE, name]] for name in (_WATCH, _HAND))
    compiles = [lap.stages[0]["build"] for lap in laps[_ONE, _HAND]]
    ratios = ([a / b for a, b in zip(ours, other, strict=True)] for other in (by_hand, compiles))
    row = (spread(ours), *(spread(ratio, 2) for ratio in ratios))
    return Table("From a save to its verdict", ("Seconds", f"/ {_HAND}", "/ its compile alone"), (row,))


def _stages(laps: dict[tuple[str, str], list[Lap]]) -> Table:
    rows = []
    for (work, name), group in sorted(laps.items()):
        patches = [stages for lap in group for stages in lap.stages]
        rows.append((work, name, *(spread([p[stage] for p in patches if stage in p]) for stage in _STAGES)))
    title = (
        "Seconds per patch and stage (ko's build includes its push; the pipeline's stages overlap and queue)"
    )
    return Table(title, ("Work", "Who", *_STAGES), tuple(rows))


@contextlib.contextmanager
def _busy_cores() -> Iterator[None]:
    burners = [subprocess.Popen([sys.executable, "-c", _BURN]) for _ in range(os.cpu_count() or 1)]
    try:
        yield
    finally:
        for burner in burners:
            burner.kill()
            burner.wait()

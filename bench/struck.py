"""A soak in which the lab breaks under half of the trials, at seeded random moments."""

import contextlib
import json
import random
import re
import shutil
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bench.ours import Ours
from bench.strikes import Strike, Strikes
from bench.timing import Table
from pipeline.paths import resource

_SEED, _TRIALS = 1, 100
_WITH_GUARDS = 20
_PATCHES = {"pass": "patches/harmless/router.patch", "fail": "patches/faults/release-lost.patch"}
# A trial of reuse alone lasts about 7 s, and a healthy one with its guards three times that.
_WINDOW, _WINDOW_WITH_GUARDS = 6, 15
_LENGTHS = (0.5, 2, 5, 15)
_VERDICT = re.compile(r"^\d+-\w+\.patch: (?:pass|fail|untestable|error)\b", re.MULTILINE)


@dataclass(frozen=True)
class Planned:
    """One trial: its right verdict, and what strikes it, how long after its start and for how long."""

    right: str
    guards: bool
    strike: str | None
    after: float
    lasts: float


def planned(strikes: Sequence[str]) -> list[Planned]:
    dice, trials = random.Random(_SEED), []
    for number in range(_TRIALS):
        right, guards = ("pass", "fail")[number % 2], number < _WITH_GUARDS
        strike = strikes[number // 4 % len(strikes)] if number % 4 < 2 else None
        window = _WINDOW_WITH_GUARDS if guards and right == "pass" else _WINDOW
        trials.append(Planned(right, guards, strike, dice.uniform(0, window), dice.choice(_LENGTHS)))
    return trials


def struck(ours: Ours, strikes: Strikes) -> list[Table]:
    plan, outcomes = planned([*strikes.all()]), list[tuple[str | None, str]]()
    source = ("validate", "--src", ours.src, "--rev", ours.commit, "--no-control", "--format=json")
    # So that the images exist, and Fission is installed, before the clock and the snapshot.
    ours.run(*source, "--check=reuse", *(f"--patch={resource(patch)}" for patch in _PATCHES.values()))
    before = strikes.snapshot()
    for guards in (True, False):
        batch = [one for one in plan if one.guards == guards]
        files = [
            shutil.copy(resource(_PATCHES[one.right]), ours.scratch / f"{number}-{one.right}.patch")
            for number, one in enumerate(batch)
        ]
        flags = [f"--patch={file}" for file in files] + ["--check=reuse"] * (not guards)
        with contextlib.closing(_Striker(batch, strikes.all())) as striker:
            trials = json.loads(ours.run(*source, *flags, watch=striker.look)[0])["trials"]
        for number, (one, trial) in enumerate(zip(batch, trials, strict=True)):
            kind = {one.right: "right", "error": "error"}.get(trial["verdict"], "wrong")
            outcomes.append((one.strike if number in striker.hit else None, kind))
    rows = []
    for name in (None, *strikes.all()):
        tally = Counter(kind for strike, kind in outcomes if strike == name)
        rows.append(
            (name or "nothing", *map(str, (tally.total(), tally["right"], tally["error"], tally["wrong"])))
        )
    same = "unchanged" if strikes.snapshot() == before else "CHANGED"
    title = f"Trials in a cluster that breaks (afterwards it was {same})"
    return [Table(title, ("Struck by", "Trials", "Right", "Errors", "Wrong"), tuple(rows))]


class _Striker:
    """Follows a run's progress output. A strike ends with its trial at the latest."""

    def __init__(self, batch: Sequence[Planned], strikes: dict[str, Strike]) -> None:
        self._batch, self._strikes = batch, strikes
        self._active, self._number, self._began = contextlib.ExitStack(), -1, 0.0
        self.hit: set[int] = set()

    def look(self, progress: str) -> None:
        number = len(_VERDICT.findall(progress))
        if "Rolling" not in progress:
            return
        if number != self._number:
            self.close()
            self._number, self._began = number, time.monotonic()
        if number >= len(self._batch) or not (one := self._batch[number]).strike:
            return
        since = time.monotonic() - self._began - one.after
        if since >= 0 and number not in self.hit:
            self.hit.add(number)
            self._active.enter_context(self._strikes[one.strike]())
        elif since >= one.lasts:
            self.close()

    def close(self) -> None:
        self._active.close()

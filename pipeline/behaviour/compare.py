"""What the candidate does otherwise than the control in every run. The rest is noise."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pipeline.behaviour.harm import Difference, harm_of
from pipeline.behaviour.mask import canonical
from pipeline.behaviour.recording import EXIT, PANIC, REFUSED, STATUS, TROUBLE, Moment, Recording, Sight
from pipeline.model import BehaviourChange, Harm, Where

# These are gathered over a whole variation, where races leave their marks.
GATHERED: tuple[Where, ...] = ("log", "api", "metric")
_ORDER_OF_SIZE = 10
_LOG = Moment("log")


def changes_in(
    check: str, controls: Sequence[Recording], candidates: Sequence[Recording], least: int = 1
) -> list[BehaviourChange]:
    """Of the moments that each side came to at `least` this often. A difference that stays is given once."""
    found: dict[str, BehaviourChange] = {}
    for moment in dict.fromkeys(moment for run in controls for moment in run.sights):
        # A run that broke off early says nothing of what comes later, and must not hide what the others say.
        sides = [[run for run in side if moment in run.sights] for side in (controls, candidates)]
        runs = [run for side in sides for run in side] if min(map(len, sides)) >= least else []
        for subject in dict.fromkeys(subject for run in runs for subject in run.sights[moment]):
            theirs, ours = ([run.sights[moment].get(subject) for run in side] for side in sides)
            for one in _of_subject(moment, theirs, ours):
                harm = harm_of(moment, one, theirs[-1], ours[-1])
                name = ", ".join(filter(None, (subject, moment.title)))
                key = canonical([moment.where, subject or name, one.keys, one.control, one.candidate, harm])
                found.setdefault(key, change(moment.where, check, name, one, harm))
    crashes = (one for one, times in crashes_in(check, controls, candidates) if times > 1)
    return distinct([*found.values(), *crashes])


def crashes_in(
    check: str, controls: Sequence[Recording], candidates: Sequence[Recording]
) -> list[tuple[BehaviourChange, int]]:
    """Those that only the candidate has had, each with how often. A crash need not come in every run."""
    theirs, ours = (Counter(one for run in side for one in _crashes(run)) for side in (controls, candidates))
    return [
        (change("log", check, subject, Difference((path,), None, "logged"), "broken"), times)
        for (subject, path), times in ours.items()
        if not theirs[subject, path]
    ]


def change(where: Where, check: str, subject: str, found: Difference, harm: Harm | None) -> BehaviourChange:
    path = "".join(key if key.startswith("[") else f".{key}" for key in found.keys).removeprefix(".")
    # A line of a log is one change, whichever variation has brought it out.
    identity = canonical([where, "" if where in GATHERED else check, subject, path])
    return BehaviourChange(
        hashlib.sha256(identity.encode()).hexdigest()[:6],
        where,
        check,
        subject,
        path,
        found.control,
        found.candidate,
        harm,
    )


def distinct(changes: Iterable[BehaviourChange]) -> list[BehaviourChange]:
    """One for each id, and harm first."""
    found: dict[str, BehaviourChange] = {}
    for one in sorted(changes, key=lambda one: one.harm is None):
        found.setdefault(one.id, one)
    return list(found.values())


def differences(
    theirs: Sequence[Any], ours: Sequence[Any], keys: tuple[str, ...] = ()
) -> Iterator[Difference]:
    """Each side has one value for each of its runs. One side must keep to a value that the other never has."""
    values = (*theirs, *ours)
    if all(isinstance(one, list) for one in values):
        if all(map(_is_named, values)):
            theirs, ours = (
                [{f"[{item['name']}]": item for item in one} for one in side] for side in (theirs, ours)
            )
        elif all(isinstance(item, dict) for one in values for item in one):
            shared = [
                item for item in values[0] if all(one.count(item) == values[0].count(item) for one in values)
            ]
            theirs, ours = (
                [[item for item in one if item not in shared] for one in side] for side in (theirs, ours)
            )
    if all(isinstance(one, dict) for one in (*theirs, *ours)):
        for key in dict.fromkeys(key for one in (*theirs, *ours) for key in one):
            yield from differences(
                [one.get(key) for one in theirs], [one.get(key) for one in ours], (*keys, key)
            )
        return
    before, after = ({canonical(one) for one in side} for side in (theirs, ours))
    if before.isdisjoint(after) and 1 in (len(before), len(after)):
        yield Difference(keys, theirs[-1], ours[-1])


def _of_subject(
    moment: Moment, theirs: Sequence[Sight | None], ours: Sequence[Sight | None]
) -> list[Difference]:
    nothing: Any = {} if moment.where in (*GATHERED, "disk") else None
    before, after = ([one.value if one else nothing for one in side] for side in (theirs, ours))
    if moment.where == "api":
        return list(_of_counts(before, after))
    found = list(differences(before, after))
    for outcome in (TROUBLE, REFUSED, STATUS):
        if leading := [one for one in found if one.keys == (outcome,)]:
            return leading
    return found


def _of_counts(theirs: Sequence[dict[str, Any]], ours: Sequence[dict[str, Any]]) -> Iterator[Difference]:
    """A request differs when one side never makes it, is refused it, or makes it ten times as often."""
    for key in dict.fromkeys(key for one in (*theirs, *ours) for key in one):
        before, after = ([one.get(key) for one in side] for side in (theirs, ours))
        if all(isinstance(one, int) for one in (*before, *after)):
            counts = sorted([sorted(map(int, filter(None, side))) for side in (before, after)])
            differs = counts[0][-1] * _ORDER_OF_SIZE <= counts[1][0]
        else:
            differs = set(map(type, before)).isdisjoint(map(type, after))
        if differs:
            yield Difference((key,), before[-1], after[-1])


def _is_named(items: list[Any]) -> bool:
    names = [item.get("name") if isinstance(item, dict) else None for item in items]
    return all(isinstance(name, str) for name in names) and len(set(names)) == len(names)


def _crashes(run: Recording) -> Iterator[tuple[str, str]]:
    for subject, sight in run.sights.get(_LOG, {}).items():
        yield from ((subject, path) for path in sight.value if path.startswith((PANIC, EXIT)))

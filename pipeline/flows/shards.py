"""One list of candidates on several machines: taking a share of it, and joining the results."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, PositiveInt, ValidationError

from pipeline.checks.plan import SmokePlan
from pipeline.errors import UsageError
from pipeline.flows.shard_settings import setting_digests, shared_settings
from pipeline.model import Result, Trial, worst
from pipeline.patch.patches import Patch
from pipeline.report.journal import Journal
from pipeline.report.store import ResultFolder
from pipeline.report.wording import trouble
from pipeline.settings.target import Target
from pipeline.text import count

T = TypeVar("T")


class Shard(BaseModel, frozen=True):
    """As a result's settings record it, with every shard's candidates, by name and SHA-256."""

    number: PositiveInt
    of: PositiveInt
    candidates: tuple[tuple[str, str], ...]
    digests: dict[str, str] | None = None
    """Of the settings. A shard of an earlier release has none."""

    @classmethod
    def parse(cls, text: str, candidates: Sequence[Patch], target: Target, smoke: SmokePlan) -> Self:
        found = re.fullmatch(r"([0-9]{1,3})/([0-9]{1,3})", text)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise UsageError(f"--shard takes I/N, with I from 1 to N, such as 2/3; not {text!r}.")
        if int(found[1]) > len(candidates):
            raise UsageError(
                f"--shard {text} would get nothing, with {count(len(candidates), 'candidate')}. Use fewer shards."
            )
        listed = tuple((patch.name, patch.sha256) for patch in candidates)
        digests = setting_digests(target, smoke, salt="".join(patch.sha256 for patch in candidates).encode())
        return cls(number=int(found[1]), of=int(found[2]), candidates=listed, digests=digests)

    def share(self, items: tuple[T, ...]) -> tuple[T, ...]:
        return items[self.number - 1 :: self.of]


@dataclass(frozen=True)
class ShardRun:
    """One shard's saved run."""

    shard: Shard
    result: Result
    folder: Path


def shard_runs(runs: Sequence[tuple[Result, Path]]) -> list[ShardRun]:
    """In the shards' order. Refuses runs that did not share one job."""
    parts: dict[int, ShardRun] = {}
    for result, folder in runs:
        try:
            part = ShardRun(Shard.model_validate(result.settings.get("shard")), result, folder)
        except ValidationError:
            raise UsageError(f"{folder} is no run of `validate --shard`, so it cannot be merged.") from None
        first = next(iter(parts.values()), part)
        ours, theirs = _job(part), _job(first)
        if differs := [name for name in ours | theirs if ours.get(name) != theirs.get(name)]:
            raise UsageError(f"{first.folder} and {folder} are not of one job: they differ in {differs[0]}.")
        if other := parts.get(part.shard.number):
            raise UsageError(f"{other.folder} and {folder} are both shard {part.shard.number}. Drop one.")
        parts[part.shard.number] = part
    return [parts[number] for number in sorted(parts)]


def merge(parts: Sequence[ShardRun], journal: Journal) -> None:
    """Every candidate gets a row. One that no shard finished is an error."""
    first, run = parts[0], journal.run
    source, shards = first.result.source, first.shard.of
    by_number, trials = {part.shard.number: part for part in parts}, []
    for place, (name, _) in enumerate(first.shard.candidates):
        number, nth = place % shards + 1, place // shards
        if (part := by_number.get(number)) and nth < len(part.result.trials):
            trials.append(_moved(part.result.trials[nth], part.folder, run))
        else:
            reason = f"Shard {number} of {shards} {'did not finish it' if part else 'is missing'}."
            trials.append(Trial(name, source.commit if source else None, "error", "apply", reason))
    controls = [(part.result.control, part.folder) for part in parts if part.result.control]
    verdicts = {control.verdict for control, _ in controls}
    # A control that could not be judged makes the whole an error, as it would in a single run.
    shown = worst(verdicts - {"pass", "fail"} or verdicts)
    notes = [note for part in parts for note in part.result.notes]
    if len(verdicts) > 1:
        notes.insert(0, "The shards' controls disagree. Each effect is against its own shard's control.")
    if source:
        bases = tuple(
            replace(patch, file=run.copy(first.folder, patch.file)) for patch in source.base_patches
        )
        source = replace(source, base_patches=bases)
    troubles = [f"Shard {part.shard.number}: {said}" for part in parts if (said := trouble(part.result))]
    needed = range(1, min(shards, len(trials)) + 1)
    troubles += [f"Shard {number} of {shards} is missing." for number in needed if number not in by_number]
    settings = {name: value for name, value in first.result.settings.items() if name != "shard"}
    journal.update(
        target=first.result.target,
        source=source,
        settings=settings | {"merged": [part.result.id for part in parts]},
        versions=first.result.versions,
        control=next((_moved(one, folder, run) for one, folder in controls if one.verdict == shown), None),
        trials=tuple(trials),
        notes=tuple(dict.fromkeys(notes)),
        problem=" ".join(troubles) or None,
    )


def _job(part: ShardRun) -> dict[str, Any]:
    source, settings = part.result.source, shared_settings(part.result, part.shard.digests)
    return {
        "the commit": source and source.commit,
        "the base patches": source and [patch.sha256 for patch in source.base_patches],
        "the candidates": [digest for _, digest in part.shard.candidates],
        "the number of shards": part.shard.of,
        "the release of fission-pipeline": part.shard.digests is None,
        **{f"the setting {name}": value for name, value in settings.items()},
    }


def _moved(trial: Trial, folder: Path, run: ResultFolder) -> Trial:
    return replace(
        run.with_logs(trial, folder),
        patch=trial.patch and replace(trial.patch, file=run.copy(folder, trial.patch.file)),
        lines=trial.lines and replace(trial.lines, patch=run.copy(folder, trial.lines.patch)),
    )

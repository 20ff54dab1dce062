"""Which sections each kind of run has, in the order of reading."""

from collections.abc import Iterator

from pipeline.model import Result, Trial
from pipeline.report import behaviour, checks, extent, sections, upgrade, wording
from pipeline.report.blocks import Block, Bullets, FactList, Heading, Item, Paragraph


def outline(result: Result, *, missed_lines: bool = False) -> Iterator[Block]:
    yield Heading(wording.title(result))
    if result.kind in ("validate", "gate", "upgrade") or wording.PARTIAL in map(
        wording.verdict, result.trials
    ):
        yield Paragraph(wording.headline(result))
    if result.source and result.source.base_patches:
        yield FactList((("Base patches", ", ".join(patch.name for patch in result.source.base_patches)),))
    if tip := wording.tip(result):
        yield FactList((("Tip", f"{wording.short(tip.commit)} {tip.subject}"), ("Verdict", tip.verdict)))
    yield from verdicts(result)
    yield from sections.search(result)
    yield from behaviour.told(result.trials)
    yield from upgrade.told(result.trials)
    yield from coverage(result)
    if missed_lines and result.kind != "gate":
        yield from extent.missed(result.trials)
    yield from sections.history(result)
    if result.cause:
        yield from sections.diagnosis(result.cause, result.errors)
    yield from sections.trial_errors(result)
    yield from sections.warnings(result)
    if trouble := wording.trouble(result):
        yield Paragraph(trouble, warning=True)
    yield from sections.notes(result)


def verdicts(result: Result, *, check_columns: bool = True) -> Iterator[Block]:
    trials = wording.all_trials(result)
    if result.kind == "gate" and result.trials:
        yield _gate_answer(result.trials[0])
        return
    if result.kind == "upgrade" and trials:
        yield sections.stages_table(trials)
    elif result.kind in ("apply", "build", "roll") and trials:
        yield sections.stages_table(trials)
        yield from sections.images(trials)
    elif trials:
        effect = result.kind in ("validate", "gate")
        yield sections.trials_table(trials, effect=effect, check_columns=check_columns)
    yield from extent.caution(trials)


def _gate_answer(trial: Trial) -> FactList:
    """A reviewer asks about one branch, so the table, which starts with the control, comes later."""
    rows = [("Verdict", f"{wording.verdict(trial)}. {trial.reason}")]
    if trial.checks or trial.changes is not None:
        rows.append(("Behaviour", behaviour.summary(trial)))
    gaps = extent.gaps(trial)
    if (lines := trial.lines) and 0 < lines.ran < lines.changed:
        gaps.append(f"{lines.changed - lines.ran} of its {lines.changed} changed lines did not run.")
    if gaps:
        rows.append(("Gaps", " ".join(gaps)))
    return FactList(tuple(rows))


def coverage(result: Result) -> Iterator[Block]:
    """Of a gate's one trial, in full."""
    if result.kind != "gate" or not result.trials:
        return
    trial = result.trials[0]
    tried, left = extent.tried_and_not(trial)
    already = [f"{one.name}, as it fails on the base too" for one in trial.checks if not one.counts]
    if already or left:
        yield Heading("What was not tried")
        yield Bullets(tuple(map(Item, [*already, *left])))
    if items := [*checks.told(trial), *tried]:
        yield Heading("What was tried")
        yield Bullets(tuple(map(Item, items)))
    yield sections.trials_table(wording.all_trials(result), effect=True, check_columns=False, remarks=False)

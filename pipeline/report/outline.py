"""Which sections each kind of run has, in the order of reading."""

from collections.abc import Iterator

from pipeline.model import Result
from pipeline.report import extent, sections, wording
from pipeline.report.blocks import Block, FactList, Heading, Paragraph


def outline(result: Result, *, missed_lines: bool = False) -> Iterator[Block]:
    yield Heading(wording.title(result))
    if (
        result.kind == "gate"
        or wording.PARTIAL in map(wording.verdict, result.trials)
        or (result.control and result.control.verdict == "pass")
    ):
        yield Paragraph(wording.headline(result))
    if result.source and result.source.base_patches:
        yield FactList((("Base patches", ", ".join(patch.name for patch in result.source.base_patches)),))
    if tip := wording.tip(result):
        yield FactList((("Tip", f"{wording.short(tip.commit)} {tip.subject}"), ("Verdict", tip.verdict)))
    yield from verdicts(result)
    if missed_lines and result.kind != "gate":
        yield from extent.missed(result.trials)
    yield from sections.search(result)
    yield from sections.history(result)
    if result.cause:
        yield from sections.diagnosis(result.cause, result.errors)
    yield from sections.trial_errors(result)
    yield from sections.warnings(result)
    if trouble := wording.trouble(result):
        yield Paragraph(trouble, warning=True)
    yield from sections.notes(result)


def verdicts(result: Result) -> Iterator[Block]:
    trials = wording.all_trials(result)
    if not trials:
        return
    if result.kind in ("apply", "build", "roll"):
        yield sections.stages_table(trials)
        yield from sections.images(trials)
    else:
        yield sections.trials_table(trials, effect=result.kind in ("validate", "gate"))
    if result.kind == "gate":
        yield from extent.for_reviewer(result.trials)
    else:
        yield from extent.caution(trials)

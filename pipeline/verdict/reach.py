"""How far a verdict reaches: a pass stands only for code that something tried."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from pipeline.model import Trial

_SHOWN = 3


@dataclass(frozen=True)
class Coverage:
    """What became of a candidate's files of code, beside being deployed."""

    changed: Collection[str] = ()
    components: tuple[str, ...] = ()
    """What checks ran by themselves, such as the CLI."""
    ran: Collection[str] = ()
    """The files of those."""
    tested: Collection[str] = ()
    has_tests: bool = False
    """Some Go test passed, which is all that a change to tests alone can show."""
    rendered: Collection[str] = ()
    inert: Collection[str] = ()
    """Their change cannot matter, as with a comment."""
    hidden: Collection[str] = ()
    """They were deployed, but the target's settings replace what they change."""
    nothing_new: bool = False
    """Every program came out as the control's, so nothing was run."""
    control_starts: bool = False


@dataclass(frozen=True)
class Demands:
    partial: bool = False
    """A pass may leave files uncovered."""
    strict: bool = False
    counts_lines: bool = False
    gate: bool = False
    """The only question is whether anything is worse, so a change that cannot matter passes."""
    accepted: tuple[str, ...] = ()
    """Files, folders and globs that may stay uncovered."""
    meant: tuple[str, ...] = ()
    """The ids of the changes in behaviour that are accepted for every candidate."""


def bounded(trial: Trial, coverage: Coverage, demands: Demands) -> Trial:
    trial = _with_extent(trial, coverage, demands)
    shown = (trial.deployed and not set(coverage.changed) <= set(trial.not_deployed)) or trial.rendered
    if demands.gate and coverage.nothing_new:
        reason = "It changes nothing that is built or installed here."
        if trial.rendered:
            reason = f"It changes only what our installation leaves out, and that renders: {_some(trial.rendered)}."
        trial = replace(trial, verdict="pass", reason=reason)
    # Where the base builds and starts, a branch that does not is worse.
    if (
        demands.gate
        and coverage.control_starts
        and trial.verdict == "untestable"
        and trial.stage not in ("apply", "smoke")
    ):
        return replace(trial, verdict="fail", effect="regresses")
    if trial.verdict != "pass":
        return trial
    if not (shown or coverage.has_tests or demands.gate):
        return _untestable(trial, "Nothing that it changes was deployed or tested")
    if demands.strict:
        return _strictly(trial, demands)
    if not demands.partial and (files := [path for path in trial.uncovered if path not in trial.accepted]):
        return _untestable(trial, f"Nothing deployed, ran, rendered or tested {_some(files)}")
    return trial


def is_accepted(path: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(f"{path}/", f"{glob.removeprefix('./').strip('/')}/*") for glob in globs)


def _with_extent(trial: Trial, coverage: Coverage, demands: Demands) -> Trial:
    ran = {*coverage.ran, *(line.path for line in (trial.lines.hit if trial.lines else ()))}
    idle = [path for path in dict.fromkeys([*trial.not_deployed, *coverage.hidden]) if path not in ran]
    covered = {*coverage.tested, *coverage.rendered, *coverage.inert}.difference(coverage.hidden)
    # A trial that ended early has covered nothing, and its reason says why.
    judged = trial.verdict == "pass" or coverage.nothing_new
    uncovered = tuple(path for path in idle if path not in covered and judged)
    return replace(
        trial,
        deployed=(*trial.deployed, *coverage.components),
        not_deployed=tuple(
            path for path in idle if not (demands.gate and path in covered and path in coverage.inert)
        ),
        tested=tuple(path for path in idle if path in coverage.tested),
        rendered=tuple(path for path in idle if path in coverage.rendered),
        uncovered=uncovered,
        accepted=tuple(path for path in uncovered if is_accepted(path, demands.accepted)),
        warnings=(
            *trial.warnings,
            *(
                f"Accept-Untried names {glob}, which matches no changed code or template."
                for glob in demands.accepted
                if not any(is_accepted(path, [glob]) for path in coverage.changed)
            ),
        ),
    )


def _strictly(trial: Trial, demands: Demands) -> Trial:
    if trial.not_deployed:
        return _untestable(trial, f"--strict: nothing ran {_some(trial.not_deployed)}")
    if trial.lines and (idle := trial.lines.idle_packages):
        return _untestable(trial, f"--strict: no changed line ran in {_some(idle)}")
    if trial.untried:
        return _untestable(trial, "--strict: something was left untried")
    if demands.counts_lines and not trial.lines:
        reason = f"--strict: which lines ran is unknown. {trial.reason}"
        return replace(trial, verdict="error", effect=None, reason=reason)
    return trial


def _untestable(trial: Trial, why: str) -> Trial:
    reason = f"{why}, so this is no pass. {trial.reason}".strip()
    return replace(trial, verdict="untestable", effect=None, reason=reason)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")

"""What a validate run's verdicts add up to. Pure."""

from dataclasses import replace

from pipeline.model import CheckResult, Effect, Result, Trial, Verdict, worst

_EFFECTS: dict[tuple[Verdict, Verdict], Effect] = {
    ("fail", "pass"): "fixes",
    ("pass", "fail"): "regresses",
    ("pass", "pass"): "unchanged",
    ("fail", "fail"): "unchanged",
}


def against(control: Trial | None, trial: Trial) -> Trial:
    """A check that has compared itself with the control keeps its own answer."""
    if not control:
        return trial
    checks = tuple(_compared(check, control) for check in trial.checks)
    effect, effects = _EFFECTS.get((control.verdict, trial.verdict)), {check.effect for check in checks}
    if effect and checks:
        # A patch can fix one thing and break another; and the control may fail a check that this one did not run.
        decisive: Effect = "fixes" if trial.verdict == "pass" else "regresses"
        effect = decisive if decisive in effects or effect == "regresses" else "unchanged"
    return replace(trial, checks=checks, effect=effect)


def _compared(check: CheckResult, control: Trial) -> CheckResult:
    if check.effect or not check.counts or check.name == "go-test":
        return check
    # The user's functions are the same in each trial, and ours are new.
    named = [one for one in control.checks if one.name == check.name]
    theirs = [one for one in named if one.function == check.function] or named
    return replace(check, effect=_EFFECTS.get((worst(one.verdict for one in theirs), check.verdict)))


def advice(result: Result, *, control_rolled: bool) -> list[str]:
    control, notes = result.control, []
    fixes = [trial for trial in result.trials if trial.effect == "fixes"]
    if (
        control
        and control.verdict == "pass"
        and not fixes
        and any(t.verdict == "pass" for t in result.trials)
    ):
        notes.append("If a fix was meant, the fault did not reproduce: try --check, --namespace or --rev.")
    if control and control.verdict in ("untestable", "error"):
        notes.append("The control could not be judged, so no patch can be said to fix or break anything.")
    if fixes and control and control.verdict == "fail" and not control_rolled:
        notes.append(
            "The control was not restarted and the candidates were, so a restart alone could explain a fix. "
            "--roll-control rules that out."
        )
    if any({check.name for check in trial.checks} == {"reuse"} for trial in fixes):
        notes.append(
            "A wrong fix can pass the reuse check too. Before you ship one, run again with --check all."
        )
    return notes

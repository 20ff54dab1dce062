"""What a validate run's verdicts add up to. Pure."""

from dataclasses import replace

from pipeline.model import Effect, Result, Trial, Verdict, worst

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
    theirs = {
        check.name: worst(c.verdict for c in control.checks if c.name == check.name)
        for check in control.checks
    }
    checks = tuple(
        replace(check, effect=_EFFECTS.get((theirs[check.name], check.verdict)))
        if check.name in theirs and check.name != "go-test" and not check.effect
        else check
        for check in trial.checks
    )
    effect, effects = _EFFECTS.get((control.verdict, trial.verdict)), {check.effect for check in checks}
    if effect and checks:
        # A patch can fix one thing and break another; and the control may fail a check that this one did not run.
        decisive: Effect = "fixes" if trial.verdict == "pass" else "regresses"
        effect = decisive if decisive in effects or effect == "regresses" else "unchanged"
    return replace(trial, checks=checks, effect=effect)


def advice(result: Result, *, control_rolled: bool) -> list[str]:
    control, notes = result.control, []
    fixes = [trial for trial in result.trials if trial.effect == "fixes"]
    if control and control.verdict == "pass":
        notes.append(
            "The control passed: the fault did not reproduce, so a passing patch proves no fix. Try the "
            "namespace where it shows (--namespace, --namespace-label or --prepare), the function that has it "
            "(--target with --function), or the commit that is deployed (--rev)."
        )
    if control and control.verdict in ("untestable", "error"):
        notes.append("The control could not be judged, so no patch can be said to fix or break anything.")
    if fixes and not control_rolled:
        notes.append(
            "The control was not restarted and the candidates were, so a restart alone could explain a fix. "
            "--roll-control rules that out."
        )
    if any({check.name for check in trial.checks} == {"reuse"} for trial in fixes):
        notes.append(
            "A wrong fix can pass the reuse check too. Before you ship one, run again with --check all."
        )
    return notes

"""What a validate run's verdicts add up to. Pure."""

from dataclasses import replace

from pipeline.model import Effect, Result, Trial, Verdict

_EFFECTS: dict[tuple[Verdict, Verdict], Effect] = {
    ("fail", "pass"): "fixes",
    ("pass", "fail"): "regresses",
    ("pass", "pass"): "unchanged",
    ("fail", "fail"): "unchanged",
}


def against(control: Trial | None, trial: Trial) -> Trial:
    return replace(trial, effect=_EFFECTS.get((control.verdict, trial.verdict)) if control else None)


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

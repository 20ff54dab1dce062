"""What to tell the user after a validate run. Pure."""

from pipeline.model import Result


def advice(result: Result, *, control_rolled: bool) -> list[str]:
    control, notes = result.control, []
    fixes = [trial for trial in result.trials if trial.effect == "fixes"]
    if (
        control
        and control.verdict == "pass"
        and not fixes
        and any(t.verdict == "pass" for t in result.trials)
        and not any(t.verdict == "fail" for t in result.trials)
    ):
        notes.append("If a fix was meant, the fault did not reproduce: try --check, --namespace or --rev.")
    if control and control.verdict in ("untestable", "error"):
        notes.append("The control could not be judged, so no patch can be said to fix or break anything.")
    if fixes and control and control.verdict == "fail" and not control_rolled:
        notes.append(
            "The control was not restarted and the candidates were, so a restart alone could explain a fix. "
            "--roll-control rules that out."
        )
    if any(trial.uncovered and trial.verdict == "untestable" for trial in result.trials):
        notes.append("To accept a pass that leaves files untried, run again with --partial.")
    if any({check.name for check in trial.checks} == {"reuse"} for trial in fixes):
        notes.append(
            "A wrong fix can pass the reuse check too. Before you ship one, run again with --check all."
        )
    return notes

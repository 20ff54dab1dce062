"""From facts to a cause: the one that a rule shows, or `undetermined` and the step that would decide."""

import shlex

from pipeline.diagnosis.advice import ADVICE
from pipeline.diagnosis.facts import ADDED, MISS, UNNAMED, Facts
from pipeline.diagnosis.rules import RULES, Excluded, never_reused
from pipeline.model import Cause, Finding, RuledOut
from pipeline.paths import program_name, resource
from pipeline.text import count

UNDETERMINED = "undetermined"
WAIT_IDLE = "--wait-idle"


def judge(facts: Facts, fission_namespace: str = "fission") -> Cause:
    answers = {name: rule(facts) for name, rule in RULES.items()}
    shown = {name: answer for name, answer in answers.items() if isinstance(answer, Finding)}
    evidence = (*shown.values(), *_observations(facts))
    ruled_out = tuple(
        RuledOut(name, answer.by) for name, answer in answers.items() if isinstance(answer, Excluded)
    )
    candidates: tuple[str, ...]
    if len(shown) == 1:
        (name,) = shown
        advice = ADVICE[name]
        summary, next_step, candidates = advice.summary, advice.next_step, ()
        command = _validate_command(facts, advice.patch) if advice.patch else None
    else:
        name = UNDETERMINED
        candidates = tuple(shown or (name for name, answer in answers.items() if answer is None))
        summary = _doubt(facts, candidates, several=bool(shown))
        next_step, command = _deciding_step(facts, fission_namespace, several=bool(shown))
    return Cause(
        name,
        summary,
        facts.function,
        candidates,
        evidence,
        ruled_out=() if name == "none" else ruled_out,
        consequences=_consequences(facts),
        next_step=next_step,
        command=command,
    )


def late_call_would_help(facts: Facts) -> bool:
    """Whether one more call, after a pause, would tell a lost untap from a late one."""
    return bool(facts.live and never_reused(facts, facts.live))


def waiting_would_help(facts: Facts) -> bool:
    """Whether pods that were passed over may yet be released, which tells the causes apart."""
    live = facts.live
    return bool(
        live
        and not (live.idle_waited or live.by_others)
        and any(r.earlier.released is None for r in facts.extras)
    )


def _doubt(facts: Facts, candidates: tuple[str, ...], several: bool) -> str:
    if several:
        return f"There are signs of {' and '.join(candidates)} at once."
    if not facts.starts and not facts.live:
        return "The log shows no cold start" + (f" of {facts.function}." if facts.function else ".")
    if not candidates:
        return "The evidence fits no known cause."
    if len(candidates) > 3:
        return f"The evidence fits {len(candidates)} causes."
    return (
        f"The evidence fits {' or '.join(candidates)}, and proves {'none' if candidates[1:] else 'nothing'}."
    )


def _deciding_step(facts: Facts, fission_namespace: str, several: bool) -> tuple[str, str | None]:
    diagnose = f"{program_name()} diagnose --context CONTEXT{_function_flags(facts)}"
    live = facts.live
    if several:
        return "Remove one of these causes, and diagnose again.", None
    if not live:
        if facts.flaw or facts.cut_short or facts.older_pods or not facts.starts:
            return (
                "Call the function a few times in a row, wait out its idle timeout (120 s by default), "
                "and save the executor's whole log, with no grep.",
                f"kubectl -n {shlex.quote(fission_namespace)} logs -l svc=executor --tail=-1 --prefix "
                f"> executor.log && {program_name()} diagnose --logs executor.log",
            )
        return (
            "Diagnose on the cluster: a log shows no Function, no pods, and not whether calls overlapped.",
            f"{diagnose} {WAIT_IDLE}",
        )
    if live.by_others:
        return "Others called the function meanwhile. Diagnose when it is quiet, or without --function.", None
    if waiting_would_help(facts):
        return (
            f"Wait out the idle timeout of {live.idle_timeout} s and see which pods are released: "
            f"diagnose with {WAIT_IDLE}.",
            None,
        )
    if live.answered < len(live.invokes) and not facts.repeats:
        return "Make the calls succeed first: the replies and the router's log say why they fail.", None
    if not facts.repeats and len(facts.runs) < 2:
        return f"Diagnose with --invokes {max(live.requests_per_pod + 3, len(live.invokes) * 2)}.", None
    return (
        "Turn on the executor's debug log (the chart's debugEnv, which restarts it) and diagnose again: "
        "it then logs each key and each count.",
        None,
    )


def _function_flags(facts: Facts) -> str:
    if facts.function in (None, UNNAMED):
        return ""
    namespace, _, name = str(facts.function).rpartition("/")
    return (
        f" --namespace {shlex.quote(namespace)}" if namespace else ""
    ) + f" --function {shlex.quote(name)}"


def _validate_command(facts: Facts, patch: str) -> str:
    namespace = (facts.function or "").rpartition("/")[0]
    checkout = (resource("tasks.py")).exists()
    path = f"patches/{patch}" if checkout else str(resource(f"patches/{patch}"))
    where = f" --namespace {shlex.quote(namespace)}" if namespace not in ("", "default") else ""
    return f"{program_name()} validate --src CHECKOUT --target TARGET{where} --patch {shlex.quote(path)} --check all"


def _observations(facts: Facts) -> list[Finding]:
    found = []
    if (live := facts.live) and live.invokes:
        counter = "" if live.cold_starts is None else f"; the cold-start counter rose by {live.cold_starts}"
        errors = tuple(dict.fromkeys(invoke.error for invoke in live.invokes if invoke.error))[:2]
        answered = f"{live.answered} of {count(len(live.invokes), 'call')} answered"
        found.append(Finding(f"{answered}, with {count(live.new_pods, 'new pod')}{counter}.", errors))
    if facts.starts and facts.files:
        found += [_cold_starts(facts), *_releases(facts)]
    if facts.flaw:
        found.append(Finding(f"{facts.flaw}. Nothing is drawn from lines that may be missing."))
    found += [Finding(f"{file.name} is cut short.") for file in facts.files if file.cut_short]
    if facts.older_pods and not (facts.live or facts.dropped):
        found.append(Finding("The log begins too late: it releases a pod whose cold start it lacks."))
    elif facts.starts and not (facts.live or facts.repeats or facts.starts[0].booted):
        found.append(
            Finding("The log does not reach back to the executor's start, so earlier pods are unknown.")
        )
    if facts.stray_panics:
        text = f"The log has {count(facts.stray_panics, 'panic')} that no cold start followed."
        found.append(Finding(text, facts.quoted("panic")))
    return found


def _cold_starts(facts: Facts) -> Finding:
    text = f"The log shows {count(len(facts.starts), 'cold start')}"
    if facts.dropped:
        text += f" (the latest of {len(facts.starts) + facts.dropped})"
    if not facts.flaw:
        text += f", {sum(bool(start.missed) for start in facts.starts)} after `{MISS}`"
    if len(facts.runs) > 1:
        text += f", by {len(facts.runs)} executor processes; the latest made {len(facts.runs[-1])}"
    return Finding(f"{text}.", facts.quoted(ADDED))


def _releases(facts: Facts) -> list[Finding]:
    released = [start.released is not None for start in facts.pods]
    if len(released) < 2 or not (any(released) or (facts.live and facts.live.idle_waited)):
        return []
    text = f"A release is logged for {sum(released)} of {len(released)} pods"
    if sum(released) == 1 and released[-1]:
        text += ": the last, so its untap worked. If no other is ever released, that points to IsValid"
    elif sum(released) == 1 and released[0]:
        text += ": the first. If no other is ever released, the later untaps were lost"
    return [Finding(f"{text}.", facts.quoted("release"))]


def _consequences(facts: Facts) -> tuple[Finding, ...]:
    if facts.live and facts.live.consequences:
        return facts.live.consequences
    starved = len(facts.starts) - len(facts.pods)
    if not starved or not facts.pods or facts.flaw:
        return ()
    text = f"{count(starved, 'request')} for a pod got none, as happens at a quota or a concurrency limit."
    return (Finding(text, facts.quoted("failure")),)

"""The requests that the user's specs get: those in the user's scenarios, and a plain one for each other route."""

import re
from collections.abc import Iterable

from pipeline.checks.scenario.format import CallStep, Scenario
from pipeline.checks.specs.folder import Specs
from pipeline.evidence import Json

# A variable may have a pattern, which may hold braces of its own.
_VARIABLE = re.compile(r"\{[^{}:]+(?::((?:[^{}]|\{[^{}]*\})*))?\}")
_GUESSES = ("1", "a", "A")


def route_of(trigger: Json) -> str:
    return str(trigger["spec"].get("prefix") or trigger["spec"].get("relativeurl") or "")


def methods_of(trigger: Json) -> list[str]:
    return [
        str(one).upper() for one in trigger["spec"].get("methods") or [trigger["spec"].get("method") or "GET"]
    ]


def serves(trigger: Json, path: str) -> bool:
    route = route_of(trigger)
    if trigger["spec"].get("prefix"):
        return path.startswith(route)
    parts = _VARIABLE.split(route)
    pattern = "".join(f"(?:{one or '[^/]+'})" if n % 2 else re.escape(one) for n, one in enumerate(parts))
    return _fits(pattern, path)


def requests_for(specs: Specs, scenarios: Iterable[Scenario]) -> dict[str, CallStep]:
    """By title. A route that a scenario opens as a WebSocket gets none, as a plain call may hang there."""
    steps = [step for one in scenarios for step in one.steps]
    # One that depends on an earlier step cannot be made alone.
    calls = [one.call for one in steps if one.call and one.call.route and "${" not in repr(one.call)]
    given = [one.route for step in steps for one in (step.call, step.websocket) if one and one.route]
    for trigger in specs.of_kind("HTTPTrigger"):
        if not any(serves(trigger, path) for path in given):
            methods = methods_of(trigger)
            calls.append(
                CallStep.model_construct(route=example_path(trigger), method=min(methods, key="GET".__ne__))
            )
    titled = dict[str, CallStep]()
    for call in calls:
        title = f"{call.method} {call.route}{call.path}"
        again = sum(one.partition(" (")[0] == title for one in titled)
        titled[f"{title} ({again + 1})" if again else title] = call
    return titled


def example_path(trigger: Json) -> str:
    def guess(variable: re.Match[str]) -> str:
        return next((one for one in _GUESSES if _fits(variable[1] or ".", one)), _GUESSES[0])

    return _VARIABLE.sub(guess, route_of(trigger))


def _fits(pattern: str, text: str) -> bool:
    try:
        return bool(re.fullmatch(pattern, text))
    except re.error:  # Go knows a few forms that Python does not.
        return False

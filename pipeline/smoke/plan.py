"""What a smoke is asked to do."""

import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field

from pipeline.arguments import whole_number
from pipeline.errors import UsageError
from pipeline.settings.token import read_token
from pipeline.smoke import checks
from pipeline.target import Target


@dataclass(frozen=True)
class SmokePlan:
    checks: tuple[str, ...] = ("reuse",)
    invokes: int = 10
    command: tuple[str, ...] = ()
    stop_early: bool = False
    """Stop calling once a leak is proven. Always so for the user's own functions."""
    token: str | None = field(default=None, repr=False)

    def needs_own_function(self, target: Target) -> bool:
        calls = {getattr(module, "CALLS", "ours") for _, module in checks.load(self.checks)}
        return "ours" in calls or ("any" in calls and not target.functions)

    @property
    def reads_source(self) -> bool:
        return any(getattr(module, "READS_SOURCE", False) for _, module in checks.load(self.checks))

    def described(self, target: Target) -> str:
        whom = f"function {', '.join(target.functions)}" if target.functions else "a new function"
        calls = f"with up to {self.invokes} calls for reuse"
        return f"check {', '.join(self.checks)} on {whom} in {namespace_phrase(target)}, {calls}"


def namespace_phrase(target: Target) -> str:
    return "a new namespace" if target.fresh_namespace else f"namespace {target.namespace}"


def plan_smoke(target: Target, names: Sequence[str], command: str | None, invokes: int | str) -> SmokePlan:
    known = checks.names()
    asked = [name.strip() for value in names for name in value.split(",")]
    if unknown := [name for name in asked if name not in (*known, "all")]:
        raise UsageError(f"--check takes {', '.join(known)} or all, not {unknown[0]!r}.")
    words = () if command is None else _words(command)
    chosen = known if "all" in asked else asked or ([] if words else SmokePlan.checks)
    chosen = tuple(dict.fromkeys([*chosen, *(["command"] if words else [])]))
    return SmokePlan(chosen, whole_number("invokes", invokes, 4, 1000), words, token=read_token(target.calls))


def _words(command: str) -> tuple[str, ...]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UsageError(f"--check-command cannot be split into words: {error}.") from error
    if not words or not shutil.which(words[0]):
        raise UsageError(
            f"--check-command names {command!r}, which is no program that can be run. Check its path."
        )
    return tuple(words)

"""What a command's flags ask for, checked before any work."""

import contextlib
import json
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pipeline.cli import exits
from pipeline.cli.call import Call
from pipeline.cli.output import check_format
from pipeline.errors import UsageError
from pipeline.settings.load import Settings, load_settings
from pipeline.settings.token import read_token
from pipeline.smoke import checks
from pipeline.smoke.plan import SmokePlan
from pipeline.source.checkout import Checkout, open_checkout
from pipeline.source.patches import MAX_CANDIDATES, Patch, read_patches
from pipeline.target import Target
from pipeline.text import printable


@dataclass(frozen=True)
class Input:
    """The source side of a command."""

    checkout: Checkout
    rev: str
    commit: str
    base_patches: tuple[Patch, ...]
    candidates: tuple[Patch, ...]


def settings_of(call: Call) -> Settings:
    check_format(call)
    return load_settings(call.options)


@contextlib.contextmanager
def open_input(call: Call, settings: Settings, *, need_candidates: bool = False) -> Iterator[Input]:
    if need_candidates and not (call.texts("patch") or call.texts("commit") or call.switch("worktree")):
        raise UsageError("There is no candidate. Pass --patch FILE, --commit REV or --worktree.")
    base_patches, candidates = read_patches(call.texts("base_patch")), read_patches(call.texts("patch"))
    with open_checkout(settings.src, call.terminal) as checkout:
        rev = call.text("rev") or "HEAD"
        commit = checkout.resolve(rev)
        checkout.require_fission(commit)
        for spec in call.texts("commit"):
            candidates += checkout.commit_patches(spec)
        if call.switch("worktree"):
            candidates += (checkout.worktree_patch(),)
        elif "rev" in call.options and checkout.uncommitted():
            call.terminal.warn(
                f"{checkout.name} has uncommitted work, which is left out. --worktree tries it."
            )
        if len(candidates) > MAX_CANDIDATES:
            raise UsageError(
                f"{len(candidates)} candidates are over the limit of {MAX_CANDIDATES}. Split them up."
            )
        for patch in (*base_patches, *candidates):
            if patch.repairs:
                call.terminal.note(f"Repaired {patch.name}: {'; '.join(patch.repairs)}")
        yield Input(checkout, rev, commit, base_patches, candidates)


def smoke_plan(call: Call, target: Target, *, stop_early: bool = False) -> SmokePlan:
    known = [name for name in checks.names() if name != "command"]
    asked = [name.strip() for value in call.texts("check") for name in value.split(",")]
    if unknown := [name for name in asked if name not in (*known, "all")]:
        raise UsageError(f"--check takes {', '.join(known)} or all, not {unknown[0]!r}.")
    command = _command(call.text("check_command"))
    chosen = known if "all" in asked else asked or ([] if command else ["reuse"])
    return SmokePlan(
        checks=tuple(dict.fromkeys([*chosen, *(["command"] if command else [])])),
        invokes=call.integer("invokes", 10, 4, 1000),
        command=command,
        stop_early=stop_early,
        token=read_token(target.calls),
    )


def _command(text: str | None) -> tuple[str, ...]:
    if text is None:
        return ()
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise UsageError(f"--check-command cannot be split into words: {error}.") from error
    if not words or not shutil.which(words[0]):
        raise UsageError(
            f"--check-command names {text!r}, which is no program that can be run. Check its path."
        )
    return tuple(words)


def require_repository(target: Target, smoke: SmokePlan | None = None) -> None:
    """Pass `smoke` when the only image that may be needed is its runtime."""
    if smoke and (target.runtime_image or not smoke.needs_own_function(target)):
        return
    if not target.lab and not target.repository:
        also = ", or smoke your own function with --function" if smoke else ""
        raise UsageError(f"Target {target.name} has no image repository to push to. Pass --repository{also}.")


def describe_smoke(target: Target, smoke: SmokePlan) -> str:
    where = "a new namespace" if target.fresh_namespace else f"namespace {target.namespace}"
    whom = f"function {', '.join(target.functions)}" if target.functions else "a new function"
    return f"check {', '.join(smoke.checks)} on {whom} in {where}, with up to {smoke.invokes} calls for reuse"


def show_plan(call: Call, steps: Sequence[str]) -> int:
    """The answer to --dry."""
    if call.text("format") == "json":
        call.terminal.result(json.dumps({"dry": True, "plan": steps}, indent=2))
    else:
        lines = [f"{number}. {step[0].upper()}{step[1:]}." for number, step in enumerate(steps, 1)]
        call.terminal.result(printable("\n".join(["Dry run: nothing is changed. The plan:", *lines])))
    return exits.OK

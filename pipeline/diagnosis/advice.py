"""What each cause means, and what to do about it."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import TypeVar

from pipeline.model import Cause, LoggedError, Result, Trial
from pipeline.patch.patches import make_patch
from pipeline.paths import program_name, resource

# Logs do not say which cluster they came from, but kubectl has most likely just fetched them.
CURRENT_CONTEXT = '--context "$(kubectl config current-context)"'


@dataclass(frozen=True)
class Remedy:
    file: str
    """In patches/."""
    offer: str
    """The sentence of a next step that recommends it."""
    instead: str
    """What replaces that sentence once the patch has been tried."""

    @property
    def flags(self) -> str:
        path = f"patches/{self.file}"
        return f"--patch {shlex.quote(path if resource('tasks.py').exists() else str(resource(path)))} --check all"


@dataclass(frozen=True)
class Advice:
    summary: str
    next_step: str
    patch: Remedy | None = None
    landmarks: tuple[str, ...] = ()
    """Keys of places.LANDMARKS."""


_LEAKED = "Then delete the pods that have leaked, as nothing will release them."
_Advising = TypeVar("_Advising", Cause, LoggedError)
_IN_OWN_NAMESPACE = re.compile(r"^kubectl auth can-i .* --namespace=(smoke-[0-9a-f]{8}) ")
_NEEDS_SOURCE = "The command needs your Fission checkout, so add --src unless your settings name it."
_WITHHELD = "Where the command has `...`, give what you gave before: it may be secret, so it was not saved."
LIVE_READ_FAILED = "live read of a cached pod failed"
_LIVE_READ = Remedy(
    "live-read.patch",
    "The live read works without the lister.",
    "The live read has been tried and did not pass. It needs `get` on pods in that namespace, and "
    "the lasting fix is to start an informer there and give its lister to the pool manager.",
)
_CACHE_KEY = Remedy(
    "cache-key.patch",
    "Or key the cache by UID and Generation, which helps unless the spec is what changes.",
    "A key of UID and Generation has been tried and did not pass, so see whether the spec is what changes.",
)

ADVICE = {
    "none": Advice(
        "No repeated specialization was seen.",
        "If pods are still replaced, diagnose that function in its own namespace, through its front end, "
        "and with a --pause as long as the gaps between its real calls.",
    ),
    "validity-panic": Advice(
        "IsValid panics on the cached pod, so the router's retry takes a new one.",
        "Check that the pool manager has a pod lister for this namespace; the stack names the line. "
        f"{_LIVE_READ.offer} {_LEAKED}",
        _LIVE_READ,
        ("validity", "listers"),
    ),
    "validity-rejects": Advice(
        "IsValid refuses the cached pod, so each call takes a new one.",
        "If the refused pods are Ready, the namespace's pod lister does not hold them: check that its "
        f"informer was started. {_LIVE_READ.offer} {_LEAKED}",
        _LIVE_READ,
        ("validity", "listers"),
    ),
    "release-lost": Advice(
        "The untap never frees the pod, so it counts as busy for ever.",
        "Check that the router sends the untap, with the UID, resourceVersion and Generation of the lookup, "
        f"and the address without a scheme. The executor ignores any other without a word. {_LEAKED}",
        landmarks=("untap", "mark", "key"),
    ),
    "key-changes": Advice(
        "The Function is written between calls, and each version gets its own pod.",
        f"Stop what writes the Function (its managedFields name the writer). {_CACHE_KEY.offer}",
        _CACHE_KEY,
        ("key",),
    ),
    "once-only": Advice(
        "The Function is onceOnly, which takes a new pod for each call by design.",
        "Remove spec.onceOnly from the Function if its pods should be reused.",
        landmarks=("once",),
    ),
    "release-race": Advice(
        "A call came while the pod still counted as busy; growth then stopped.",
        "This is no leak: the untap is sent in the background, and other callers have the same effect. "
        "Pause between calls, or raise spec.requestsPerPod.",
        landmarks=("untap",),
    ),
    "idle-timeout": Advice(
        "Calls are further apart than the idle timeout, so each pod is released first.",
        "Raise the Function's spec.idletimeout, or set spec.retainPods.",
        landmarks=("reaper",),
    ),
    "cpu-limit": Advice(
        "Pods are skipped for using over 85% of their CPU limit.",
        "Set or raise the Environment's CPU limit: with none, any use at all is too much.",
        landmarks=("cpu",),
    ),
    "split-executors": Advice(
        "Several executors serve at once, each with a cache of its own.",
        "Run one executor, and let a rollout finish before judging reuse.",
    ),
    "pod-unready": Advice(
        "The cached pod is gone or not Ready after its call, so it is rightly replaced.",
        "Read the pods' events and logs: the function may exit, run out of memory or be evicted.",
        landmarks=("validity",),
    ),
}


def without_patch(cause: Cause, patch: Remedy) -> Cause:
    return replace(cause, next_step=cause.next_step.replace(patch.offer, patch.instead), command=None)


def advised(result: Result, flags: Sequence[str], *, names_cluster: bool = True) -> Result:
    """`result`, with the user's own `flags` in each advised command, and no advice that it has shown to fail.

    `names_cluster` says whether those flags, or the settings, name the cluster that has the fault.
    """

    def fitted(cause: Cause | None, *more: str) -> Cause | None:
        if not (cause and cause.command):
            return cause
        command, program, given = cause.command, program_name(), shlex.join((*flags, *more))
        patch = ADVICE[cause.id].patch if cause.id in ADVICE else None
        if patch and command == f"{program} validate {patch.flags}":
            if _has_failed(patch, result):
                return without_patch(cause, patch)
            if not (result.source or cause.places or "--src" in flags):
                cause = replace(cause, next_step=f"{cause.next_step} {_NEEDS_SOURCE}")
            if any(flag.endswith("...") for flag in flags):
                cause = replace(cause, next_step=f"{cause.next_step} {_WITHHELD}")
            return replace(cause, command=" ".join(filter(None, (program, "validate", given, patch.flags))))
        if CURRENT_CONTEXT in command:
            where = given if names_cluster else f"{CURRENT_CONTEXT} {given}"
            return replace(cause, command=command.replace(f" {CURRENT_CONTEXT}", f" {where}".rstrip()))
        return cause

    def of_trial(trial: Trial) -> Trial:
        # Each trial of a search is of another commit.
        searched = ("--rev", trial.commit) if result.kind in ("bisect", "nightly") and trial.commit else ()
        cause = fitted(trial.cause, *searched)
        return replace(
            trial, cause=cause and _after_the_smoke(cause), errors=tuple(map(_after_the_smoke, trial.errors))
        )

    return replace(
        result,
        cause=fitted(result.cause),
        control=result.control and of_trial(result.control),
        trials=tuple(map(of_trial, result.trials)),
    )


def _after_the_smoke(advice: _Advising) -> _Advising:
    """A right cannot be granted, or checked, in a namespace that the trial has deleted again."""
    if not (found := _IN_OWN_NAMESPACE.search(advice.command or "")):
        return advice
    grant = advice.next_step.partition(" The command below")[0]
    grant = grant.replace(f"the namespace {found[1]}", "each tenant's namespace")
    return replace(advice, next_step=f"{grant} {found[1]} was made for this trial only.", command=None)


def _has_failed(patch: Remedy, result: Result) -> bool:
    tried = [
        trial.patch for trial in result.trials if trial.patch and trial.verdict in ("fail", "untestable")
    ]
    # A base patch is in every trial, and so also in the one that has this cause.
    tried += result.source.base_patches if result.source else ()
    ours = make_patch(patch.file, resource(f"patches/{patch.file}").read_bytes())
    return any(one.sha256 == ours.sha256 or PurePath(one.name).name == patch.file for one in tried)

"""What each cause means, and what to do about it."""

import shlex
from dataclasses import dataclass

from pipeline.paths import program_name, resource

# Logs do not say which cluster they came from, but kubectl has most likely just fetched them.
CURRENT_CONTEXT = '--context "$(kubectl config current-context)"'


@dataclass(frozen=True)
class Advice:
    summary: str
    next_step: str
    patch: str | None = None
    """In patches/."""
    landmarks: tuple[str, ...] = ()
    """Keys of places.LANDMARKS."""


_LEAKED = "Then delete the pods that have leaked, as nothing will release them."

ADVICE = {
    "none": Advice(
        "No repeated specialization was seen.",
        "If pods are still replaced, diagnose that function in its own namespace, through its front end, "
        "and with a --pause as long as the gaps between its real calls.",
    ),
    "validity-panic": Advice(
        "IsValid panics on the cached pod, so the router's retry takes a new one.",
        "Check that the pool manager has a pod lister for this namespace; the stack names the line. "
        f"The live read works without one. {_LEAKED}",
        "live-read.patch",
        ("validity", "listers"),
    ),
    "validity-rejects": Advice(
        "IsValid refuses the cached pod, so each call takes a new one.",
        "If the refused pods are Ready, the namespace's pod lister does not hold them: check that its "
        f"informer was started. The live read works without it. {_LEAKED}",
        "live-read.patch",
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
        "Stop what writes the Function (its managedFields name the writer), or key the cache by UID and "
        "Generation, which helps unless the spec is what changes.",
        "cache-key.patch",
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


def validate_command(patch: str) -> str:
    path = f"patches/{patch}" if resource("tasks.py").exists() else str(resource(f"patches/{patch}"))
    return f"{program_name()} validate --patch {shlex.quote(path)} --check all"

"""Results of every kind, for the tests of reports."""

import dataclasses
import hashlib

from pipeline.model import (
    BehaviourChange,
    Cause,
    CheckResult,
    Commit,
    Culprit,
    Finding,
    Invoke,
    Line,
    Lines,
    Night,
    PatchRecord,
    Place,
    Result,
    RuledOut,
    Source,
    Trial,
)

IMAGE = "registry.example/team/fission-bundle@sha256:" + "ab" * 32
COMMAND = (
    "fission-pipeline validate --patch patches/live-read.patch --check all --namespace a-long-tenant-name"
)
HOSTILE = (
    "=1+1 <script>window.hacked=1</script><img src=x onerror=window.hacked=1> ]]> \"'& | `a` **b** "
    "[c](javascript:d) \x1b[2J\x1b]0;title\x07\x00\ufffe\u202e\udc80"
    "\r\n::error::e ##[error]f\n```\n# g 日本語"
)


def commit(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


def reuse(pods, calls=10):
    invokes, at = [], 0.0
    for call in range(calls):
        seconds = 1.1 if call < pods else 0.08
        invokes.append(Invoke(200, seconds, f"poolmgr-smoke-default-{commit(min(call, pods - 1))[:5]}", at))
        at += seconds + 0.2
    verdict = "pass" if pods == 1 else "fail"
    reason = f"{calls} calls were served by {pods} of the function's pods."
    return CheckResult("reuse", verdict, reason, None, "default/smoke", 0, pods, pods, tuple(invokes))


def trial(name, pods=1, **changes):
    check = reuse(pods)
    seconds = {"apply": 0.1, "build": 6.5, "image": 2.0, "roll": 4.4, "smoke": 5.0}
    made = Trial(
        name, commit(0), check.verdict, "smoke", check.reason, None, None, "cd" * 32, IMAGE, (check,)
    )
    return dataclasses.replace(made, **{"seconds": seconds, **changes})


def cause(**changes):
    made = Cause(
        "validity-panic",
        "The executor panics while it checks a cached pod, so each call takes a new one.",
        "default/smoke",
        evidence=(Finding("9 panics have IsValid in their stack.", ("http: panic serving 10.0.0.7:4122",)),),
        ruled_out=(RuledOut("once-only", "The Function does not set onceOnly."),),
        consequences=(Finding("The quota ran out."),),
        places=(Place("pkg/pool/manager.go", 289, "reads the lister"),),
        fork_diff="--- a/manager.go\n+++ b/manager.go\n@@ -1 +1 @@\n-\told()\n+\tnew()",
        next_step="Try the live read.",
        command=COMMAND,
    )
    return dataclasses.replace(made, **changes)


def validate(**changes):
    broken = Trial("typo.patch", commit(0), "untestable", "build", "It does not compile: undefined: pod.")
    made = Result(
        "validate",
        status="finished",
        target="lab",
        source=Source(commit(0), "v1.22.0", (PatchRecord("missing-lister.patch", "ef" * 32),)),
        control=trial("control", 10, cause=cause()),
        trials=(
            trial("generation.patch", 10, effect="unchanged", warnings=("The fetcher is not rolled.",)),
            trial("live-read.patch", effect="fixes", patch=PatchRecord("live-read.patch", "01" * 32)),
            broken,
        ),
        notes=(f"Now try the other checks:\n$ {COMMAND}",),
    )
    return dataclasses.replace(made, **changes)


COUNTED_DIFF = """\
diff --git a/pkg/router/router.go b/pkg/router/router.go
--- a/pkg/router/router.go
+++ b/pkg/router/router.go
@@ -10,2 +10,4 @@ func serve() {
 \tstart()
+\t// Each call passes here.
+\tlogCall()
 }
diff --git a/pkg/timer/timer.go b/pkg/timer/timer.go
--- a/pkg/timer/timer.go
+++ b/pkg/timer/timer.go
@@ -20,5 +20,5 @@ func fire() {
-\tsend()
+\tlogTrigger()
+\tsendOnce()
 \twait()
 \tcheck()
-\tretry()
 }
"""


def lines(hit=(), missed=(), patch=None):
    """From places such as `pkg/a.go:3`."""
    hit, missed = (
        tuple(Line(path, int(number)) for path, number in (place.rsplit(":", 1) for place in places))
        for places in (hit, missed)
    )
    return Lines(len(hit) + len(missed), len(hit), missed, hit, patch)


def candidate(name, pods=1, **changes):
    return trial(name, pods, **{"patch": PatchRecord(name, "01" * 32), "deployed": ("router",), **changes})


def counted():
    """A fix that did nothing, a whole one and a partial one, whose `counted.diff` is COUNTED_DIFF."""
    idle = [f"pkg/timer/timer.go:{number}" for number in (20, 21, 24)]
    return validate(
        control=trial("control", 10, deployed=("router", "executor", "timer")),
        trials=(
            candidate(
                "generation.patch", 10, effect="unchanged", lines=lines(missed=["a/b.go:5", "a/b.go:6"])
            ),
            candidate("live-read.patch", effect="fixes", lines=lines(["a/b.go:1", "a/b.go:2"], ["a/b.go:4"])),
            candidate(
                "wide.patch",
                effect="fixes",
                deployed=("router", "timer"),
                not_deployed=("cmd/fission-cli/main.go",),
                lines=lines(["pkg/router/router.go:12"], idle, "counted.diff"),
            ),
        ),
    )


def change(number=0, **fields):
    made = BehaviourChange(
        commit(number)[:6],
        "object",
        "vary-pod-fields",
        f"Deployment poolmgr-${{env}}-{number}",
        "spec.template.spec.tolerations",
        [{"key": "smoke"}],
        None,
    )
    return dataclasses.replace(made, **fields)


def changed(kind="validate", **changes):
    """A candidate that fails by harm alone, after many checks and variations that all pass."""
    names = ("update", "burst", "http", "timer", "pool", "healthy", *(f"vary-{n}" for n in range(20)))
    why = "pkg/router/proxy.go reaches router"
    checks = (reuse(1), *(CheckResult(name, "pass", "Its steps held.", why=why) for name in names))
    headers = {"where": "request", "check": "vary-headers", "subject": "A proxy's headers"}
    log = {"where": "log", "subject": "executor", "path": "error: failed to get function"}
    limits = {"where": "chart", "check": "chart", "subject": "Deployment webhook", "path": "spec.resources"}
    before, after = ({"limits": {"cpu": cpu, "memory": "1Gi"}, "requests": {"cpu": "1"}} for cpu in "72")
    made = candidate(
        "headers.patch",
        verdict="fail",
        effect="regresses",
        reason="The function no longer gets the header X-Real-Ip.",
        checks=checks,
        lines=lines(["pkg/router/proxy.go:1"], ["pkg/router/proxy.go:9"]),
        not_deployed=("cmd/reporter/main.go",),
        changes=(
            change(1, **log, control=None, candidate="logged"),
            change(2, **limits, control=before, candidate=after, harm="lost", accepted=True),
            change(3, **headers, path="headers.X-Real-Ip", control="203.0.113.7", harm="lost"),
            *(change(number, harm="lost") for number in range(4, 9)),
        ),
    )
    return validate(
        kind=kind,
        source=Source(commit(0), "main"),
        control=trial("control"),
        trials=(dataclasses.replace(made, **changes),),
        notes=(),
    )


def bisect(**changes):
    tried = ((0, 1), (15, 10), (7, 1), (11, 10), (9, 10), (8, 1), (9, 10))
    made = Result(
        "bisect",
        status="finished",
        trials=tuple(trial(commit(n)[:8], pods, commit=commit(n)) for n, pods in tried),
        commits=tuple(Commit(commit(n), f"Change number {n}") for n in range(16)),
        culprit=Culprit(commit(9), 0.9996, "Change number 9", "The Sample", commit(8), ("a.go", "b.go")),
    )
    return dataclasses.replace(made, **changes)


def nightly():
    verdicts = ("pass", "pass", "untestable", "fail")
    history = tuple(
        Night(
            f"2026-03-0{n + 1}T02:00:00+00:00", commit(n * 5), verdict, f"run-{n}", f"Change number {n * 5}"
        )
        for n, verdict in enumerate(verdicts)
    )
    return bisect(
        kind="nightly", history=(*history[:-1], dataclasses.replace(history[-1], culprit=commit(9)))
    )


def every_kind():
    built = trial("fix.patch", stage="image", checks=(), reason="Built and pushed.")
    return (
        validate(),
        bisect(),
        nightly(),
        Result("diagnose", status="finished", cause=cause()),
        Result("smoke", status="finished", trials=(trial("deployed", commit=None),)),
        *(Result(kind, status="finished", trials=(built,)) for kind in ("apply", "build", "roll")),
        counted(),
    )


def hostile(value, text=HOSTILE):
    """The same result with `text` in every field that is free text."""
    if dataclasses.is_dataclass(value):
        fixed = ("kind", "status", "verdict", "effect", "stage", "cached", "where", "harm")
        free = [field.name for field in dataclasses.fields(value) if field.name not in fixed]
        return dataclasses.replace(value, **{name: hostile(getattr(value, name), text) for name in free})
    if isinstance(value, tuple):
        return tuple(hostile(item, text) for item in value)
    if isinstance(value, dict):
        return {text + key: hostile(item, text) for key, item in value.items()}
    return text if isinstance(value, str) else value

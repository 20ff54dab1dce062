"""Writes executor logs for the cases that the saved real ones do not cover."""

import json
from datetime import UTC, datetime, timedelta

EPOCH = datetime(2026, 1, 5, 12, tzinfo=UTC)


class ExecutorLog:
    def __init__(self, instance="aaaaaaaa", now=0.0, console=False, claim_file="gp.go"):
        self.instance, self.now, self.console, self.claim_file = instance, now, console, claim_file
        self.entries = []
        self.pods = []

    @property
    def time(self):
        return EPOCH + timedelta(seconds=self.now)

    def wait(self, seconds):
        self.now += seconds
        return self

    def say(self, message, caller="poolmgr/gp.go:1", level="info", **fields):
        stamp = self.wait(0.002).time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        if self.console:
            line = "\t".join(
                [stamp, level.upper(), "executor", caller, message] + [json.dumps(fields)] * bool(fields)
            )
        else:
            entry = {"level": level, "ts": stamp, "caller": caller, "msg": message, **fields}
            line = json.dumps(entry, separators=(",", ":"))
        self.entries.append((self.now, line))
        return self

    def boot(self, instance=None):
        self.instance = instance or self.instance
        return self.say("Starting executor", instanceID=self.instance)

    def miss(self):
        return self.say("Not found in Cache")

    def panic(self, frame="poolmgr.(*GenericPoolManager).IsValid(0xc000)"):
        head = f"{self.time:%Y/%m/%d %H:%M:%S} http: panic serving 10.0.0.2:4000: runtime error: nil pointer"
        self.entries.append((self.now, f"{head}\ngoroutine 7 [running]:\nexample/{frame}\n\tgpm.go:289 +0x1"))
        return self

    def raw(self, text):
        self.entries.append((self.wait(0.002).now, text))
        return self

    def complain(self, message, error, caller="poolmgr/gp.go:1", **fields):
        return self.say(message, caller, level="error", error=error, **fields)

    def crash(self, reason="panic: assignment to entry in nil map", component="executor"):
        stack = "example/pkg/executor.(*Executor).serve(0xc000)\n\texample/pkg/executor/executor.go:99 +0x10"
        return self.raw(f"{reason}\n\ngoroutine 9 [running]:\n{stack.replace('executor', component)}")

    def denied(self, verb="list", where="default", account="fission-executor"):
        """As client-go's informers log it."""
        error = json.dumps(f"failed to {verb} *v1.Pod: {forbidden(verb, where, account)}")
        return self.raw(
            f'E0105 {self.time:%H:%M:%S.%f}       1 reflector.go:200] "Failed to watch" err={error}'
        )

    def fail(self, error, function="hello"):
        """A cold start that ends in an error, which each layer logs."""
        self.miss().choose(function).say("chose pod").say("calling fetcher to copy function")
        for _ in range(2):
            url = f"http://10.0.0.{len(self.entries)}:8000/specialize"
            self.complain("error specializing/fetching/uploading package, retrying", error, url=url)
        self.complain("error creating service for function", error, function_name=function)
        wrapped = f"[{function}] error creating service for function: {error}"
        return self.complain("error getting service for function", wrapped, function=function).wait(2)

    def refuse(self, function="hello"):
        error = "Too many requests - function 'u_5_1' concurrency '1' limit reached."
        return (
            self.miss().complain("error getting service for function", error, function_name=function).wait(1)
        )

    def choose(self, function="hello"):
        return self.say("choosing pod from pool", function=function, namespace="default")

    def finish(self, function="hello"):
        pod = f"pod-{self.instance}-{len(self.pods)}"
        self.pods.append(pod)
        patch = json.dumps({"annotations": {"executorInstanceId": self.instance}}, separators=(",", ":"))
        self.say("relabel pod", f"poolmgr/{self.claim_file}:1", pod=patch)
        self.say("chose pod", pod=pod, labels={"functionName": function})
        self.say("calling fetcher to copy function", function=function)
        self.say("specializing pod", function=function).wait(0.05)
        named = {"function": function, "namespace": "default", "pod": pod}
        return self.say("specialized pod", **named).say(
            "added function service", **named, serviceHost=f"{pod}:8888"
        )

    def start(self, function="hello"):
        return self.choose(function).finish(function).wait(0.3)

    def release(self, *indexes, function="hello"):
        for index in indexes:
            self.say("release idle function resources", function=function, pod=self.pods[index])
        return self

    def leak(self, cause, calls=5, function="hello"):
        """Sequential calls. `busy` stands for every cause in which each lookup misses."""
        for call in range(calls):
            if cause == "validity-panic" and call:
                self.panic().wait(1)
            if cause in ("validity-panic", "busy") or (cause == "validity-rejects" and not call):
                self.miss()
            self.start(function)
        return self

    @property
    def text(self):
        return merged(self)


def forbidden(verb, where="default", account="fission-executor"):
    scope = f'in the namespace "{where}"' if where else "at the cluster scope"
    user = f"system:serviceaccount:fission:{account}"
    return f'pods is forbidden: User "{user}" cannot {verb} resource "pods" in API group "" {scope}'


def merged(*logs):
    entries = sorted((entry for log in logs for entry in log.entries), key=lambda entry: entry[0])
    return "".join(f"{line}\n" for _, line in entries)


def grep(text, *words, invert=False):
    return "".join(line for line in text.splitlines(True) if any(word in line for word in words) != invert)

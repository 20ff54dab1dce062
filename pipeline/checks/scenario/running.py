"""Running a scenario's steps in order, until one does not hold."""

import contextlib
import json
import re
import secrets
import time
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlencode

import httpx

from pipeline.checks.scenario import packages, policy
from pipeline.checks.scenario.format import MOST_TEXT, Call, Log, NewFunction, Scenario, Step, Unquoted
from pipeline.checks.scenario.matching import Seen, mismatch
from pipeline.checks.scenario.objects import ObjectStore
from pipeline.checks.workspace import CheckContext
from pipeline.cluster.commands import run_with_cluster
from pipeline.cluster.kube import ApiError, uid_of
from pipeline.cluster.logs import read_log
from pipeline.cluster.pods import terminating
from pipeline.errors import BuildFault, RigError, Unproven
from pipeline.evidence import Json
from pipeline.fission import components
from pipeline.fission.calls import plain_client
from pipeline.fission.environment import FunctionShape
from pipeline.fission.function import Function
from pipeline.model import CheckResult
from pipeline.text import count
from pipeline.waiting import TimedOut, wait_until

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
# The router frees a pod a moment after its reply, and a call that comes sooner takes a second pod.
_BETWEEN_CALLS = 0.05
_POLL = 0.25


class _NoAnswer(Exception):
    """Nothing came, which a broken cluster can also bring about."""


def run_scenario(name: str, scenario: Scenario, context: CheckContext) -> CheckResult:
    # With no checkout to ask, a scenario that the user named is taken at their word.
    trusted = not context.source and name not in context.plan.extras
    steps = [
        (number, step)
        for number, step in enumerate(scenario.steps, 1)
        if trusted or not context.lacks(step.needs)
    ]
    with contextlib.ExitStack() as stack:
        stack.callback(context.lock.remove_objects)
        player = _Player(context, stack)
        for number, step in steps:
            about = f"{name}, step {number} ({step.kind})"
            try:
                problem, doubtful = player.play(step)
            except BuildFault as fault:
                problem, doubtful = str(fault).removesuffix("."), True
            except Unproven as error:
                player.require_admitted(f"{about}: {error}", number)
                raise Unproven(f"{about}: {error}", error.detail, f"step-{number}-no-answer") from error
            if problem:
                reason = context.fission.redact(f"{about}: {problem}.")
                player.require_admitted(reason, number)
                # Before the clean-up, which makes Fission log errors of its own.
                reason = context.fission.with_logged_error(reason, player.since)
                return CheckResult(name, "fail", reason, f"step-{number}{'-no-answer' * doubtful}")
    skipped = len(scenario.steps) - len(steps)
    left_out = f"; {skipped} more need what this Fission lacks" if skipped else ""
    return CheckResult(name, "pass", f"{name}: {count(len(steps), 'step')} held{left_out}.")


class _Player:
    def __init__(self, context: CheckContext, stack: contextlib.ExitStack) -> None:
        self._context, self._stack = context, stack
        self._names = {"namespace": context.namespace}
        self._functions: dict[str, Function] = {}
        self._made: list[str] = []
        self._objects = ObjectStore(context, self._names, self._functions)
        self._client = stack.enter_context(plain_client(context.target.timeouts.call))
        self.since = context.fission.mark()

    def play(self, step: Step) -> tuple[str | None, bool]:
        """What did not hold, and whether a broken cluster could explain that."""
        step = self._filled(step)
        if step.kind in ("function", "update", "apply", "patch", "delete"):
            return self._change(step), False
        problem, doubtful = None, False

        def holds() -> bool:
            nonlocal problem, doubtful
            try:
                mismatches = ((mismatch(step.expect, seen), seen) for seen in self._look(step))
                problem, seen = next((found for found in mismatches if found[0]), (None, Seen()))
                doubtful = (seen.status or 0) >= 500
            except _NoAnswer as error:
                problem, doubtful = str(error), True
            return not problem

        with contextlib.suppress(TimedOut):
            wait_until(lambda: holds() != bool(step.holds), "the step", step.within or step.holds or 0, _POLL)
        if problem and step.within:
            return f"for {step.within:g} s, {problem}", True
        return problem, doubtful

    def require_admitted(self, problem: str, number: int) -> None:
        """A patch can make pods that a rule refuses, so the control decides whose fault that is."""
        context, symptom = self._context, f"step-{number}-{policy.SHUT_OUT}"
        if policy.quotes_a_rule(problem):
            raise Unproven(problem, symptom=symptom)
        namespace = context.fission.pod_namespace(context.namespace)
        if refusal := policy.refused_pod(context.kube, namespace, self._made):
            raise Unproven(f"{problem} Namespace {namespace} refused a pod: {refusal}.", symptom=symptom)

    def _filled(self, value: Any) -> Any:
        """With the real name for each `${name}` that an earlier step gave. Any other stays as it is."""
        if isinstance(value, str) and "${" in value:
            if "${runtime-image}" in value:
                self._names["runtime-image"] = self._context.runtime().image
            filled = re.sub(r"\$\{([a-z0-9-]+)\}", lambda found: self._names.get(found[1], found[0]), value)
            return value if filled == value and isinstance(value, Unquoted) else filled
        if isinstance(value, dict):
            return {self._filled(key): self._filled(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._filled(item) for item in value]
        if hasattr(value, "model_copy"):
            return value.model_copy(
                update={key: self._filled(getattr(value, key)) for key in value.model_fields_set}
            )
        return value

    def _change(self, step: Step) -> str | None:
        if step.function:
            self._make(step.function)
        elif step.update:
            self._context.own_environment().change_code(
                self._functions[step.update.function], step.update.code
            )
        elif step.apply is not None:
            body, alias = step.apply, step.apply["metadata"]["name"]
            # Fission cuts long names short in what it makes, so the random part alone tells what is ours.
            self._made.append(stem := f"smoke-{secrets.token_hex(4)}")
            self._names[alias] = f"{stem}-{alias}"
            what = f"{body['kind']} {alias}"
            return _refusal(lambda: self._objects.create(body, self._names[alias]), step.expect.refused, what)
        elif wanted := step.patch or step.delete:
            if not (found := self._objects.find(wanted)):
                return f"expected a {wanted.kind} to {step.kind}, and saw none"
            merge = step.patch.merge if step.patch else None
            what = f"the {wanted.kind}'s change {json.dumps(merge):.150}"
            return _refusal(lambda: self._objects.change(found, merge), step.expect.refused, what)
        return None

    def _make(self, new: NewFunction) -> None:
        context = self._context
        package = self._stack.enter_context(packages.of(context, new.package, new.code))
        shape = FunctionShape(new.executor, new.code, METHODS, new.spec, package)
        function, _ = self._stack.enter_context(context.own_function(shape=shape))
        self._names[new.name], self._functions[new.name] = function.name, function
        self._made.append(function.name)

    def _look(self, step: Step) -> Iterator[Seen]:
        context = self._context
        if step.call:
            for _ in range(step.call.times):
                yield (seen := self._call(step.call))
                time.sleep(_BETWEEN_CALLS)
            for name, key in step.save.items():
                if not isinstance(seen.document, dict) or key not in seen.document:
                    raise BuildFault(f"The reply has no {key} to save.", "no-reply")
                self._names[name] = str(seen.document[key])
        elif step.pods or step.get:
            found = (
                [*self._objects.find(step.get).values()]
                if step.get
                else self._pods(step.pods and step.pods.function)
            )
            yield Seen(text=json.dumps(found), objects=found, amount=len(found))
        elif step.metric:
            metrics = components.metrics(context, step.metric.component, step.metric.name)
            yield Seen(amount=metrics.sum(step.metric.name, step.metric.labels))
        elif step.log:
            text = self._log(step.log)
            yield Seen(
                text=text, amount=sum((step.expect.contains or "") in line for line in text.splitlines())
            )
        elif step.run:
            env = {"ROUTER_URL": context.fission.router_forward.url}
            done = run_with_cluster(
                step.run, context.lock.kubeconfig, context.target, context.namespace, env=env, check=False
            )
            if done.code < 0 or done.code > 125:
                raise RigError(f"{step.run[0]} could not run, or was killed: exit code {done.code}.")
            yield Seen(exit=done.code, text=context.fission.redact(done.output))

    def _pods(self, alias: Any) -> list[Json]:
        function = self._functions[alias]
        pods = self._context.kube.items("pods", function.pod_namespace, f"functionUid={uid_of(function.raw)}")
        return [pod for pod in pods if not terminating(pod)]

    def _log(self, log: Log) -> str:
        if log.component:
            return components.log(self._context, log.component, self.since)
        # Where an Environment has a podspec, Fission puts the containers in any order.
        image = self._context.runtime().image
        return "".join(
            read_log(
                self._context.kube,
                pod,
                min(
                    pod["spec"]["containers"],
                    key=lambda one: (one["image"] != image, one["name"] == "fetcher"),
                )["name"],
            )
            for pod in self._pods(log.function)
        )

    def _call(self, call: Call) -> Seen:
        context = self._context
        query = call.query if isinstance(call.query, str) else urlencode(call.query)
        path = (
            (self._functions[call.function].route if call.function else "")
            + call.path
            + (f"?{query}" if query else "")
        )
        body, token = call.body.encode(), context.plan.token
        headers = httpx.Headers({"Authorization": f"Bearer {token}"} if token and call.function else {})
        headers.update(call.headers)
        with contextlib.ExitStack() as stack:
            forward = context.fission.router_forward
            if call.component:
                forward = stack.enter_context(components.forward(context, call.component, call.port))
                headers.update(components.signature(context, call.component, call.method, path, body))
            deadline, content = time.monotonic() + context.target.timeouts.call, bytearray()
            try:
                reply = stack.enter_context(
                    self._client.stream(call.method, forward.url + path, content=body, headers=headers)
                )
                for chunk in reply.iter_bytes():
                    content += chunk
                    if len(content) > 8 * MOST_TEXT or time.monotonic() > deadline:
                        raise _NoAnswer("expected a reply, and saw one with no end")
            except httpx.HTTPError as error:
                raise _NoAnswer(f"expected a reply, and saw none ({forward.problem or error})") from error
        return Seen(
            reply.status_code, reply.headers, context.fission.redact(content.decode(errors="replace"))
        )


def _refusal(change: Callable[[], object], expected: str | None, what: str) -> str | None:
    try:
        change()
    except ApiError as error:
        # Anything else, such as a lack of permission, is not Fission's answer.
        if error.status not in (400, 422) and "admission webhook" not in str(error):
            raise (Unproven(str(error), symptom="refused") if "webhook" in str(error) else error) from None
        if expected is None or expected not in str(error):
            wanted = "it to be accepted" if expected is None else f"a refusal with {expected!r}"
            return f"expected {wanted}, and saw: {str(error).partition(': ')[2].removesuffix('.')[:300]}"
        return None
    return None if expected is None else f"expected a refusal, and saw {what} accepted"

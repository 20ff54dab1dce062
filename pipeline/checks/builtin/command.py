"""The user's own script, which answers by exit code as for `git bisect run`."""

import contextlib
from collections.abc import Iterator

from pipeline.checks.workspace import Caveat, CheckContext, Found, Output
from pipeline.cluster.commands import run_with_cluster
from pipeline.cluster.kube import ApiError
from pipeline.errors import BuildFault, RigError
from pipeline.fission.function import Function
from pipeline.model import CheckResult, Verdict

ORDER = 70
CALLS = None


def run(context: CheckContext) -> Iterator[Found]:
    lock, router = context.lock, context.fission.router_forward.url
    env, unready = {"ROUTER_URL": router}, False
    with contextlib.ExitStack() as stack:
        try:
            if function := _function(context, stack):
                env |= {"FUNCTION_URL": router + function.route, "FUNCTION_NAME": function.name}
                env["RUNTIME_IMAGE"] = (
                    function.environment.get("spec", {}).get("runtime", {}).get("image", "")
                )
        except (RigError, BuildFault) as error:
            # It may need none, and one that does will say so.
            yield Caveat(f"The command got no function: {error}")
            unready = not (isinstance(error, ApiError) and error.status == 403)
        done = run_with_cluster(
            context.plan.command, lock.kubeconfig, lock.target, context.namespace, env=env, check=False
        )
    yield Output("command", context.fission.redact(done.output))
    ended = f"was killed by signal {-done.code}" if done.code < 0 else f"exited {done.code}"
    last_line = (
        context.fission.redact(done.stdout.strip() or done.output).rpartition("\n")[2].rstrip(".")[:160]
    )
    reason = f"The command {ended}" + (f": {last_line}." if last_line else ".")
    verdict = verdict_for(done.code)
    if verdict == "fail" and context.fission.router_forward.problem:
        yield CheckResult(
            "command", "error", f"The command {ended}, but {context.fission.router_forward.problem}."
        )
    elif verdict == "fail" and unready:
        # With a symptom, it becomes a failure once the control has shown the cluster sound.
        yield CheckResult("command", "error", f"{reason} It got no function.", "command")
    else:
        yield CheckResult("command", verdict, reason, "command" if verdict == "fail" else None)


def _function(context: CheckContext, stack: contextlib.ExitStack) -> Function | None:
    if context.target.functions:
        return context.existing_function(context.target.functions[0])
    if context.target.repository or context.target.runtime_image:
        return stack.enter_context(context.own_function(any_runtime=True))[0]
    return None


def verdict_for(code: int) -> Verdict:
    if code < 0 or code > 125:
        return "error"
    return "pass" if code == 0 else "untestable" if code == 125 else "fail"

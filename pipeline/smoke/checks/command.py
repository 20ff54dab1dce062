"""The user's own script, which answers by exit code as for `git bisect run`."""

from collections.abc import Iterator

from pipeline.cluster.commands import run_with_cluster
from pipeline.model import Check, Verdict
from pipeline.smoke.context import CheckContext, Found, Output

ORDER = 6
CALLS = None


def run(context: CheckContext) -> Iterator[Found]:
    lock, env = context.lock, {"ROUTER_URL": context.fission.router_forward.url}
    done = run_with_cluster(
        context.plan.command, lock.kubeconfig, lock.target, context.namespace, env=env, check=False
    )
    output = context.fission.redact(done.output)
    yield Output("command", output)
    ended = f"was killed by signal {-done.code}" if done.code < 0 else f"exited {done.code}"
    last_line = output.rpartition("\n")[2].rstrip(".")[:160]
    reason = f"The command {ended}" + (f": {last_line}." if last_line else ".")
    verdict = verdict_for(done.code)
    if verdict == "fail" and context.fission.router_forward.problem:
        verdict, reason = "error", f"The command {ended}, but {context.fission.router_forward.problem}."
    yield Check("command", verdict, reason, "command" if verdict == "fail" else None)


def verdict_for(code: int) -> Verdict:
    if code < 0 or code > 125:
        return "error"
    return "pass" if code == 0 else "untestable" if code == 125 else "fail"

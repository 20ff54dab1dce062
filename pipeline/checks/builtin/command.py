"""The user's own script, which answers by exit code as for `git bisect run`."""

import contextlib

from pipeline.checks.workspace import Workspace
from pipeline.cluster.commands import run_with_cluster
from pipeline.cluster.kube import ApiError
from pipeline.errors import BuildFault, RigError
from pipeline.fission.function import Function
from pipeline.verdict.run import CheckRun, broke, held, spoiled

ORDER = 70
CALLS = None
_UNTESTABLE = 125


def run(workspace: Workspace) -> CheckRun:
    lock, router = workspace.lock, workspace.fission.router_forward.url
    env, warnings, unready = {"ROUTER_URL": router}, list[str](), False
    with contextlib.ExitStack() as stack:
        try:
            if function := _function(workspace, stack):
                env |= {"FUNCTION_URL": router + function.route, "FUNCTION_NAME": function.name}
                env["RUNTIME_IMAGE"] = (
                    function.environment.get("spec", {}).get("runtime", {}).get("image", "")
                )
        except (RigError, BuildFault) as error:
            # It may need none, and one that does will say so.
            warnings.append(f"The command got no function: {error}")
            unready = not (isinstance(error, ApiError) and error.status == 403)
        done = run_with_cluster(
            workspace.smoke.plan.command,
            lock.kubeconfig,
            lock.target,
            workspace.namespace,
            env=env,
            check=False,
        )
    saw = {"warnings": tuple(warnings), "outputs": {"command": workspace.fission.redact(done.output)}}
    ended = f"was killed by signal {-done.code}" if done.code < 0 else f"exited {done.code}"
    last_line = (
        workspace.fission.redact(done.stdout.strip() or done.output).rpartition("\n")[2].rstrip(".")[:160]
    )
    reason = f"The command {ended}" + (f": {last_line}." if last_line else ".")
    if done.code == 0:
        return held(reason, **saw)
    if not 0 < done.code <= _UNTESTABLE:
        return spoiled(reason, **saw)
    if problem := workspace.fission.router_forward.problem:
        return spoiled(f"The command {ended}, but {problem}.", **saw)
    symptom = None if done.code == _UNTESTABLE else "command"
    if unready and symptom:
        return broke(f"{reason} It got no function.", symptom, "doubtful", **saw)
    return broke(reason, symptom, "certain", **saw)


def _function(workspace: Workspace, stack: contextlib.ExitStack) -> Function | None:
    if workspace.target.functions:
        return workspace.existing_function(workspace.target.functions[0])
    if workspace.target.repository or workspace.target.runtime_image:
        return stack.enter_context(workspace.own_function(any_runtime=True))[0]
    return None

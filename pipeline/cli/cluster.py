"""The `restore` and `install` commands."""

from pipeline.cli import exits
from pipeline.cli.call import Call
from pipeline.cli.consent import ask, open_cluster
from pipeline.cli.plan import open_input, require_repository, settings_of, show_plan
from pipeline.errors import UsageError
from pipeline.flows.building import Builder
from pipeline.flows.sources import Sources
from pipeline.image.maker import open_maker
from pipeline.lab import control
from pipeline.text import printable


def restore(call: Call) -> int:
    target = settings_of(call).target
    if call.dry:
        return show_plan(
            call, [f"on {target.name}, put back the images and remove the objects in the record"]
        )
    if target.lab and not control.running():
        call.terminal.result("Nothing to restore: the lab is not running. Name a cluster with --target.")
        return exits.OK
    from pipeline.flows.rig import holding

    # No question: this only undoes what was consented to, and must work from a script in a hurry.
    with open_cluster(call, target) as cluster, holding(cluster, call.terminal, forget_kept=True) as held:
        done = held.restored
    call.terminal.result(printable("\n".join(done)) or "Nothing to restore.")
    return exits.OK


def install(call: Call) -> int:
    settings = settings_of(call)
    target = settings.target
    require_repository(target)
    with open_input(call, settings) as given:
        what = f"install the CRDs and chart of {given.commit[:9]} into namespace {target.fission_namespace}"
        if call.dry:
            return show_plan(call, ["build and push the bundle and the fetcher", f"on {target.name}, {what}"])
        from pipeline.cluster.install import ensure_namespace, has_fission
        from pipeline.cluster.workloads import has_ready_pod
        from pipeline.flows.installing import Installation
        from pipeline.flows.rig import holding

        with (
            open_cluster(call, target) as cluster,
            open_maker(cluster.target, cluster.arch, call.terminal) as maker,
        ):
            if not target.lab and has_fission(cluster.kube):
                raise UsageError(f"{target.name} has Fission already, and `install` never replaces one.")
            ask(call, cluster, what)
            ensure_namespace(cluster.kube, target.fission_namespace)
            builder = Builder(Sources(given.checkout, given.base_patches), maker, cluster.target)
            with holding(cluster, call.terminal) as held:
                Installation(builder, held, given.commit, call.terminal).install()
                started = all(has_ready_pod(held.kube, workload) for workload in held.workloads())
    if not started:
        call.terminal.error("Fission is installed, but its router or executor does not start.")
        return exits.UNTESTABLE
    call.terminal.result(f"Fission {given.commit[:9]} runs in namespace {target.fission_namespace}.")
    return exits.OK

"""One smoke: the chosen checks against what is deployed, with everything removed afterwards."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from types import ModuleType

from pipeline.cluster.hold import Hold
from pipeline.errors import RigError
from pipeline.evidence import Evidence
from pipeline.model import Check
from pipeline.process import Finished
from pipeline.progress import Progress
from pipeline.smoke import checks
from pipeline.smoke.fission import Fission
from pipeline.smoke.namespace import smoke_namespace
from pipeline.smoke.own import OwnEnvironment, Runtime
from pipeline.smoke.plan import BuildFault, SmokePlan
from pipeline.smoke.site import Site

# Shorter header values, such as `json`, are no secrets, and would riddle a log.
_SECRET_LENGTH = 8


@dataclass(frozen=True)
class Outcome:
    checks: tuple[Check, ...]
    evidence: tuple[Evidence, ...]
    """Of each leak."""
    logs: dict[str, str]
    warnings: tuple[str, ...]


@contextlib.contextmanager
def open_site(
    held: Hold,
    plan: SmokePlan,
    runtime: Callable[[], Runtime],
    progress: Progress,
    go_test: Callable[[], Finished] | None = None,
    environment: OwnEnvironment | None = None,
) -> Iterator[Site]:
    """`environment` is one that was made during the roll."""
    headers = held.target.calls.headers
    secrets = [plan.token or "", *(value for value in headers.values() if len(value) >= _SECRET_LENGTH)]
    with contextlib.ExitStack() as stack:
        if not environment:
            held.sweep()
        fission = Fission(held.kube, *held.workloads(), secrets, stack)
        since = fission.mark()
        namespace = stack.enter_context(smoke_namespace(held))
        site = Site(
            held, fission, namespace, plan, runtime, go_test, progress, since, environment=environment
        )
        yield site
        # After an error or an interrupt the hold does this, from the record.
        held.sweep()


def run_checks(site: Site, *, whole_logs: bool) -> Outcome:
    """`whole_logs`: the pods are ours, so their logs are kept from the start and not just from now."""
    found: list[Check] = []
    for name, module in checks.load(site.plan.checks):
        results, disturbed = _run_check(site, name, module)
        found += results
        if disturbed or (site.plan.stop_early and any(check.verdict != "pass" for check in results)):
            break
    logs = dict(site.outputs)
    with contextlib.suppress(RigError):
        for role in ("executor", "router"):
            for number, log in enumerate(site.fission.logs(role, {} if whole_logs else site.since), 1):
                logs[role if number == 1 else f"{role}-{number}"] = log
    return Outcome(tuple(found), tuple(site.evidence), logs, tuple(site.warnings))


def _run_check(site: Site, name: str, module: ModuleType) -> tuple[list[Check], bool]:
    """Its results, and whether router or executor was lost on the way."""
    outages = site.kube.outages
    results: list[Check] = []
    try:
        for check in module.run(site):
            results.append(check)
    except (BuildFault, RigError) as error:
        results.append(_blamed(Check(name, "error"), error))
    disturbed = False
    try:
        odd = any(c.verdict == "error" or c.symptom in ("calls-fail", "no-route", "command") for c in results)
        site.fission.require_undisturbed(suspicious=odd)
    except (BuildFault, RigError) as error:
        results, disturbed = [_blamed(check, error) for check in results or [Check(name, "error")]], True
    if site.kube.outages != outages:
        lost = RigError(
            "The API server was out of reach during the check, which can make a sound build fail."
        )
        results = [_blamed(check, lost) if check.verdict == "fail" else check for check in results]
    return results, disturbed


def _blamed(check: Check, error: BuildFault | RigError) -> Check:
    if isinstance(error, BuildFault):
        return replace(check, verdict="fail", reason=str(error), symptom=error.symptom)
    return replace(check, verdict="error", reason=str(error), symptom=None)

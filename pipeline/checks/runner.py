"""Running checks on a started build, each in a workspace of its own, and noting what the workloads did meanwhile."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from pipeline.checks.catalog import CheckEntry
from pipeline.checks.plan import SmokePlan
from pipeline.checks.scenario.format import Scenario
from pipeline.checks.scenario.running import run_scenario
from pipeline.checks.workspace import OtherRuntime, Smoke, Workspace
from pipeline.cluster.kube import ApiError
from pipeline.cluster.lock import ClusterLock
from pipeline.cluster.logs import PANIC, first_error
from pipeline.cluster.workloads import CORE
from pipeline.errors import BuildFault, RigError, Unproven
from pipeline.fission.environment import POOL_SIZE, Runtime
from pipeline.fission.running import Exit, LogMarks, RunningFission
from pipeline.progress import Progress
from pipeline.side_by_side import side_by_side
from pipeline.verdict.decision import Extent
from pipeline.verdict.run import START, WHOLE, Break, Certainty, CheckRun, Observations, spoiled

_OUTAGE = "The API server was out of reach during the check, which can make a sound build fail."
# The reasons for these say all, and an error from the log would only mislead.
_SELF_EXPLAINING = ("leak", "panic", "crash")


@contextlib.contextmanager
def open_smoke(
    lock: ClusterLock,
    plan: SmokePlan,
    runtime: Callable[[], Runtime],
    progress: Progress,
    watched: Collection[str] = CORE,
) -> Iterator[Smoke]:
    with contextlib.ExitStack() as stack:
        workloads = {role: one for role, one in lock.workloads().items() if role in (*CORE, *watched)}
        fission = RunningFission(lock.kube, lock.target, workloads, plan.token, progress.secrets, stack)
        fission.find_pods()
        yield Smoke(lock, fission, stack.enter_context(lock.smoke_namespace()), plan, runtime, progress)
        # After an error or an interrupt the lock does this, from its record.
        lock.sweep()


class CheckRunner:
    def __init__(self, smoke: Smoke, *, fresh: bool) -> None:
        """`fresh`: we have just started the workloads, so their logs and exits count from the start."""
        self._smoke, self._fission, self._unseen_start = smoke, smoke.fission, fresh
        self._since = self._fission.mark()
        self._first: LogMarks = {} if fresh else self._since
        smoke.logged.append((START, self.logs()))

    def run(self, group: Sequence[tuple[CheckEntry, Extent]]) -> list[CheckRun]:
        """Several run side by side. They give nothing if their trouble cannot be put down to one of them."""
        smoke, outages = self._smoke, self._smoke.lock.kube.outages
        sizes = [
            1 if entry.name in smoke.plan.extras and entry.is_scenario else POOL_SIZE for entry, _ in group
        ]
        workspaces = Workspace.several(smoke, self._since, sizes)
        jobs = [
            functools.partial(self._played, *job, own) for job, own in zip(group, workspaces, strict=True)
        ]
        runs, logs = side_by_side(jobs, smoke.width), dict[str, str]()
        try:
            exits = self._fission.exits(expected=any(map(_is_odd, runs)), since_start=self._unseen_start)
            since, self._since, self._unseen_start = self._since, self._fission.mark(), False
            logs = self.logs(since)
            if exits:
                self._fission.forget_pods()
            runs = [
                self._watched(entry, run, exits, {name: own.own_lines(log) for name, log in logs.items()})
                for (entry, _), run, own in zip(group, runs, workspaces, strict=True)
            ]
        except RigError as error:
            runs = [replace(spoiled(str(error)), saw=run.saw) for run in runs]
        if smoke.lock.kube.outages != outages:
            runs = [replace(spoiled(_OUTAGE), saw=run.saw) if run.broke else run for run in runs]
        if len(group) > 1:
            smoke.logged.append((None, logs))
            crashed = any(one.symptom == "crash" for run in runs for one in run.broke)
            return [] if crashed or any(map(_is_odd, runs)) or any(map(PANIC.search, logs.values())) else runs
        if (entry := group[0][0]).looks_back:
            smoke.logged.clear()
        else:
            smoke.logged.append((entry.key, runs[0].saw.logs))
        return runs

    def _played(self, entry: CheckEntry, extent: Extent, workspace: Workspace) -> CheckRun:
        run = self._attempt(entry, extent, workspace)
        run = replace(run, saw=replace(run.saw, ran=frozenset(workspace.ran)))
        try:
            if run.broke and not run.spoiled:
                run = self._explained(entry, run, workspace)
            workspace.close()
        except RigError as error:
            return replace(spoiled(str(error)), saw=run.saw)
        return run

    def logs(self, since: LogMarks | None = None) -> dict[str, str]:
        """Of each watched pod, by default for the whole smoke."""
        found = {}
        for role in sorted(self._fission.workloads):
            # A workload with no ready pod has broken the check already.
            with contextlib.suppress(Unproven):
                for number, log in enumerate(
                    self._fission.logs(role, self._first if since is None else since), 1
                ):
                    found[role if number == 1 else f"{role}-{number}"] = log
        return found

    def _attempt(self, entry: CheckEntry, extent: Extent, workspace: Workspace) -> CheckRun:
        function = entry.function and f"{workspace.namespace}/{entry.function}"
        try:
            self._fission.find_pods()
            if isinstance(entry.body, Scenario):
                return run_scenario(entry.name, entry.body, workspace, extent)
            run: CheckRun = entry.body.run(workspace, *filter(None, [entry.function]))
            return run
        except (BuildFault, Unproven) as error:
            return CheckRun(broke=(Break.of(WHOLE, error),), saw=Observations(function))
        except RigError as error:
            unable = isinstance(error, OtherRuntime) or (isinstance(error, ApiError) and error.status == 403)
            if unable and entry.name in self._smoke.plan.extras and not entry.by_name:
                left_out = Observations(warnings=(f"{entry.name} was left out. {error}",))
                return CheckRun(blocked={WHOLE: str(error)}, saw=left_out)
            return spoiled(str(error), function=function)

    def _explained(self, entry: CheckEntry, run: CheckRun, workspace: Workspace) -> CheckRun:
        """Before the clean-up, which makes Fission log errors of its own."""
        breaks = list(run.broke)
        # A scenario has examined each break as it came, and a check of `any` function is a plain call itself.
        if not isinstance(entry.body, Scenario):
            breaks = [workspace.examined(one, probe=entry.calls == "ours") for one in breaks]
        logs = self.logs(self._since)
        errors = ((role, first_error(workspace.own_lines(log))) for role, log in reversed(logs.items()))
        role, said = next(((role, said) for role, said in errors if said), ("", None))
        last = breaks[-1]
        if said and last.symptom not in _SELF_EXPLAINING and "specialize" not in last.reason:
            breaks[-1] = replace(last, reason=f"{last.reason} Meanwhile the {role} logged: {said[:200]}.")
        return replace(run, broke=tuple(breaks))

    def _watched(
        self, entry: CheckEntry, run: CheckRun, exits: Mapping[str, Exit], logs: Mapping[str, str]
    ) -> CheckRun:
        """Staying up is a step of every check, for each workload."""
        run = replace(run, saw=replace(run.saw, logs={**logs, **run.saw.logs}))
        if run.spoiled and not exits:
            return run
        crashes = [_crash(role, end) for role, end in exits.items()]
        # What a crash has broken is no sign of a broken cluster, and what it has spoiled was not tried.
        explained = any(end.own_fault for end in exits.values())
        others = [
            replace(one, certainty="likely", serving=True) if explained and not one.serving else one
            for one in run.broke
        ]
        return replace(
            run,
            held=run.held | {_staying_up(role) for role in self._fission.workloads if role not in exits},
            broke=(*crashes, *others),
            blocked={WHOLE: f"A workload of {entry.name} exited."} if run.spoiled else run.blocked,
            spoiled=None,
            finished=run.finished or bool(run.spoiled),
        )


def _is_odd(run: CheckRun) -> bool:
    return bool(run.spoiled) or any(
        one.symptom == "command" or not one.serving or one.certainty == "doubtful" for one in run.broke
    )


def _staying_up(role: str) -> str:
    return f"the {role} stays up"


def _crash(role: str, end: Exit) -> Break:
    certainty: Certainty = "certain" if end.own_fault else "doubtful"
    return Break(_staying_up(role), end.reason, "crash", certainty, serving=end.own_fault)

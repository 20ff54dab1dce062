"""Running what the rule asks for, until it has an answer for each check."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from pipeline.checks.catalog import CheckEntry
from pipeline.checks.plan import SmokePlan
from pipeline.errors import RigError, explained
from pipeline.verdict.decision import AgendaItem, Decision, RunRequest, next_move
from pipeline.verdict.ledger import Ledger, Side
from pipeline.verdict.rule import Terms
from pipeline.verdict.run import START, CheckRun, spoiled
from pipeline.verdict.wording import CONTROL_BROKEN, Conclusion, conclude

# Starts the side that is asked for, and gives each check's run under its key.
Perform = Callable[[RunRequest], Iterator[tuple[str, CheckRun]]]


def judge(
    plan: SmokePlan,
    entries: Sequence[CheckEntry],
    ledger: Ledger,
    perform: Perform,
    terms: Terms,
    *,
    starts: bool = True,
) -> Conclusion:
    """`terms` are those of a check that the user named. With `starts`, the side's start-up is the first check."""
    start = [AgendaItem(START, Terms(has_control=terms.has_control, repeat=1))] if starts else []
    agenda = [*start, *(_item(entry, plan, terms) for entry in entries)]
    while isinstance(move := next_move(agenda, ledger), RunRequest):
        _carry_out(move, agenda, ledger, perform)
    return _conclusion(move, plan, entries)


def _item(entry: CheckEntry, plan: SmokePlan, terms: Terms) -> AgendaItem:
    """With no control, a guard has nothing to be compared with, and counts as any other check does."""
    guard = terms.has_control and (entry.name in plan.guards or entry.role == "comparison")
    may_fix = entry.reads_source or (terms.seeks_effect and not guard)
    seeks_effect = terms.has_control and may_fix and not plan.only_compares
    compare = getattr(entry.body, "compare", None) if terms.has_control else None
    waits = entry.name in plan.extras or plan.stop_early
    return AgendaItem(
        entry.key,
        Terms(guard, terms.has_control, seeks_effect, terms.repeat),
        waits,
        compare,
        entry.reads_source,
    )


def _carry_out(request: RunRequest, agenda: Iterable[AgendaItem], ledger: Ledger, perform: Perform) -> None:
    items, (*_, last) = {item.check: item for item in agenda}, request.checks
    side: Side = "candidate" if items[last].paired else request.side
    checks = {
        check: extent
        for check, extent in request.checks.items()
        if check == last or not (request.aim and items[check].paired)
    }
    trouble = "It stopped before this check."
    try:
        for check, run in perform(RunRequest(side, checks, request.aim)):
            ledger.add(check, side, run, request.aim if check == last else None)
            if check == last:
                trouble = ""
            elif check == START and run.broke:
                trouble = f"{CONTROL_BROKEN} {run.broke[0].reason}"
    except (RigError, OSError) as error:
        if side == "candidate":
            raise
        trouble = f"The control could not be run. {explained(error)}"
    if trouble and side == "control":
        ledger.add(last, side, spoiled(trouble))


def in_groups(entries: Sequence[CheckEntry], plan: SmokePlan) -> list[list[CheckEntry]]:
    """For first runs: the guards that may run side by side take the place of the last of them."""
    shared = [one for one in entries if one.name in plan.extras and not (one.alone or plan.stop_early)]
    # Scenarios are the longest, and the others fill the time beside them.
    group = sorted(shared, key=lambda one: not one.is_scenario)
    return [group if one in shared else [one] for one in entries if one not in shared[:-1]]


def is_pointless(entry: CheckEntry, plan: SmokePlan, earlier: Iterable[tuple[CheckEntry, CheckRun]]) -> bool:
    """Whether a check's first run can wait until the rule has looked into those before it."""
    waits = entry.name in plan.extras or plan.stop_early
    for before, run in earlier if waits else ():
        # One that looks back must come after every repeat, as a repeat can reach steps that this run did not.
        counts = plan.stop_early or before.name not in plan.guards or entry.looks_back
        if (counts and (run.broke or run.spoiled)) or any(
            not one.serving or one.symptom == "crash" for one in run.broke
        ):
            return True
    return False


def _conclusion(decisions: Sequence[Decision], plan: SmokePlan, entries: Sequence[CheckEntry]) -> Conclusion:
    return conclude(
        decisions,
        {one.key: one.name for one in entries},
        {one.key: plan.extras.get(one.name) for one in entries},
    )

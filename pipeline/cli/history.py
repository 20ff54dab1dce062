"""The `bisect` and `nightly` commands."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pipeline.cli import exits
from pipeline.cli.call import Call
from pipeline.cli.consent import ask, open_cluster
from pipeline.cli.history_question import Question, question_of, validate_command
from pipeline.cli.output import show
from pipeline.cli.plan import Input, describe_smoke, show_plan
from pipeline.cli.recording import recording
from pipeline.errors import RigError
from pipeline.flows import bisect as search
from pipeline.flows import nightly as nights
from pipeline.flows.bisect_inquiry import Inquiry
from pipeline.flows.building import Builder
from pipeline.flows.journal import Journal
from pipeline.flows.nightly_webhook import Webhook
from pipeline.flows.sources import Sources
from pipeline.image.maker import open_maker
from pipeline.lab import control
from pipeline.model import Kind
from pipeline.report.wording import duration, percent, short
from pipeline.source.checkout import Checkout, open_checkout
from pipeline.text import count

if TYPE_CHECKING:
    from pipeline.flows.rig import Rig

_EXITS = {"culprit": exits.OK, "range": exits.UNTESTABLE, "no difference": exits.USAGE}


def bisect(call: Call) -> int:
    revs = call.required("good"), call.required("bad")
    question, restart = question_of(call), call.switch("restart")
    with open_checkout(question.settings.src, call.terminal) as checkout:
        good, bad = map(checkout.resolve, revs)
        checkout.require_fission(bad)
        ends = search.Ends(good, bad, call.switch("find_fix"))
        span = search.span_of(checkout, ends)
        state = search.search_state(question.settings.results, question.key(), ends)
        saved = () if restart else state.load().trials
        if call.dry:
            resume = [f"go on from {count(len(saved), 'saved trial')}"] if saved else []
            steps = [
                f"try the bad end, {short(bad)}, and the good end, {short(good)}",
                f"search {count(len(span.commits) - 1, 'commit')} for the first that "
                + ("passes" if ends.find_fix else "fails"),
            ]
            return show_plan(call, [*resume, *steps, *_common_steps(question)])
        choices = {"good": good, "bad": bad, "find_fix": ends.find_fix}
        with _inquiry(call, question, "bisect", checkout, revs[1], bad, **choices) as inquiry:
            ending = search.bisect(inquiry, ends, restart=restart)
            if ending == "error":
                raise RigError(inquiry.journal.result.problem or "")
    return _EXITS[ending]


def nightly(call: Call) -> int:
    branch, keep_runs = call.required("branch"), call.integer("keep_runs", 30, 1, 10_000)
    variable = call.text("webhook_env")
    post = None if variable is None else Webhook.take_from_environment(variable).post
    question = question_of(call)
    settings = question.settings
    watch = nights.Watch(branch, settings.results, question.key(), keep_runs, post)
    with open_checkout(settings.src, call.terminal) as checkout:
        if call.dry:
            return show_plan(call, _nightly_steps(watch, question))
        begin = functools.partial(_inquiry, call, question, "nightly", checkout, branch, branch=branch)
        result = nights.nightly(checkout, watch, begin, call.terminal)
    if not result.id:
        show(call, replace(result, target=settings.target.name), None)
    elif settings.target.lab:
        # After the restore: while another image is rolled, nothing in the cluster names the original.
        try:
            control.prune(call.terminal)
        except RigError as error:
            call.terminal.warn(f"The lab's old images were not pruned: {error}")
    return exits.BY_VERDICT[result.history[-1].verdict]


@contextlib.contextmanager
def _inquiry(
    call: Call, question: Question, kind: Kind, checkout: Checkout, rev: str, commit: str, **choices: Any
) -> Iterator[Inquiry]:
    """The cluster is not touched before the first trial, and is put back before the result is shown."""
    given = Input(checkout, rev, commit, question.base_patches, ())
    choices |= {"confidence": question.confidence, "budget": question.budget}
    with (
        recording(call, question.settings, kind, given, question.smoke, **choices) as journal,
        contextlib.ExitStack() as stack,
    ):
        rig = functools.cache(lambda: stack.enter_context(_rig(call, question, checkout, journal)))
        yield Inquiry(
            checkout,
            lambda commit: rig().trial_of(commit),
            journal,
            call.terminal,
            question.key(),
            question.base_patches,
            reads_source="go-test" in question.smoke.checks,
            follows_chart=question.settings.target.lab,
            validate=validate_command(call),
            confidence=question.confidence,
            budget=question.budget,
        )


@contextlib.contextmanager
def _rig(call: Call, question: Question, checkout: Checkout, journal: Journal) -> Iterator["Rig"]:
    from pipeline.flows.rig import Rig, holding  # a second, which an idle night does not spend

    target, terminal = question.settings.target, call.terminal
    with open_cluster(call, target) as cluster, open_maker(cluster.target, cluster.arch, terminal) as maker:
        plan = f"try commits for up to {duration(question.budget)}; {describe_smoke(target, question.smoke)}"
        ask(call, cluster, plan, "for each commit that is tried, and once more at the end")
        builder = Builder(Sources(checkout, question.base_patches), maker, cluster.target)
        with holding(cluster, terminal) as held:
            yield Rig(held, maker, question.smoke, journal.run, terminal, builder)
            versions = {**maker.versions, "kubernetes": cluster.version["gitVersion"]}
            journal.update(versions=journal.result.versions | versions)


def _nightly_steps(watch: nights.Watch, question: Question) -> list[str]:
    saved = watch.state.load()
    steps = [f"fetch {watch.branch} and try its tip"]
    if saved.nights:
        steps[0] += f", unless {short(saved.nights[-1].commit)} is still the tip and has its verdict"
    if last := saved.baseline:
        steps.append(f"if the verdict is no longer {last.verdict}, search from {short(last.commit)}")
    steps += _common_steps(question)
    if watch.post:
        steps.append("post a change of state to the webhook")
    return [*steps, f"keep the last {count(watch.keep_runs, 'run')}, and prune old images and caches"]


def _common_steps(question: Question) -> list[str]:
    target = question.settings.target
    carried = "".join(f" + {patch.name}" for patch in question.base_patches)
    chart = ", with its own chart, CRDs and fetcher" if target.lab else ""
    return [
        f"build each commit that is tried{carried}, and roll it on {target.name}{chart}",
        f"in each smoke, {describe_smoke(target, question.smoke)}",
        f"end a search when it is {percent(question.confidence)} sure, or after {duration(question.budget)}",
        "restore the images",
    ]

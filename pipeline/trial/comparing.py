"""Comparing a candidate's behaviour with the control's: which variations run, and on which installation."""

import functools
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from pipeline.behaviour.compare import distinct
from pipeline.behaviour.mask import Masker
from pipeline.behaviour.recording import Recording
from pipeline.behaviour.rounds import Takes, compare_in_rounds, is_harmful
from pipeline.checks.variation.fields import OTHER_FIELDS, unvaried_fields, variation_for
from pipeline.checks.variation.format import Variation, variations
from pipeline.checks.variation.recorder import Recorder, not_started
from pipeline.cluster.audit import AuditLog
from pipeline.errors import Unproven, Untestable
from pipeline.lab.state import AUDIT_LOG
from pipeline.model import BehaviourChange, Trial
from pipeline.source.checkout import Checkout
from pipeline.source.components import CRDS_FOLDER
from pipeline.trial.aiming import chosen_for, is_aimed_at, surroundings
from pipeline.trial.building import TrialBuilder
from pipeline.trial.chart_changes import chart_changes
from pipeline.trial.smoking import ClusterSides, Rig
from pipeline.trial.values import Change
from pipeline.verdict.changes import Behaviour, with_behaviour
from pipeline.verdict.ledger import Side


@dataclass
class Comparer:
    """One for each task, as the control's recordings serve every candidate."""

    rig: Rig
    repeat: int
    _masker: Masker = field(default_factory=Masker)
    _of_control: dict[tuple[str, frozenset[str]], list[Recording]] = field(default_factory=dict)

    def compare(self, sides: ClusterSides, change: Change, accepted: Collection[str]) -> Behaviour:
        """The slow variations follow only while there is no harm, and only those that the change aims at."""
        assert self.rig.builder
        # That needs no cluster, and would settle the verdict.
        if is_harmful(_of_chart(change, self.rig.builder), accepted):
            return Behaviour()
        takes, changes = list[Takes](), list[BehaviourChange]()
        known = self.variations_for(change.tree)
        record = functools.partial(self.record, sides, known)
        for names in self._in_turn(known, sides, change):
            own = [Takes(name, self._earlier(known[name], sides), slow=known[name].is_slow) for name in names]
            changes += compare_in_rounds(own, record, self.repeat, accepted)
            takes += own
            if is_harmful(changes, accepted):
                break
        ran = [one for one in takes if not one.candidate[-1].absent]
        return Behaviour(
            distinct(changes),
            [(one.name, known[one.name].about) for one in ran],
            [gap for one in ran for gap in _gaps(one, known[one.name])],
        )

    def _in_turn(
        self, known: Mapping[str, Variation], sides: ClusterSides, change: Change
    ) -> Iterator[list[str]]:
        """What one group has run decides whether the next is needed."""
        assert change.footprint and self.rig.builder
        yield from chosen_for(known, change.footprint, slow=False)
        sources = self.rig.builder.sources
        around = surroundings(sources.checkout, sources.base(change.commit).tree, change)
        for names in chosen_for(known, change.footprint, slow=True):
            sides.count_lines()
            if aimed := [
                one for one in names if is_aimed_at(known[one], change.footprint, sides.footage.lines, around)
            ]:
                yield aimed

    def variations_for(self, tree: str) -> dict[str, Variation]:
        """Those that this target allows, and one for any fields that only this tree has."""
        assert self.rig.builder
        known = dict(variations())
        if fields := unvaried_fields(crd_files(self.rig.builder.sources.checkout, tree)):
            known[OTHER_FIELDS] = variation_for(fields)
        return {name: one for name, one in known.items() if one.live or self.rig.lock.target.is_disposable}

    def record(
        self,
        sides: ClusterSides,
        known: Mapping[str, Variation],
        side: Side,
        others: Mapping[str, Recording | None],
    ) -> dict[str, Recording]:
        """Records the variations in `others`, which must share their values. Each has what the other side gave."""
        lock, found = self.rig.lock, dict[str, Recording | None]()
        audit = AuditLog(AUDIT_LOG) if lock.target.lab else None
        try:
            with sides.started(side, known[next(iter(others))].values) as (smoke, restarted):
                recorder = Recorder(smoke, self._masker, audit, restarted)
                for name, other in others.items():
                    with self.rig.progress.step(f"Recording {name} on {sides.name_of(side)}"):
                        found[name] = recorder.record(name, known[name], other)
        except (Untestable, Unproven) as error:
            if found:
                raise
            return dict.fromkeys(others, not_started(" ".join(str(error).split())))
        return {name: one for name, one in found.items() if one}

    def _earlier(self, variation: Variation, sides: ClusterSides) -> list[Recording]:
        """Which workloads start afresh shows in a recording, and which features it has depends on the candidate."""
        recordings = self._of_control.setdefault((repr(variation), sides.restarted), [])
        recordings[:] = [one for one in recordings if not one.absent]
        return recordings


def crd_files(checkout: Checkout, tree: str) -> list[bytes]:
    paths = checkout.store.git("ls-tree", "-z", "--name-only", tree, f"{CRDS_FOLDER}/").text.split("\0")
    return [checkout.read(tree, path) or b"" for path in paths if path.endswith((".yaml", ".yml"))]


def with_changes(
    trial: Trial, change: Change | None, builder: TrialBuilder, seen: Behaviour | None = None
) -> Trial:
    """The trial with what was `seen` in the cluster, and with what shows in the chart."""
    if not change:
        return trial
    seen, of_chart = seen or Behaviour(), _of_chart(change, builder)
    if not (of_chart or seen.variations):
        return trial
    return with_behaviour(
        trial, replace(seen, changes=[*of_chart, *seen.changes]), meant_changes(change, builder)
    )


def _of_chart(change: Change, builder: TrialBuilder) -> list[BehaviourChange]:
    base = builder.sources.base(change.commit).tree
    return chart_changes(builder.renderer, base, change) if builder.scope.install else []


def meant_changes(change: Change, builder: TrialBuilder) -> frozenset[str]:
    return frozenset((*builder.scope.demands.meant, *(change.patch.accepts if change.patch else ())))


def _gaps(takes: Takes, variation: Variation) -> Iterator[str]:
    for step, why in takes.untried.items():
        yield f"{takes.name}: {step}, and what depends on it. The control could not do that: {why}"
    for crash in takes.lone_crashes:
        runs = len(takes.candidate)
        yield f"{takes.name}: whether the {crash.subject}'s `{crash.path}`, in 1 of {runs} runs, is the patch's doing."
    if variation.untried:
        yield f"{takes.name}: {variation.untried}"

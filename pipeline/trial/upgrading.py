"""Rehearsing an upgrade from a base to a candidate. Its control is the base's upgrade to itself."""

import contextlib
import functools
import json
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipeline.behaviour.compare import change
from pipeline.behaviour.harm import Difference
from pipeline.checks.catalog import CheckEntry
from pipeline.checks.plan import SmokePlan
from pipeline.checks.upgrade import losses
from pipeline.checks.upgrade.loop import CallLoop
from pipeline.checks.upgrade.rehearsal import NAME, Rehearsal
from pipeline.checks.workspace import Workspace
from pipeline.cluster.helm import image_values
from pipeline.cluster.install import Kit
from pipeline.errors import RigError, Unproven, Untestable
from pipeline.evidence import Json
from pipeline.fission.environment import merged
from pipeline.image.builder import smoke_program
from pipeline.paths import resource
from pipeline.source.components import BUNDLE, FETCHER
from pipeline.trial.deploying import Deployer
from pipeline.trial.judging import judge
from pipeline.trial.recording import StageClock
from pipeline.trial.smoking import ClusterSides, Rig
from pipeline.trial.values import Prepared
from pipeline.verdict.changes import Behaviour
from pipeline.verdict.decision import RunRequest
from pipeline.verdict.ledger import Ledger
from pipeline.verdict.rule import USUAL_REPEAT, Terms
from pipeline.verdict.run import CheckRun, spoiled
from pipeline.verdict.wording import Conclusion

_ENTRY = CheckEntry(NAME, "The base is upgraded to it, while calls go on.", losses, role="comparison")
_HOOK_FOLDER, _HOOK_PROGRAM = "preupgradechecks", "pre-upgrade-checks"
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"


@dataclass
class Upgrader:
    """One for each base, whose upgrades to itself serve every candidate."""

    rig: Rig
    old: Prepared
    repeat: int
    rolls_back: bool = False
    _ledger: Ledger = field(default_factory=Ledger)
    _untried: list[str] = field(default_factory=list)

    def judge(self, new: Prepared) -> Conclusion:
        def perform(request: RunRequest) -> Iterator[tuple[str, CheckRun]]:
            ours = request.side == "candidate"
            if request.aim:
                what = "it again" if ours else f"{self.old.subject.name} to itself"
                self.rig.progress.note(f"Upgrading {what}, to compare ({request.aim.step}).")
            yield (
                NAME,
                self._rehearse(new if ours else self.old, rolls_back=self.rolls_back and not request.aim),
            )

        self._ledger.clear_candidate()
        self._untried.clear()
        for repeat in (self.repeat, max(self.repeat, USUAL_REPEAT)):
            terms = Terms(has_control=True, repeat=repeat)
            found = judge(SmokePlan((_ENTRY,)), [_ENTRY], self._ledger, perform, terms, starts=False)
            # A race makes a quarter of v1.22.0's upgrades lose five times as much, so fewer runs prove no downtime.
            if [one.symptom for one in found.checks] != [losses.SYMPTOM]:
                break
        # Only the first run has tried a rollback.
        first, shown = self._ledger.history(NAME).runs("candidate")[0].saw.upgrade, found.runs[0]
        if first and (seen := shown.saw.upgrade):
            seen = replace(seen, rolls_back=first.rolls_back, rollback_trouble=first.rollback_trouble)
            found = replace(found, runs=(replace(shown, saw=replace(shown.saw, upgrade=seen)),))
        return replace(found, untried=(*found.untried, *dict.fromkeys(self._untried)))

    def with_upgrade(self, new: Prepared, earlier: Behaviour) -> Behaviour:
        """For a gate, each step that the upgrade breaks is harm like any other, which its author can accept."""
        found = self.judge(new)
        # The base could not be set up, which is none of the candidate's doing.
        if why := self._ledger.history(NAME).runs("candidate")[0].spoiled:
            return replace(earlier, untried=(*earlier.untried, f"{NAME}: {why}"))
        if found.verdict == "error":
            raise RigError(found.reason)
        run, theirs = found.runs[0], {key.step for key in self._ledger.history(NAME).broken("control")}
        broke = [one for one in run.broke if one.step not in theirs] or run.broke[:1]
        harms = [
            change("object", NAME, one.step, Difference((), "holds", one.reason), "broken") for one in broke
        ]
        excused = [
            f"{NAME}: it fails from the base to itself too. {one.reason}"
            for one in found.checks
            if not one.counts
        ]
        return Behaviour(
            [*(harms if found.verdict == "fail" else ()), *earlier.changes],
            [*earlier.variations, (NAME, f"{_ENTRY.about} {run.summary}")],
            [*earlier.untried, *found.untried, *excused],
            run.saw.upgrade,
        )

    def _rehearse(self, new: Prepared, *, rolls_back: bool) -> CheckRun:
        rig, lock = self.rig, self.rig.lock
        assert rig.builder and self.old.change and self.old.artifacts and new.artifacts
        rig.deployed = None
        lock.sweep()
        with contextlib.ExitStack() as stack:
            loop = CallLoop(lock, rig.images.image(smoke_program("caller"), {}), stack)
            storage = self._storage(loop)
            before = self._kit(self.old, self.old.artifacts.images, merged(storage, _hook(None)), stack)
            # A real upgrade changes every image's name, and so restarts every workload.
            images = {name: image.replace("@", ":next@") for name, image in new.artifacts.images.items()}
            after = self._kit(new, images, merged(storage, _hook(self._hook_image(new))), stack)
            try:
                with rig.progress.step(f"Installing {self.old.subject.name}"):
                    Deployer(lock, rig.builder, rig.progress).install_for_now(before, self.old)
            except (Untestable, Unproven) as error:
                return spoiled(f"The old version does not install. {error}")
            sides = stack.enter_context(
                contextlib.closing(ClusterSides(rig, self.old, rig.plan, StageClock()))
            )
            smoke = stack.enter_context(sides.as_it_runs())
            workspace = Workspace(smoke, {}, pool_size=1)
            rehearsal = Rehearsal(workspace, loop, stack)

            def upgrade() -> None:
                with rig.progress.step(f"Upgrading to {new.subject.name}"):
                    lock.upgrade(after)

            return rehearsal.run(upgrade, functools.partial(lock.upgrade, None) if rolls_back else None)

    def _kit(
        self, side: Prepared, images: Mapping[str, str], values: Json, stack: contextlib.ExitStack
    ) -> Kit:
        """`values` come last, as the user's may name storage or an image that is not here."""
        assert side.change
        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "values.json")
        file.write_text(json.dumps(values), encoding="utf-8")
        files = (resource("manifests/upgrade/values.yaml"), *self.rig.lock.target.values, file)
        return Kit(stack.enter_context(side.change.folder()), files, images[BUNDLE], images[FETCHER])

    def _storage(self, loop: CallLoop) -> Json:
        lock = self.rig.lock
        if lock.target.lab:
            return {"persistence": {"storageClass": loop.lend_volume(), "existingClaim": ""}}
        classes = lock.kube.json("GET", "/apis/storage.k8s.io/v1/storageclasses")["items"] or ()
        has_default = any(
            one["metadata"].get("annotations", {}).get(_DEFAULT_CLASS) == "true" for one in classes
        )
        named = self.rig.builder and self.rig.builder.renderer.overrides().get("persistence", {}).get(
            "enabled"
        )
        return {} if has_default or named else {"persistence": {"enabled": False}}

    def _hook_image(self, side: Prepared) -> str | None:
        assert self.rig.builder and side.change
        builder, tree = self.rig.builder, side.change.tree
        if not builder.sources.checkout.entry(tree, f"cmd/{_HOOK_FOLDER}"):
            return None
        try:
            title = f"{side.subject.name}'s upgrade hook"
            program = builder.sources.program(_HOOK_FOLDER, title, tree, builder.target.base_image)
            return builder.images.image(replace(program, name=_HOOK_PROGRAM), {})
        except (Untestable, RigError) as error:
            self._untried.append(f"{NAME}: the chart's hook, whose image could not be built. {error}")
            return None


def _hook(image: str | None) -> Json:
    given = {"repository": "", **image_values("", image)} if image else {}
    return {"preUpgradeChecks": {"enabled": bool(image), **given}}

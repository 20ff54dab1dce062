"""What `bisect` and `nightly` ask of every commit, and the key that their state is saved under."""

import contextlib
import gzip
import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.bisect.state import QuestionKey
from pipeline.checks.catalog import built_in
from pipeline.checks.plan import SmokePlan
from pipeline.checks.scenario.format import Scenario
from pipeline.image.cache import key_of
from pipeline.patch.patches import Patch
from pipeline.paths import user_path
from pipeline.report.wording import duration, percent
from pipeline.settings.target import Target
from pipeline.source.remote import is_url, without_credentials

_MOST_SCRIPT_BYTES = 2**20

# The settings that can change a verdict. One counts only when it is not its default, so adding one
# loses no saved state. Settings that repair the rig are left out, so that a search goes on after a repair.
_TARGET_KEYS = (
    "name lab kubeconfig context ssh ssh_args ssh_docker fission_namespace router executor namespace "
    "fresh_namespace namespace_labels namespace_annotations prepare cleanup base_image runtime_image "
    "runtime_code runtime_pull_secret values functions disposable roll debug environment_spec upstream_tests"
)
_CALLS_KEYS = "url method body token_env token_file token_key ca_file insecure expect_status expect_body"

# `all` stands for these names in a key, whatever it runs today. They must never change.
_ALL_IN_KEY = ("burst", "go-test", "recovery", "release", "reuse", "update")
# Saved keys hold these texts for the built-in scenarios of these names. The file must never change or grow.
# It is compressed because the texts have their large bodies written out, 9 MB in all.
_SCENARIOS_IN_KEY = Path(__file__).with_name("scenarios_in_key.json.gz")

_NOT_IN_VERSION_1 = {
    "disposable",
    "roll",
    "debug",
    "upstream_tests",
    "environment_spec",
    "expect_status",
    "expect_body",
    "prepares_default",
}
# Version 1 of the key held this text. It must never change.
_VERSION_1 = (
    "Target(name={t.name!r}, lab={t.lab!r}, kubeconfig={t.kubeconfig!r}, context={t.context!r}, ssh={t.ssh!r}, "
    "ssh_args={t.ssh_args!r}, ssh_docker={t.ssh_docker!r}, fission_namespace={t.fission_namespace!r}, "
    "router={t.router!r}, executor={t.executor!r}, namespace={t.namespace!r}, "
    "fresh_namespace={t.fresh_namespace!r}, namespace_labels={t.namespace_labels!r}, "
    "namespace_annotations={t.namespace_annotations!r}, prepare={t.prepare!r}, cleanup={t.cleanup!r}, "
    "repository=None, pull_repository=None, release_repository=None, base_image={t.base_image!r}, "
    "runtime_image={t.runtime_image!r}, runtime_code={t.runtime_code!r}, "
    "runtime_pull_secret={t.runtime_pull_secret!r}, docker_host=None, values={t.values!r}, "
    "functions={t.functions!r}, calls=Calls(url={c.url!r}, method={c.method!r}, body={c.body!r}, "
    "token_env={c.token_env!r}, token_file={c.token_file!r}, token_key={c.token_key!r}, ca_file={c.ca_file!r}, "
    "insecure={c.insecure!r}), timeouts=Timeouts(build=1800, push=600, roll=180, pod=90, "
    "call={t.timeouts.call!r}, command=900))"
)


@dataclass(frozen=True)
class Question:
    src: str
    target: Target
    smoke: SmokePlan
    base_patches: tuple[Patch, ...]
    confidence: float
    budget: float
    change: tuple[str, str, str] | None = None
    """In place of the checks: the id of a change in behaviour, the commit to compare with, and one that has it."""

    @property
    def key(self) -> QuestionKey:
        target, smoke = self.target, self.smoke
        source = without_credentials(self.src) if is_url(self.src) else str(user_path(self.src).resolve())
        rest = (
            # Not their values, which may be tokens that change every night.
            sorted(target.calls.headers),
            [_check_names(smoke), smoke.invokes, smoke.command],
            [patch.sha256 for patch in self.base_patches],
            [
                file.read_bytes().hex()
                for file in (*target.values, *filter(None, [target.runtime_code, target.environment_spec]))
            ],
            [_script(command) for command in (smoke.command, target.prepare)],
        )
        texts = [
            *_scenario_texts(smoke),
            *(self.change or ())[:2],
            *([smoke.specs.digest] if smoke.specs else []),
        ]
        own, calls = _not_default(target, _TARGET_KEYS), _not_default(target.calls, _CALLS_KEYS)
        # Without it, `prepare` gets a new namespace.
        if target.prepare and target.insists_on_default:
            own["prepares_default"] = True
        settings = texts, own, calls, _not_default(target.timeouts, "call")
        if texts or _NOT_IN_VERSION_1 & {*own, *calls}:
            return (key_of(2, source, settings, *rest),)
        return key_of(2, source, settings, *rest), key_of(
            source, _VERSION_1.format(t=target, c=target.calls), *rest
        )

    @property
    def described(self) -> str:
        if self.change:
            return (
                f"run the variation that shows change {self.change[0]}, and compare with {self.change[1][:9]}"
            )
        return self.smoke.described(self.target)

    def steps(self) -> list[str]:
        carried = "".join(f" + {patch.name}" for patch in self.base_patches)
        chart = ", with its own chart, CRDs and fetcher" if self.target.is_disposable else ""
        return [
            f"build each commit that is tried{carried}, and roll it on {self.target.name}{chart}",
            f"in each smoke, {self.described}",
            f"end a search when it is {percent(self.confidence)} sure, or after {duration(self.budget)}",
            "restore the images",
        ]


def _check_names(smoke: SmokePlan) -> list[str]:
    """What `all` adds is left out, so that a new check loses no saved state."""
    named = [name for name in smoke.checks if name not in smoke.extras or name == "upstream"]
    return list(dict.fromkeys([*_ALL_IN_KEY, *named])) if smoke.everything else named


def _scenario_texts(smoke: SmokePlan) -> list[str]:
    """A user's scenario counts by its text. A built-in counts by its name, so that a release can edit it."""
    frozen = json.loads(gzip.decompress(_SCENARIOS_IN_KEY.read_bytes()))
    known, texts = built_in(), []
    for entry in smoke.entries:
        if entry.name in smoke.extras:
            continue
        if entry.name in known:
            if entry.name in frozen:
                texts.append(frozen[entry.name])
        elif isinstance(entry.body, Scenario):
            texts.append(entry.body.fingerprint)
    return texts


def _not_default(settings: object, keys: str) -> dict[str, object]:
    defaults = type(settings)()
    return {key: value for key in keys.split() if (value := getattr(settings, key)) != getattr(defaults, key)}


def _script(command: Sequence[str]) -> str | None:
    """The text of `./check.sh` or of `sh check.sh`: editing it changes the question."""
    texts = (script_text(shutil.which(word) or word) for word in command[:2])
    return next((text for text in texts if text is not None), None)


def script_text(path: str) -> str | None:
    """In hex. None unless it names a small file of text."""
    with contextlib.suppress(OSError):
        if (file := Path(path)).is_file() and file.stat().st_size < _MOST_SCRIPT_BYTES:
            data = file.read_bytes()
            return None if b"\0" in data else data.hex()
    return None

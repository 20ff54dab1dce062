"""What `bisect` and `nightly` ask of every commit, from their flags."""

import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.cli.call import Call
from pipeline.cli.command import spelled
from pipeline.cli.flags import BASE_PATCH, CLUSTER, IMAGES, SMOKE, SRC, VALUES
from pipeline.cli.plan import require_repository, settings_of, smoke_plan
from pipeline.errors import UsageError
from pipeline.image.cache import key_of
from pipeline.paths import program_name, user_path
from pipeline.settings.load import Settings
from pipeline.smoke.plan import SmokePlan
from pipeline.source.patches import Patch, read_patches
from pipeline.source.remote import is_url, without_credentials
from pipeline.target import Timeouts

_UNITS = {"s": 1, "m": 60, "h": 3600}
_MOST_SCRIPT_BYTES = 2**20


@dataclass(frozen=True)
class Question:
    settings: Settings
    smoke: SmokePlan
    base_patches: tuple[Patch, ...]
    confidence: float
    budget: float

    def key(self) -> str:
        """Leaves out what one changes to mend the rig, so that a search goes on after that."""
        target, src = self.settings.target, self.settings.src
        asked = replace(
            target,
            repository=None,
            pull_repository=None,
            release_repository=None,
            docker_host=None,
            timeouts=Timeouts(call=target.timeouts.call),
        )
        files = (*target.values, *filter(None, [target.runtime_code]))
        return key_of(
            without_credentials(src) if is_url(src) else str(user_path(src).resolve()),
            repr(asked),
            # Not their values, which may be tokens that change every night.
            sorted(target.calls.headers),
            [self.smoke.checks, self.smoke.invokes, self.smoke.command],
            [patch.sha256 for patch in self.base_patches],
            [file.read_bytes().hex() for file in files],
            [_script(command) for command in (self.smoke.command, target.prepare)],
        )


def question_of(call: Call) -> Question:
    settings = settings_of(call)
    smoke = smoke_plan(call, settings.target, stop_early=True)
    require_repository(settings.target)
    confidence, budget = call.number("confidence", 0.95, 0.5, 0.999), _seconds(call.text("budget") or "6h")
    return Question(settings, smoke, read_patches(call.texts("base_patch")), confidence, budget)


def _seconds(budget: str) -> float:
    found = re.fullmatch(r"(\d{1,7}(?:\.\d{1,3})?) ?([smh]?)", budget.strip().lower(), re.ASCII)
    if not found or not float(found[1]):
        raise UsageError(f"--budget takes a time above zero, such as 90s, 45m or 2h, not {budget!r}.")
    return float(found[1]) * _UNITS[found[2] or "s"]


def _script(command: Sequence[str]) -> str | None:
    """The text of `./check.sh` or of `sh check.sh`: editing it changes the question."""
    for word in command[:2]:
        try:
            file = Path(shutil.which(word) or word)
            small = file.is_file() and file.stat().st_size < _MOST_SCRIPT_BYTES
            if small and b"\0" not in (data := file.read_bytes()):
                return data.hex()
        except OSError:
            continue
    return None


def validate_command(call: Call) -> tuple[str, ...]:
    """With this call's own flags. It is saved in the result, so what may be a secret is left as `...`."""
    words = [program_name(), "validate"]
    for flag in (SRC, BASE_PATCH, *CLUSTER, *IMAGES, VALUES, *SMOKE):
        if flag.kind == "switch":
            words += [spelled(flag.name)] * call.switch(flag.name)
            continue
        values = call.texts(flag.name) if flag.kind == "list" else filter(None, [call.text(flag.name)])
        for value in values:
            words += [spelled(flag.name), _public(flag.name, value)]
    return tuple(words)


def _public(flag: str, value: str) -> str:
    if flag in ("header", "body"):
        return "..."
    if flag in ("check_command", "prepare", "cleanup"):
        program, *arguments = shlex.split(value) or [""]
        return f"{program} ..." if arguments else value
    return without_credentials(value) if "://" in value else value

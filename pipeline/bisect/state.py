"""What bisect and nightly keep between runs, under the results folder."""

import contextlib
import dataclasses
import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import filelock
import pydantic

from pipeline import text
from pipeline.errors import RigError, UsageError
from pipeline.image.cache import key_of
from pipeline.model import Trial
from pipeline.paths import make_results_folder, write_atomically

T = TypeVar("T")
# A hash of every setting that can change a verdict: in today's form, then as earlier releases made it.
QuestionKey = tuple[str, ...]

_VERSION = 1
_FOLDER = "state"
_ABANDONED_SECONDS = 30 * 86400


@dataclass(frozen=True)
class StateFile(Generic[T]):
    """`kind` is a dataclass whose defaults are the empty state. `remedy` is what to do about a bad file."""

    path: Path
    kind: type[T]
    remedy: str

    @contextlib.contextmanager
    def locked(self, busy: str) -> Iterator[None]:
        """The kernel drops the lock when its holder dies, so a kill leaves none."""
        try:
            make_results_folder(self.path.parents[1])
            self.path.parent.mkdir(exist_ok=True)
            held = filelock.FileLock(self.path.with_suffix(".lock")).acquire(timeout=0)
        except filelock.Timeout:
            raise RigError(busy) from None
        except OSError as error:
            raise UsageError(
                f"Cannot keep state in {self.path.parent}: {error.strerror}. Check --results."
            ) from error
        with held:
            yield

    def load(self) -> T:
        try:
            document = json.loads(text.decode(self.path.read_bytes()))
            if document["version"] > _VERSION:
                raise UsageError(f"{self.path} is from a newer fission-pipeline. Upgrade, or {self.remedy}.")
            return pydantic.TypeAdapter(self.kind).validate_python(document["state"])
        except FileNotFoundError:
            return self.kind()
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise UsageError(f"{self.path} is damaged. Restore it, or {self.remedy}.") from error

    def save(self, state: Any) -> None:
        document = {"version": _VERSION, "state": dataclasses.asdict(state)}
        write_atomically(self.path, json.dumps(document, ensure_ascii=False))

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)


def state_file(results: Path, task: str, question: QuestionKey, *about: str) -> Path:
    """A file that an earlier release named goes on being used, under its old name."""
    paths = [results / _FOLDER / f"{task}-{key_of(key, *about)[:16]}.json" for key in question]
    return next((path for path in paths if os.path.lexists(path)), paths[0])


def forget_abandoned_searches(results: Path) -> None:
    for path in (results / _FOLDER).glob("bisect-*"):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                path.unlink()


@dataclass(frozen=True)
class SavedSearch:
    run: str = ""
    """The run whose folder holds the trials' logs."""
    trials: tuple[Trial, ...] = ()

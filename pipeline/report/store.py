"""One folder per run: its result.json, logs and patches."""

import dataclasses
import itertools
import os
import re
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pipeline import text
from pipeline.errors import RigError, UsageError
from pipeline.masking import Secrets
from pipeline.model import Kind, Result, Trial
from pipeline.paths import make_results_folder, write_atomically
from pipeline.report import codec
from pipeline.report.attachments import attached

RESULT_FILE = "result.json"
PAGE_FILE = "report.html"
EXAMPLES = "examples"
MAX_RESULT_MB = 200

_MASKED_PATCH = b"Secrets are masked in this copy, so applying it does not give the code that was tried.\n\n"
_RUN_ID = re.compile(r"\d{8}-\d{6}-\d{3}-")


class ResultFolder:
    """A run that is being written. Nothing is saved in it before the `secrets` are masked."""

    def __init__(self, folder: Path, started: datetime, secrets: Secrets | None = None) -> None:
        self.folder, self.secrets = folder, secrets or Secrets()
        self.id = folder.name
        self._started = started.isoformat(timespec="seconds")
        self._clock = time.monotonic()
        self._encoder = codec.Encoder()
        self._lock = threading.Lock()

    @classmethod
    def create(cls, results: Path, kind: Kind, secrets: Secrets | None = None) -> "ResultFolder":
        """The id is the time in UTC, to the millisecond, and the kind."""
        now = datetime.now(UTC)
        try:
            make_results_folder(results)
            for taken in range(10_000):
                at = now + timedelta(milliseconds=taken)
                folder = results / f"{at:%Y%m%d-%H%M%S}-{at.microsecond // 1000:03}-{kind}"
                try:
                    folder.mkdir()
                except FileExistsError:
                    continue
                return cls(folder, now, secrets)
            cause = "every name is taken"
        except FileExistsError:
            cause = "it is not a folder"
        except OSError as error:
            cause = error.strerror or str(error)
        raise UsageError(f"Cannot save results in {results}: {cause}. Pass another folder as --results.")

    def save(self, result: Result) -> Result:
        """Rewrite result.json, and return the result as saved."""
        seconds = round(time.monotonic() - self._clock, 3)
        result = dataclasses.replace(result, id=self.id, started=self._started, seconds=seconds)
        result = self.secrets.mask_within(result)
        with self._lock:
            encoded = self._encoder.encode(result)
            try:
                write_atomically(self.folder / RESULT_FILE, encoded)
            except OSError as error:
                raise self._unwritable(error) from error
        return result

    def keep(self, folder: str, name: str, content: str | bytes) -> str:
        """Save a log or patch, never over another, and return its path from the run's folder."""
        given = content.encode("utf-8", "replace") if isinstance(content, str) else content
        if (data := self.secrets.mask_bytes(given)) != given and name.endswith(".patch"):
            data = _MASKED_PATCH + data
        place = _safe(folder)
        if place.lower() in (RESULT_FILE, PAGE_FILE):
            place += "_"
        wanted = Path(place, _safe(name))
        others = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
        with self._lock:
            try:
                (self.folder / place).mkdir(exist_ok=True)
                free = next(p for p in itertools.chain([wanted], others) if not (self.folder / p).exists())
                (self.folder / free).write_bytes(data)
            except OSError as error:
                raise self._unwritable(error) from error
        return free.as_posix()

    def copy(self, other: Path, relative: str | None) -> str | None:
        """Keep a file that the run in `other` saved. None if it is not there."""
        file = attached(other, relative) if relative else None
        return self.keep(file.parent.name, file.name, file.read_bytes()) if file else None

    def with_logs(self, trial: Trial, other: Path) -> Trial:
        """A trial of the run in `other`, with a copy here of each log that is still there."""
        logs = {name: self.copy(other, relative) for name, relative in trial.logs.items()}
        return dataclasses.replace(trial, logs={name: file for name, file in logs.items() if file})

    def _unwritable(self, error: OSError) -> RigError:
        return RigError(
            f"Cannot write to {self.folder}: {error.strerror or error}. "
            "Make room there, or pass another folder as --results."
        )


def _safe(name: str) -> str:
    """The end of a long name is kept, as that is where a path's file name and extension are."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", name)[-80:].strip(".-") or "unnamed"


@dataclass(frozen=True)
class Saved:
    """A run on disk, with its result or the reason that it cannot be read."""

    id: str
    result: Result | None
    problem: str | None = None


def load(path: Path) -> Result:
    """`path` is a run's folder, or its result file."""
    file = path
    try:
        if path.is_dir():
            file = path / RESULT_FILE
        if not file.is_file():
            raise UsageError(f"There is no file {file}. `report --list` shows the saved runs.")
        if file.stat().st_size > MAX_RESULT_MB * 2**20:
            raise UsageError(f"{file} is over {MAX_RESULT_MB} MB, the limit for a result. Name another run.")
        return codec.decode(text.decode(file.read_bytes()))
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror or error}.") from error
    except codec.NewerResult as error:
        raise UsageError(
            f"{file} is in a newer result format ({error}; this release reads version {codec.VERSION}). "
            "Upgrade fission-pipeline."
        ) from error
    except codec.InvalidResult as error:
        raise UsageError(f"{file} is damaged: {error}. Repeat that run, or name another.") from error


def list_runs(results: Path) -> tuple[Saved, ...]:
    """Oldest first, without the examples."""
    return tuple(_saved(folder) for folder in _run_folders(results))


def find(results: Path, name: str | None) -> Path:
    """The result file that `name` means: an id, an example, a path, or the one id that starts so."""
    if name is None or name == "latest":
        if folders := _run_folders(results):
            return folders[-1] / RESULT_FILE
        raise UsageError(f"There is no run in {results} yet. Run validate, or name one with --run.")
    if not name.strip():
        raise UsageError("A run's name cannot be empty. `report --list` shows the saved runs.")
    for path in (results / name, Path(name), results / EXAMPLES / name):
        for file in (path / RESULT_FILE, path):
            if os.path.isfile(file):  # noqa: PTH113  Path.is_file raises for a name that is too long.
                return file
    matches = [folder for folder in _run_folders(results) if folder.name.startswith(name)]
    if len(matches) > 1:
        raise UsageError(f"{len(matches)} runs start with {name!r}. Give more of the id.")
    if not matches:
        raise UsageError(f"There is no run {name!r} in {results}. `report --list` shows the saved runs.")
    return matches[0] / RESULT_FILE


def _saved(folder: Path) -> Saved:
    try:
        return Saved(folder.name, load(folder))
    except UsageError as error:
        return Saved(folder.name, None, str(error))


def _run_folders(results: Path) -> list[Path]:
    try:
        folders = [folder for folder in results.iterdir() if os.path.isfile(folder / RESULT_FILE)]  # noqa: PTH113
    except FileNotFoundError:
        return []
    except OSError as error:
        raise UsageError(f"Cannot list the runs in {results}: {error.strerror}. Check --results.") from error
    # A folder that somebody renamed is still a run, but its name no longer says when it ran.
    return sorted(folders, key=lambda folder: (bool(_RUN_ID.match(folder.name)), folder.name))

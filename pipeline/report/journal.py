"""A run's result, saved after every change so that a run cut short still leaves a valid one."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pipeline.errors import PipelineError, RigError
from pipeline.model import PatchRecord, Result, Trial
from pipeline.patch.patches import Patch
from pipeline.paths import write_atomically
from pipeline.progress import Progress
from pipeline.report.render import render
from pipeline.report.store import PAGE_FILE, ResultFolder


@dataclass
class Journal:
    run: ResultFolder
    result: Result

    def update(self, **changes: Any) -> None:
        # First, so that a full disk still leaves something to print.
        self.result = replace(self.result, **changes)
        try:
            self.result = self.run.save(self.result)
        except RigError:
            self.result = self.run.secrets.mask_within(self.result)
            raise

    def note(self, *notes: str) -> None:
        self.update(notes=(*self.result.notes, *notes))

    def add_trial(self, trial: Trial) -> None:
        self.update(trials=(*self.result.trials, trial))

    def add_versions(self, versions: Mapping[str, str], **more: str) -> None:
        self.update(versions={**self.result.versions, **versions, **more})


@contextlib.contextmanager
def open_journal(journal: Journal, progress: Progress) -> Iterator[Journal]:
    """The result says how the run ended, and gets its page, however that was."""
    ending: dict[str, str] = {"status": "finished"}
    try:
        yield journal
    except KeyboardInterrupt:
        ending = {"status": "interrupted"}
        raise
    except Exception as error:
        ending = {
            "status": "aborted",
            "problem": str(error) if isinstance(error, PipelineError) else repr(error),
        }
        raise
    finally:
        try:
            journal.update(**ending)
        except RigError:
            if ending["status"] == "finished":
                raise
        finally:
            write_page(journal, progress)


def write_page(journal: Journal, progress: Progress) -> None:
    page = journal.run.folder / PAGE_FILE
    try:
        write_atomically(page, render(journal.result, "html", journal.run.folder))
    except Exception as error:  # Nothing about a page may change the verdicts or the exit code.
        progress.warn(f"Could not write {page}: {getattr(error, 'strerror', None) or repr(error)}.")


def record_patch(run: ResultFolder, folder: str, patch: Patch) -> PatchRecord:
    return PatchRecord(patch.name, patch.sha256, run.keep(folder, "change.patch", patch.text), patch.repairs)

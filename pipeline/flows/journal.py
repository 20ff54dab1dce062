"""A run's result, saved after every change so that a run cut short still leaves a valid one."""

from dataclasses import dataclass, replace
from typing import Any

from pipeline.model import Result
from pipeline.report.store import Run


@dataclass
class Journal:
    run: Run
    result: Result

    def update(self, **changes: Any) -> None:
        # First, so that a full disk still leaves something to print.
        self.result = replace(self.result, **changes)
        self.result = self.run.save(self.result)

    def note(self, *notes: str) -> None:
        self.update(notes=(*self.result.notes, *notes))

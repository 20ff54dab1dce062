"""How library code tells the user what it is doing, without printing."""

import functools
from contextlib import AbstractContextManager, nullcontext

from pipeline.errors import UsageError
from pipeline.masking import Secrets


class Progress:
    """Says nothing; the command line passes a subclass that prints. Safe to call from any thread."""

    interactive = False
    """Whether someone is there to answer `confirm`."""

    @functools.cached_property
    def secrets(self) -> Secrets:
        """What the run knows to be secret. Whatever prints or saves text masks them first."""
        return Secrets()

    def note(self, text: str) -> None:
        """One line of the run's story."""

    def warn(self, text: str) -> None:
        """Something that the user should know before trusting the result."""

    def detail(self, title: str, text: str) -> None:
        """A tool's own output, after a failure."""

    def step(self, title: str) -> AbstractContextManager[None]:
        """Work that takes a while, timed."""
        return nullcontext()

    def confirm(self, plan: str) -> None:
        """Returns if the user agrees to `plan`, and raises UsageError otherwise."""
        raise UsageError(f"This needs your consent. Pass yes=True.\n{plan}")

"""How library code tells the user what it is doing, without printing."""

from contextlib import AbstractContextManager, nullcontext


class Progress:
    """Says nothing; the command line passes a subclass that prints. Safe to call from any thread."""

    def note(self, text: str) -> None:
        """One line of the run's story."""

    def warn(self, text: str) -> None:
        """Something that the user should know before trusting the result."""

    def detail(self, title: str, text: str) -> None:
        """A tool's own output, after a failure."""

    def step(self, title: str) -> AbstractContextManager[None]:
        """Work that takes a while, timed."""
        return nullcontext()

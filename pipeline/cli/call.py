"""One use of a command: its flags, checked, and the terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.cli.command import spelled
from pipeline.cli.terminal import Terminal
from pipeline.errors import UsageError
from pipeline.paths import user_path


@dataclass(frozen=True)
class Call:
    options: Mapping[str, Any]
    dry: bool
    terminal: Terminal

    def text(self, name: str) -> str | None:
        value = self.options.get(name)
        return None if value is None else str(value)

    def required(self, name: str) -> str:
        if not (value := self.text(name)):
            raise UsageError(f"{spelled(name)} is required.")
        return value

    def path(self, name: str) -> Path | None:
        value = self.text(name)
        return user_path(value) if value else None

    def texts(self, name: str) -> tuple[str, ...]:
        return tuple(self.options.get(name) or ())

    def switch(self, name: str) -> bool:
        return bool(self.options.get(name))

    def choice(self, name: str, choices: Sequence[str]) -> str:
        """The first choice is the default."""
        value = self.text(name) or choices[0]
        if value not in choices:
            raise UsageError(f"{spelled(name)} takes one of {', '.join(choices)}, not {value!r}.")
        return value

    def integer(self, name: str, default: int, least: int, most: int) -> int:
        value = self.text(name)
        if value is None:
            return default
        if not (value.isascii() and value.isdecimal() and len(value) < 12 and least <= int(value) <= most):
            raise UsageError(f"{spelled(name)} takes a whole number from {least} to {most}, not {value!r}.")
        return int(value)

    def number(self, name: str, default: float, least: float, most: float) -> float:
        value = self.text(name)
        try:
            number = default if value is None else float(value)
        except ValueError:
            number = float("nan")
        if not least <= number <= most:
            raise UsageError(f"{spelled(name)} takes a number from {least:g} to {most:g}, not {value!r}.")
        return number

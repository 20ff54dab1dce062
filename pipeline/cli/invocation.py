"""One use of a command: its flags, and how they become a call of the Driver."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from pipeline.cli.terminal import Terminal
from pipeline.errors import UsageError, spelled

# The Driver's arguments whose names differ from their flags.
_ARGUMENTS = {
    "patch": "patches",
    "commit": "commits",
    "base_patch": "base_patches",
    "check": "checks",
    "dir": "folder",
    "from": "old",
    "to": "new",
    "as": "name",
}


@dataclass(frozen=True)
class Invocation:
    options: Mapping[str, Any]
    """The flags that were given."""
    dry: bool
    terminal: Terminal

    def choice(self, name: str, choices: Sequence[str]) -> str:
        """The first choice is the default."""
        value: str = self.options.get(name) or choices[0]
        if value not in choices:
            raise UsageError(f"{spelled(name)} takes one of {', '.join(choices)}, not {value!r}.")
        return value

    def split(self, method: Callable[..., object]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The Driver's options, and the arguments of its `method`."""
        given = {
            _ARGUMENTS.get(name, name): value for name, value in self.options.items() if name != "format"
        }
        for name in ("control", "lines", "compare"):
            if given.pop(f"no_{name}", False) and given.setdefault(name, False):
                raise UsageError(
                    f"{spelled(name)} and {spelled(f'no_{name}')} contradict each other. Drop one."
                )
        _self, *parameters = inspect.signature(method).parameters.values()
        names = list[str]()
        for parameter in parameters:
            if parameter.kind == parameter.VAR_KEYWORD:
                names += get_args(parameter.annotation)[0].__annotations__
            elif parameter.default is parameter.empty and parameter.name not in given:
                flag = next(
                    (flag for flag, name in _ARGUMENTS.items() if name == parameter.name), parameter.name
                )
                raise UsageError(f"{spelled(flag)} is required.")
            else:
                names.append(parameter.name)
        arguments = {name: given.pop(name) for name in names if name in given}
        return {**given, "progress": self.terminal, "dry": self.dry}, arguments

"""Results to stdout, progress to stderr."""

import contextlib
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from typing import TextIO

from rich.console import Console
from rich.status import Status
from rich.text import Text

from pipeline.errors import UsageError
from pipeline.progress import Progress
from pipeline.text import printable

# What stands for `#` and `:` in each format, where it has a way to spell them.
_SPELLED = {"json": ("\\u0023", "\\u003a"), "junit": ("&#35;", "&#58;"), "html": ("&#35;", "&#58;")}


class Terminal(Progress):
    """A spinner on a terminal, plain lines elsewhere."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._live = sys.stderr.isatty() and self._console.is_terminal
        self.interactive = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
        self._lock = threading.RLock()
        self._steps: list[str] = []
        self._spinner: Status | None = None
        self.unwritten: OSError | None = None
        """Why a result was lost. A reader that has stopped reading, such as `head`, loses nothing."""

    def result(self, text: str) -> None:
        self.document(self.secrets.mask(text))

    def document(self, text: str) -> None:
        """Already safe to show. Its parts were masked before a format could escape or wrap them."""
        error = _write(sys.stdout, text if text.endswith("\n") else text + "\n")
        if error and not isinstance(error, BrokenPipeError):
            self.unwritten = error

    def note(self, text: str) -> None:
        self._say(text, "")

    def warn(self, text: str) -> None:
        self._say(f"Warning: {text}", "yellow")

    def error(self, text: str, detail: str = "") -> None:
        self.detail("Output", detail)
        self._say(f"Error: {text}", "bold red")

    def detail(self, title: str, text: str) -> None:
        if not text.strip():
            return
        with self._lock:
            if on_actions():
                _write(sys.stderr, f"::group::{' '.join(printable(self.secrets.mask(title)).split())}\n")
            self._say("\n".join(f"  | {line}" for line in text.strip("\n").splitlines()[-40:]), "dim")
            if on_actions():
                _write(sys.stderr, "::endgroup::\n")

    @contextlib.contextmanager
    def step(self, title: str) -> Iterator[None]:
        started = time.monotonic()
        if not self._live:
            self.note(f"{title} ...")
        with self._lock:
            self._steps.append(title)
            self._spin()
        try:
            yield
        finally:
            with self._lock:
                self._steps.remove(title)
                self._spin()
        self._say(f"{title}: {time.monotonic() - started:.1f} s", "dim")

    def confirm(self, plan: str) -> None:
        """Show the plan, and go on only after a yes."""
        self.note(plan)
        if not self.interactive:
            raise UsageError("This needs your consent, and there is no terminal to ask on. Pass --yes.")
        _write(sys.stderr, "Go ahead? [y/N] ")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise UsageError("Declined; nothing was changed.")

    def _say(self, text: str, style: str) -> None:
        text = defused(printable(self.secrets.mask(text)))
        with self._lock:
            if self._live:
                with contextlib.suppress(OSError):
                    self._console.print(Text(text, style=style))
            else:
                _write(sys.stderr, text + "\n")

    def _spin(self) -> None:
        if not self._live:
            return
        with contextlib.suppress(OSError):
            if self._steps:
                self._spinner = self._spinner or self._console.status("")
                self._spinner.update(Text(printable(self.secrets.mask("  |  ".join(self._steps)))))
                self._spinner.start()
            elif self._spinner:
                self._spinner.stop()
                self._spinner = None


def on_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def defused(text: str, form: str = "table") -> str:
    """The runner of GitHub Actions obeys a line that starts with :: or holds ##[, and users' text is in ours."""
    if not on_actions():
        return text
    hash_mark, colon = _SPELLED.get(form, ("# ", "| :"))
    text = re.sub(r"(?m)^([^\S\n]*):(?=:)", lambda found: found[1] + colon, text)
    return text.replace("##[", f"#{hash_mark}[")


def _write(stream: TextIO, text: str) -> OSError | None:
    """Returns its error: a full disk, or a closed terminal or pipe, must not stop a restore."""
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        with contextlib.suppress(OSError), open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())
        return error
    return None

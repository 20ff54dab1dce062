"""The file names in a patch's headers."""

import codecs
import itertools
import os
import re
from collections.abc import Iterable

from pipeline.source.unwrap import BadPatch

_QUOTED = rb'"(?:[^"\\]|\\.)*"'
_TIME = re.compile(rb"\t.*| +\d{4}-\d\d-\d\d \d\d:\d\d.*")
_EPOCH = re.compile(
    rb"\s(1970-01-01|1969-12-31) \d\d:\d\d:00(\.0+)?( |$)|\s(Thu Jan  1|Wed Dec 31) .* 19(70|69)$"
)
# Also as Windows and macOS would read it.
_DOT_GIT = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE)


def unquote(name: bytes) -> str:
    if re.fullmatch(_QUOTED, name):
        name = re.sub(
            rb"\\([0-3][0-7]{2}|[abfnrtv\"\\])", lambda code: codecs.escape_decode(code[0])[0], name[1:-1]
        )
    return os.fsdecode(name)


def side_name(rest: bytes) -> str | None:
    """From what follows `---` or `+++`; None when that side has no file."""
    quoted = re.match(_QUOTED, rest)
    name = unquote(quoted[0] if quoted else _TIME.sub(b"", rest).strip().replace(b"\\", b"/"))
    return None if name in ("/dev/null", "NUL", "nul") else name


def dated_as_absent(rest: bytes) -> bool:
    """`diff -N` dates a file that does not exist at the start of 1970."""
    return bool(_EPOCH.search(rest))


def git_names(rest: bytes) -> tuple[str, str]:
    """From what follows `diff --git`. Names may hold spaces, so the split is where the halves agree most."""
    if quoted := re.fullmatch(rb"(%s) (.*)" % _QUOTED, rest) or re.fullmatch(rb"(.*?) (%s)" % _QUOTED, rest):
        return unquote(quoted[1]), unquote(quoted[2])
    text = os.fsdecode(rest[:8192])
    splits = [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == " "]
    return max(splits, key=lambda halves: len(shared_end(*halves)), default=(text, text))


def shared_end(old: str, new: str) -> str:
    """The trailing folders and file name that two names have in common."""
    pairs = zip(reversed(old.split("/")), reversed(new.split("/")), strict=False)
    shared = [part for part, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]
    return "/".join(reversed(shared))


def require_inside(path: str) -> None:
    parts = re.split(r"[/\\]", path)
    if not parts[0] or ".." in parts or "\0" in path:
        raise BadPatch(f"reaches outside the tree, to {path!r}. Make it again from the top of the checkout")
    if any(_DOT_GIT.fullmatch(part) for part in parts):
        raise BadPatch(f"reaches into .git, to {path!r}. Leave that file out of it")


def tidy(path: str) -> str:
    return "/".join(part for part in path.split("/") if part not in ("", "."))


def folders_of(paths: Iterable[str]) -> set[str]:
    """Every folder, at any depth, that the paths lie in."""
    nearest = {path.rpartition("/")[0] + "/" for path in paths if "/" in path}
    return {folder[:at] for folder in nearest for at, letter in enumerate(folder) if letter == "/"}

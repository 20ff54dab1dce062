"""Refuses a patch that would lead Go or Helm to a file outside the tree, which an error could then quote."""

import itertools
import os
import posixpath
import re
from collections.abc import Collection, Iterator

from pipeline.errors import Untestable
from pipeline.source.store import Entries, ObjectStore

_LINK, _SUBMODULE = "120000", "160000"
_STRING = r'"(?:[^"\\\n]|\\.)*"|`[^`]*`'
_MODULE_WORD = re.compile(rf"//[^\n]*|({_STRING}|(?:(?!//)[^\s()\[\]{{}},])+)")
_ASSEMBLY_WORD = re.compile(rf"//[^\n]*|/\*(?s:.*?)\*/|({_STRING}|'(?:[^'\\\n]|\\.)*'|\w+|\S)")
# Only a header, since only headers are searched in turn. `<` is C's, and the assembler rejects it.
_HEADER = re.compile(r'"(?:[\w-]+/)*[\w.-]+\.h"|<')


def require_contained(store: ObjectStore, base: str, tree: str) -> None:
    """What `base` does already is the user's own, and is allowed."""
    found = set(_ways_out(store, store.entries(tree)))
    if found and (added := found - set(_ways_out(store, store.entries(base)))):
        path, target = min(added)
        raise Untestable(
            f"{path} points to {target}, which may be outside the checkout. "
            "A candidate may not read this machine's files. If you trust that change, make it a base patch."
        )


def _ways_out(store: ObjectStore, entries: Entries) -> Iterator[tuple[str, str]]:
    # In lower case, as some file systems ignore case.
    links = {path.lower() for path, (mode, _) in entries.items() if mode == _LINK}
    has_assembly = any(path.endswith(".s") for path in entries)
    for path, (mode, blob) in entries.items():
        folder, name = posixpath.split(path.lower())
        is_module, is_assembly = name in ("go.mod", "go.work"), has_assembly and name.endswith((".s", ".h"))
        if mode == _SUBMODULE or not (mode == _LINK or is_module or is_assembly):
            continue
        text = os.fsdecode(store.blob(blob))
        if mode == _LINK:
            # Behind a link, a file that names others would escape the searches below.
            targets = [text] if is_module or is_assembly or _leaves(folder, text) else []
        elif is_module:
            words = (word.strip('"`') for word in _MODULE_WORD.findall(text) if word)
            targets = [word for word in words if _leaves(folder, word) or _linked(folder, word, links)]
        else:
            pairs = itertools.pairwise(filter(None, _ASSEMBLY_WORD.findall(text)))
            targets = [after for word, after in pairs if word == "include" and not _HEADER.fullmatch(after)]
        yield from ((path, target) for target in targets)


def _leaves(folder: str, target: str) -> bool:
    """A `..` after a name counts, since that name may be a link. So does an escape, which can spell anything."""
    parts = [part for part in target.split("/") if part not in ("", ".")]
    rest = list(itertools.dropwhile("..".__eq__, parts))
    depth = len(folder.split("/")) if folder else 0
    return target.startswith("/") or "\\" in target or ".." in rest or len(parts) - len(rest) > depth


def _linked(folder: str, target: str, links: Collection[str]) -> bool:
    """Go counts a module's own `..` from the link, and not from where the module is."""
    parts = posixpath.normpath(posixpath.join(folder, target.lower())).split("/")
    return any(path in links for path in itertools.accumulate(parts, posixpath.join))

"""Which values make a line of a Helm template render, judged from the conditions around it. Pure.

These are guesses, and Helm has the last word on each.
"""

import difflib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

# Values by their dotted paths.
Assignments = Mapping[str, Any]

_ACTION = re.compile(r"\{\{-?\s*(/\*.*?\*/|(?:\"(?:[^\"\\\n]|\\.)*\"|`[^`]*`|.)*?)\s*-?\}\}", re.DOTALL)
# An action, or the text up to the next one or to the end of the line.
_PIECE = re.compile(rf"{_ACTION.pattern}|(?:(?!\{{\{{)[^\n])+", re.DOTALL)
_FRAME = re.compile(r"\{\{-?\s*(?:(?:if|else|with|range|define|end)\b|/\*)|\s*(?:#|$)")
_VALUE = re.compile(r"\.Values\.(\w+(?:\.\w+)*)")
_TERM = re.compile(
    rf'(?P<negations>(?:\b(?:not|empty)[\s(]+)*)(?:(?P<compare>eq|ne)[\s(]+(?:"(?P<before>[^"]*)"[\s(]+)?)?'
    rf'(?:default\s+\S+\s+)?\$?{_VALUE.pattern}(?:\s*\|[^()]*)?\)?(?(compare)(?:\s+"(?P<after>[^"]*)")?)'
)
_RANDOM = re.compile(r"\b(?:(gen(?:CA|\w*SignedCert)\w*)|rand[A-Z]\w*|uuidv4|genPrivateKey)\b")
# It fills an empty value. It also names a file, as a chart may insist on one that the user adds, such as a certificate.
MADE_UP = "example"
# How many named templates may lie between a line and the file that renders it.
_DEPTH = 4


@dataclass(frozen=True)
class Branch:
    """An open block: the template that it defines, or each expression with whether it must be true."""

    tests: tuple[tuple[str, bool], ...] = ()
    defines: str | None = None
    dot: str | None = None
    """The path that `.` stands for, inside a `with`."""


@dataclass(frozen=True)
class Templates:
    """`texts` are the chart's templates by path. `values` are what it is rendered with so far."""

    texts: Mapping[str, str]
    values: Mapping[str, Any]

    def reaching(self, path: str, offset: int, depth: int = _DEPTH) -> Iterator[Assignments]:
        """One for each way to this place. An empty one means that it may render as things are."""
        branches = _open_at(self.texts[path], offset)
        own = {
            key: value
            for branch in branches
            for expression, wanted in branch.tests
            for key, value in self._satisfying(expression, wanted)
        }
        if not (name := next((one.defines for one in branches if one.defines), None)):
            yield own
            return
        for site in self.places(rf'(?:include|template)\s+"{re.escape(name)}"') if depth else ():
            yield from ({**outer, **own} for outer in self.reaching(*site, depth - 1))

    def places(self, pattern: str) -> list[tuple[str, int]]:
        return [(path, at.start()) for path, text in self.texts.items() for at in re.finditer(pattern, text)]

    def using(self, key: str) -> list[tuple[str, int]]:
        """The places that name this value, one below it, or a whole map that holds it."""
        return [
            (path, found.start())
            for path, text in self.texts.items()
            for found in _VALUE.finditer(text)
            if f"{key}.".startswith(f"{found[1]}.") or found[1].startswith(f"{key}.")
        ]

    def filled(self, text: str) -> Assignments:
        """Something for each empty or false value that `text` names."""
        return dict(pair for key in _VALUE.findall(text) for pair in self._turned(key, on=True))

    def named_at(self, path: str, offset: int) -> list[str]:
        """The values in the action that starts here."""
        action = _ACTION.match(self.texts[path], offset)
        return _VALUE.findall(action[0]) if action else []

    def another(self, key: str, assigned: Assignments) -> Any:
        """Something for this value that it does not have, with these assignments on top."""
        now = assigned.get(key, value_at(self.values, key))
        if isinstance(now, bool) or (now is None and "enable" in key.rpartition(".")[2].lower()):
            return not now
        if isinstance(now, int | float):
            return now + 7
        return (
            {MADE_UP: MADE_UP}
            if isinstance(now, dict)
            else [MADE_UP]
            if isinstance(now, list)
            else f"{MADE_UP}-7"
        )

    def files_for(self, path: str) -> Assignments:
        """The name of the stand-in file, for each empty value by which this template reads one of the chart's."""
        return self.filled("\n".join(re.findall(r"\.Files\.Get.*", self.texts[path])))

    def _satisfying(self, expression: str, wanted: bool) -> Iterator[tuple[str, Any]]:
        for term in _TERM.finditer(expression):
            flips = len(re.findall(r"\w+", term["negations"])) + (term["compare"] == "ne")
            on, key, literal = wanted == (flips % 2 == 0), term[4], term["before"] or term["after"]
            if not literal:
                yield from self._turned(key, on=on if not term["compare"] else not on)
            elif on != (value_at(self.values, key) == literal):
                yield key, literal if on else MADE_UP

    def _turned(self, key: str, *, on: bool) -> Iterator[tuple[str, Any]]:
        now = value_at(self.values, key)
        if bool(now) == on:
            return
        if isinstance(now, bool) or (now is None and "enable" in key.rpartition(".")[2].lower()):
            yield key, on
        elif on:
            yield key, {dict: {MADE_UP: MADE_UP}, list: [MADE_UP], int: 1}.get(type(now), MADE_UP)
        else:
            yield key, None


def is_certain(assignments: Assignments) -> bool:
    """Whether the chart must cope with these, as none is made up."""
    return all(
        isinstance(one, bool) or (isinstance(one, str) and one != MADE_UP) for one in assignments.values()
    )


def with_values(values: Assignments) -> str:
    return (
        "with " + ", ".join(f"{key}={json.dumps(one).strip(chr(34))}" for key, one in values.items())
        if values
        else ""
    )


def is_random(text: str) -> bool:
    return text != steadied(text)


def steadied(text: str) -> str:
    """The template, with a constant for each key, certificate and password that it makes up."""

    def constant(call: re.Match[str]) -> str:
        return 'dict "Cert" "steady" "Key" "steady"' if call[1] else 'print "steady"'

    return _ACTION.sub(lambda action: _RANDOM.sub(constant, action[0]), text)


def changed_offsets(text: str, other: str, *, frames: bool = False) -> list[int]:
    """Where `text` has what `other` lacks, or lacks what it has.

    Without `frames`, a block's frame counts only if nothing else does.
    """
    own, theirs = (list(_PIECE.finditer(one)) for one in (text, other))
    words, others = ([piece[0] for piece in one] for one in (own, theirs))
    matcher = difflib.SequenceMatcher(None, words, others, autojunk=False)
    changes = [(low, high) for tag, low, high, *_ in matcher.get_opcodes() if tag != "equal"]
    pieces = [piece for low, high in changes for piece in own[low:high]]
    gaps = [own[low - 1].end() if low else 0 for low, high in changes if low == high]
    content = [piece for piece in pieces if frames or not _FRAME.match(piece[0])]
    return [*(piece.start() for piece in content or pieces), *gaps]


def by_block(text: str, offsets: Iterable[int], *, partial: bool) -> list[list[int]]:
    """Places under the same conditions go together. Of a `partial`, only what it defines is ever rendered."""
    blocks: dict[tuple[Branch, ...], list[int]] = {}
    for at in offsets:
        blocks.setdefault(tuple(_open_at(text, at)), []).append(at)
    return [places for around, places in blocks.items() if not partial or any(one.defines for one in around)]


def failing_at(text: str, offsets: Iterable[int]) -> str:
    """The template, made to fail wherever Helm gets to one of these places."""
    for at in sorted(set(offsets), reverse=True):
        text = text[:at] + '{{ fail "reached" }}' + text[at:]
    return text


def value_at(values: Any, key: str) -> Any:
    for name in key.split("."):
        values = values.get(name) if isinstance(values, Mapping) else None
    return values


def leaves(values: Any, prefix: str = "") -> dict[str, Any]:
    if not (isinstance(values, Mapping) and values):
        return {prefix[:-1]: values} if prefix else {}
    return {
        key: leaf for name, one in values.items() for key, leaf in leaves(one, f"{prefix}{name}.").items()
    }


def nested(assignments: Assignments) -> dict[str, Any]:
    """Where a map and one of its keys are both assigned, the key wins."""
    values: dict[str, Any] = {}
    for key in sorted(assignments, key=lambda key: -key.count(".")):
        *above, last = key.split(".")
        at = values
        for name in above:
            at = at.setdefault(name, {})
        at.setdefault(last, assignments[key])
    return values


def _open_at(text: str, offset: int) -> list[Branch]:
    branches: list[Branch] = []
    for action in _ACTION.finditer(text):
        if action.end() > offset:
            break
        word, rest = (*action[1].split(None, 1), "", "")[:2]
        if dot := next((one.dot for one in reversed(branches) if one.dot), None):
            rest = re.sub(r"(?<![\w$)])\.(?=[a-z])", f".Values.{dot}.", rest)
        if word in ("if", "with", "range"):
            whole = _VALUE.fullmatch(rest.removeprefix("$")) if word == "with" else None
            branches.append(Branch(((rest, True),), dot=whole[1] if whole else None))
        elif word in ("define", "block"):
            branches.append(
                Branch(defines=rest.partition('"')[2].partition('"')[0] if word == "define" else None)
            )
        elif word == "else" and branches:
            earlier = tuple((expression, False) for expression, _ in branches[-1].tests)
            branches[-1] = Branch((*earlier, (rest, True)))
        elif word == "end":
            del branches[-1:]
    return branches

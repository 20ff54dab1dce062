"""Which packages the bundle runs under each of its flags, read from its main package.

A mode is a block such as `if args.timer {` or `case *routerPort != "":`. What is not plainly inside one is
common to all, so a main that we cannot follow makes every change reach every workload.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

COMMON = ""

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_CODE = r""""(?:[^"\\\n]|\\.)*"|`[^`]*`|'(?:[^'\\\n]|\\.)*'|\w+|[!=:]=|\S"""
_TOKEN = re.compile(f"{_COMMENT}|({_CODE})", re.DOTALL)
_UNSET = r'(?:false|0|"")'
# These match tokens that are joined by spaces. A flag whose default is set selects nothing.
_FLAGS = (
    re.compile(rf'Var \( & (?:\w+ \. )?(?P<variable>\w+) , "(?P<flag>[\w-]+)" , {_UNSET} ,'),
    re.compile(rf'(?P<variable>\w+) :?= \w+ \. (?:Bool|Int|String) \( "(?P<flag>[\w-]+)" , {_UNSET} ,'),
)
_DEFAULT = re.compile(r'Var \( & (?:\w+ \. )?\w+ , "[\w-]+" , \w+ \. \w+ ,$')
_IS_SET = re.compile(rf"(?:\* |\w+ \. )?(\w+)(?: != {_UNSET})?")
# Up to v1.21.0 the flags are in docopt's map.
_IS_SET_IN_MAP = re.compile(r'\w+ \[ "--([\w-]+)" \] (?:!= nil|== true)')


def tokens(source: str) -> Iterator[re.Match[str]]:
    """Of Go, without its comments."""
    return (found for found in _TOKEN.finditer(source) if found[1])


def imports_by_mode(sources: Iterable[str]) -> dict[str, set[str]]:
    """The import paths that each mode uses, by its flag with the dashes, and those that are COMMON."""
    return _MainPackage([token[0] for source in sources for token in tokens(source)]).imports_by_mode()


class _MainPackage:
    def __init__(self, words: list[str]) -> None:
        self._words, text = words, " ".join(words)
        self._flags = {
            found["variable"]: found["flag"] for pattern in _FLAGS for found in pattern.finditer(text)
        }
        self._imports = defaultdict[str, set[str]](set)
        for group in re.findall(r'\bimport (\([^)]*\)|(?:[\w.]+ )?"[^"]*")', text):
            for alias, path in re.findall(r'(?:([\w.]+) )?"([^"]*)"', group):
                self._imports[alias or path.rpartition("/")[2]].add(path)
        self._functions: dict[str, range] = {}
        self._used = defaultdict[str, set[str]](set)
        self._visited: set[tuple[str, str]] = set()

    def imports_by_mode(self) -> dict[str, set[str]]:
        words, at, outside = self._words, 0, []
        while at < len(words):
            named = words[at] == "func" and words[at + 1 : at + 2] not in (["("], ["main"], ["init"])
            if named and (body := self._body_after(at)):
                self._functions[words[at + 1]] = body
                at = body.stop
            else:
                outside.append(range(at, end := self._end_of(at + 1, "}") if words[at] == "{" else at + 1))
                at = end
        for part in outside:
            self._walk(part, COMMON)
        # Blank imports, and packages that are named otherwise than their folder.
        self._used[COMMON] |= set().union(*self._imports.values()).difference(*self._used.values())
        return dict(self._used)

    def _body_after(self, at: int) -> range | None:
        words = self._words
        opening = (
            n
            for n in range(at, len(words))
            if words[n] == "{" and words[n - 1] not in ("interface", "struct")
        )
        return next((range(n + 1, self._end_of(n + 1, "}")) for n in opening), None)

    def _walk(self, part: range, mode: str) -> None:
        words, at = self._words, part.start
        while at < part.stop:
            word = words[at]
            if mode == COMMON and word in ("if", "case") and (block := self._block_of_mode(at)):
                self._walk(block[1], block[0])
                at = block[1].stop
                continue
            if word in self._functions and (word, mode) not in self._visited:
                self._visited.add((word, mode))
                self._walk(self._functions[word], mode)
            elif (
                word in self._imports
                and words[at + 1 : at + 2] == ["."]
                and words[at - 1] != "."
                and not self._is_default(at)
            ):
                self._used[mode] |= self._imports[word]
            at += 1

    def _is_default(self, at: int) -> bool:
        """A flag's default, as in `"port", router.DefaultPort,`, runs none of its package's code."""
        return bool(_DEFAULT.search(" ".join(self._words[max(at - 10, 0) : at + 4])))

    def _block_of_mode(self, at: int) -> tuple[str, range] | None:
        opening, *closing = ("{", "}") if self._words[at] == "if" else (":", "}", "case", "default")
        condition = " ".join(self._words[at + 1 : at + 10]).partition(f" {opening} ")[0]
        plain, in_map = _IS_SET.fullmatch(condition), _IS_SET_IN_MAP.fullmatch(condition)
        if not (flag := in_map[1] if in_map else self._flags.get(plain[1]) if plain else None):
            return None
        start = self._words.index(opening, at) + 1
        block = range(start, self._end_of(start, *closing))
        return None if "fallthrough" in self._words[block.start : block.stop] else (f"--{flag}", block)

    def _end_of(self, start: int, *closing: str) -> int:
        depth = 0
        for at in range(start, len(self._words)):
            if not depth and self._words[at] in closing:
                return at
            depth += (self._words[at] == "{") - (self._words[at] == "}")
        return len(self._words)

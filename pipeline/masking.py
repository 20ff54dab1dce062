"""The secrets that a run knows of, and taking them out of whatever it writes or prints."""

import base64
import dataclasses
import json
import re
import threading
import zlib
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import quote

from pipeline.model import BehaviourChange

REDACTED = "[redacted]"

T = TypeVar("T")

# A shorter secret is masked only as a whole word, or it would riddle a log.
_DISTINCT = 8
_BINARY_HUNK = re.compile(rb"(?m)^((literal|delta) \d+\r?\n)((?:[A-Za-z](?:[!-~]{5})++(?:\r?\n|\Z))++)")
_MOST_UNPACKED = 64 << 20
# A result's own words and references. It could not be read back if a secret happened to be part of one.
_IDENTIFIERS = frozenset(
    [
        *("id", "kind", "status", "verdict", "effect", "stage", "cached", "symptom", "name", "candidates"),
        *("commit", "parent", "culprit", "suspects", "sha256", "binary_sha256", "image", "versions"),
        *("file", "patch", "logs", "path", "run", "started", "at", "where", "harm"),
    ]
)

_RECORDED = ("control", "candidate")


class Secrets:
    """Any thread may add to them or use them."""

    def __init__(self, part_of: "Secrets | None" = None) -> None:
        """What is added here is also added to `part_of`."""
        self._whole = part_of
        self._forms: frozenset[bytes] = frozenset()
        self._adding = threading.Lock()

    def add(self, *secrets: str | None) -> None:
        """Each is also known as a URL, a JSON string and a Kubernetes Secret spell it."""
        if self._whole:
            self._whole.add(*secrets)
        for secret in filter(None, secrets):
            plain = secret.encode(errors="replace")
            # Line by line, as a patch or a log puts something before each, and its lines must keep their numbers.
            lines = [line.strip() for line in plain.splitlines()]
            forms = {line for line in lines if len(lines) == 1 or len(line) >= 2 * _DISTINCT}
            forms |= {
                quote(plain, safe="").encode(),
                json.dumps(secret)[1:-1].encode(),
                base64.b64encode(plain),
            }
            with self._adding:
                self._forms |= {form for form in forms if form not in REDACTED.encode()}

    def mask_bytes(self, data: bytes) -> bytes:
        if self._forms and b"GIT binary patch" in data:
            data = _BINARY_HUNK.sub(self._mask_hunk, data)
        return self._mask_plain(data)

    def _mask_hunk(self, hunk: re.Match[bytes]) -> bytes:
        """Git packs a binary hunk, so it is kept or dropped whole. One that cannot be read is dropped."""
        try:
            content, pieces = _unpacked(hunk[3]), set[bytes]()
            if hunk[2] == b"delta":
                # It may copy some of a secret from the other version of the file, and spell out the rest.
                content = b"".join(_inserted(content))
                pieces = {
                    form[at : at + _DISTINCT]
                    for form in self._forms
                    for at in range(len(form) - _DISTINCT + 1)
                }
            # Git takes UTF-16 for binary.
            views = (content, content.replace(b"\0", b""))
            if all(
                self._mask_plain(view) == view and not any(one in view for one in pieces) for view in views
            ):
                return hunk[0]
        except (ValueError, IndexError, zlib.error):
            pass
        return hunk[1] + REDACTED.encode() + b"\n"

    def _mask_plain(self, data: bytes) -> bytes:
        # The longest first, as one secret may hold another.
        for form in sorted((form for form in self._forms if form in data), key=len, reverse=True):
            pattern = re.escape(form) if len(form) >= _DISTINCT else rb"(?<!\w)%b(?!\w)" % re.escape(form)
            data = re.sub(pattern, REDACTED.encode(), data)
        return data

    def mask(self, text: str) -> str:
        return self.mask_bytes(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")

    def mask_within(self, value: T) -> T:
        """A result, or a part of one. Masking comes before any format escapes or wraps its text."""
        masked: T = self._within(value, "") if self._forms else value
        return masked

    def _within(self, value: Any, field: str) -> Any:
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = (one.name for one in dataclasses.fields(value))
            # A change's path is made of what was recorded.
            as_text = {"path": _RECORDED[0]} if isinstance(value, BehaviourChange) else {}
            return dataclasses.replace(
                value, **{one: self._within(getattr(value, one), as_text.get(one, one)) for one in names}
            )
        if isinstance(value, dict):
            return {
                self.mask(key) if field in _RECORDED else key: self._within(item, field)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return type(value)(self._within(item, field) for item in value)
        return self.mask(value) if isinstance(value, str) and field not in _IDENTIFIERS else value


def _unpacked(lines: bytes) -> bytes:
    """Each line starts with its length, which zlib does not need: only the last line is padded."""
    stream = zlib.decompressobj()
    content = stream.decompress(
        b"".join(base64.b85decode(line[1:]) for line in lines.split()), _MOST_UNPACKED
    )
    if not stream.eof:
        raise ValueError("The hunk is cut short, or too large.")
    return content


def _inserted(delta: bytes) -> Iterator[bytes]:
    """What a delta of git's spells out. It has two sizes, and then orders to copy or to insert."""
    at = 0
    for _ in range(2):
        while delta[at] & 0x80:
            at += 1
        at += 1
    while at < len(delta):
        order, at = delta[at], at + 1
        if order & 0x80:
            at += (order & 0x7F).bit_count()
        else:
            yield delta[at : at + order]
            at += order

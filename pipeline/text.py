"""Text as editors and shells save it."""

import codecs
import math
import re

from charset_normalizer import CharsetMatch, from_bytes

COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# In order of preference. Latin-1 takes any bytes, so there is always a reading.
_ENCODINGS = (
    "utf_8", "cp1252", "latin_1", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be",
)  # fmt: skip
# Ends between two characters in each of those encodings.
_WHOLE_CHARACTERS = re.compile(rb"(?s)(?:.{4})*(?<![\x80-\xff])(?<![\x80-\xff].)")


def _reading(data: bytes) -> CharsetMatch:
    """The library's own ranking looks for prose, and takes a short token for Chinese. Our files are mostly ASCII."""
    return min(
        from_bytes(data, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False),
        key=lambda match: (-_ascii_share(str(match)), _ENCODINGS.index(match.encoding)),
    )


def _ascii_share(text: str) -> float:
    return len(text.encode("ascii", "ignore").replace(b"\0", b"")) / (len(text) or 1)


def encoding_of(sample: bytes) -> str:
    """The codec for a file that begins with `sample`, which may end in the middle of a character."""
    whole = _WHOLE_CHARACTERS.match(sample[:4096])
    match = _reading(whole[0] if whole and whole[0] else sample[:4096])
    return "utf-8-sig" if match.bom and match.encoding == "utf_8" else codecs.lookup(match.encoding).name


def decode(data: bytes) -> str:
    """A settings or token file's text, with plain line ends."""
    return str(_reading(data)).replace("\r\n", "\n").replace("\r", "\n")


def count(number: int, noun: str) -> str:
    """`1 pod`, `2 pods`."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}{'es' if noun.endswith('ch') else 's'}"


def printable(text: str) -> str:
    """Users' text with every control character spelled out, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), COLOUR_CODE.sub("", text))

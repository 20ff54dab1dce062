"""Undoing what editors, terminals and mailers do to a patch on its way here."""

import codecs
import email
import gzip
import io
import re
import zlib
from dataclasses import replace

from pipeline.patch.diffs import BadPatch, Hunk
from pipeline.text import COLOUR_CODE, STRAY_BYTES, encoding_of

MAX_PATCH_BYTES = 20 * 2**20
MAX_PATCH_LINES = 1_000_000
TOO_BIG = "is over the limit of 20 MB for a patch. Leave generated files out of it"
EDIT_START = rb"\*\*\* (?:Begin Patch|(?:Update|Add|Delete) File:)|(?:<{5,9}|-{5,9}) ?(?:SEARCH|ORIGINAL)\b"
NUMBERED_MAIL = re.compile(rb"(?m)^Subject: \[[^\]\n]{0,200}?(\d{1,4})/(\d{1,4})\]")

_COLOUR = re.compile(COLOUR_CODE.pattern.encode())
_COLOURED_HEADER = re.compile(rb"^(\x1b\[[0-9;]*m)+(diff |--- |@@)", re.MULTILINE)
_HEADER = re.compile(
    rb"^([ \t]*)(?:diff --git |--- [^\n]*\n[ \t]*\+\+\+ |%s)[^\n]*" % EDIT_START, re.MULTILINE
)
_MAIL = re.compile(rb"\A(From \S+ .*\r?\n)?([\w-]+:.*\n([ \t].*\n)*)*?Subject:")
_MAIL_START = re.compile(rb"^From \S+ +\w{3} \w{3} [ \d]\d .*\n(?=[\w-]+:)", re.MULTILINE)
_ENCODED = re.compile(rb"(?mi)^Content-(Transfer-Encoding: *(base64|quoted-printable)|Type: *multipart/)")


def is_mail(data: bytes) -> bool:
    return bool(_MAIL.match(data[:65536]))


def unwrap(data: bytes, repairs: list[str]) -> bytes:
    """Returns the patch with plain line ends. It stays bytes, as the lines that it adds may be in any encoding."""
    for step in (_gunzip, _recode, _uncolour, _decode_mail, _plain_line_ends, _unpad, _dedent):
        data, repair = step(data)
        if len(data) > MAX_PATCH_BYTES:
            raise BadPatch(TOO_BIG)
        if data.count(b"\n") > MAX_PATCH_LINES:
            raise BadPatch(f"is over the limit of {MAX_PATCH_LINES:,} lines. Leave generated files out of it")
        if repair:
            repairs.append(repair)
    if data and not data.endswith(b"\n"):
        repairs.append("added the last newline")
        data += b"\n"
    return data


def stray_bytes_to_utf8(path: str, hunks: list[Hunk], repairs: list[str]) -> list[Hunk]:
    """Go source must be UTF-8, so any other byte is read as Windows-1252."""
    if not path.endswith(".go") or "testdata/" in path:
        return hunks

    def mend(line: bytes) -> bytes:
        return line.decode(errors=STRAY_BYTES).encode()

    mended = [replace(hunk, lines=tuple(map(mend, hunk.lines))) for hunk in hunks]
    if mended != hunks:
        repairs.append("converted from Windows-1252")
    return mended


def _gunzip(data: bytes) -> tuple[bytes, str]:
    if not data.startswith(b"\x1f\x8b"):
        return data, ""
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as packed:
            return packed.read(MAX_PATCH_BYTES + 1), "unpacked gzip"
    except (OSError, EOFError, zlib.error):
        raise BadPatch("is a damaged gzip file. Get a whole copy") from None


def _recode(data: bytes) -> tuple[bytes, str]:
    encoding = encoding_of(data)
    if data.startswith(codecs.BOM_UTF8):
        return data.removeprefix(codecs.BOM_UTF8), "removed a byte order mark"
    if not encoding.startswith(("utf-16", "utf-32")):
        return data, ""
    try:
        return data.decode(encoding).encode(), f"converted from {encoding[:6].upper()}"
    except UnicodeError:
        raise BadPatch(f"is not a patch, or is damaged {encoding[:6].upper()}. Save it as UTF-8") from None


def _uncolour(data: bytes) -> tuple[bytes, str]:
    return (_COLOUR.sub(b"", data), "removed colour codes") if _COLOURED_HEADER.search(data) else (data, "")


def _decode_mail(data: bytes) -> tuple[bytes, str]:
    if not is_mail(data) or not _ENCODED.search(data):
        return data, ""
    texts = []
    for message in filter(None, _MAIL_START.split(data)):
        number = NUMBERED_MAIL.search(message)
        texts.append((number[0] if number else b"Subject:") + b"\n")
        texts += [
            _plain_line_ends(body)[0]
            for part in email.message_from_bytes(message).walk()
            if part.get_content_type() != "text/html"
            and isinstance(body := part.get_payload(decode=True), bytes)
        ]
    return b"\n".join(texts), "decoded the mail"


def _plain_line_ends(data: bytes) -> tuple[bytes, str]:
    """A CR belongs to the patched file, unless the headers have one too."""
    if b"\r" in data and b"\n" not in data:
        return data.replace(b"\r", b"\n"), "converted CR line ends"
    header = _HEADER.search(data)
    if header and (extra := len(header[0]) - len(header[0].rstrip(b"\r"))):
        return re.sub(rb"\r{1,%d}(?=\n|\Z)" % extra, b"", data), "converted CRLF line ends"
    return data, ""


def _unpad(data: bytes) -> tuple[bytes, str]:
    """A copy from a terminal has spaces after every line, the headers too."""
    header = _HEADER.search(data)
    if not header or not header[0].endswith(b" ") or re.search(rb"(?m)^[-+@].*\S$\n", data[header.start() :]):
        return data, ""
    return b"\n".join(
        line.rstrip(b" ") for line in data.split(b"\n")
    ), "removed spaces from the ends of lines"


def _dedent(data: bytes) -> tuple[bytes, str]:
    headers = [found[1] for found in _HEADER.finditer(data)]
    if not headers or not all(headers):
        return data, ""
    return re.sub(rb"(?m)^" + min(headers, key=len), b"", data), "removed the indentation"

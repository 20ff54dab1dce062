"""Replacing what differs between two runs of one build with tokens, and leaving the rest as it is."""

import base64
import contextlib
import hashlib
import hmac
import json
import re
import secrets
from collections.abc import Mapping
from typing import Any

_LONGEST = 400
STEM = r"smoke-[0-9a-f]{8}"
_VARYING = {
    "<uid>": r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    # A tenth of the traces are sampled.
    "<trace>": r"\b00-[0-9a-f]{32}-[0-9a-f]{16}-0\d\b",
    "<seconds>": r"\b1[6-9]\d{8}\b",
    "<time>": r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z| ?[+-]\d\d:?\d\d(?: \w+)?(?: m=\S+)?)?",
    # The ranges that are set aside for documentation stay, as variations give those.
    "<address>": r"\b(?!203\.0\.113\.|198\.51\.100\.)(?:\d{1,3}\.){3}\d{1,3}\b(?::(?:[3-6]\d{4}))?",
    "<digest>": r"\b(?!7+\b)[0-9a-f]{16,}\b",
    "<another check's>": rf"{STEM}[\w-]*",
}
# What Fission adds to a name of ours: resource versions, parts of uids, and six random letters.
_SUFFIX = re.compile(r"(?<=\})[a-z0-9-]+")
_SUFFIX_WORD = re.compile(r"(?<=-)(?:[a-f]{4,}|[a-z]{6}|[a-z]*\d[a-z0-9]*)\b")
_VARYING_KEY = re.compile(r"resource_?version|generation|instanceid|fingerprint", re.IGNORECASE)
_SECRET_KEY = re.compile(r"passw|secret_?(?:access|key|$)|token$|credential|_key$|_headers$", re.IGNORECASE)
_BOOKKEEPING = {"managedFields", "creationTimestamp", "deployment.kubernetes.io/revision"}


class Masker:
    """One for all that is compared, so that equal secrets get equal tokens, which tell nothing of them."""

    def __init__(self, salt: bytes | None = None) -> None:
        self._salt = salt or secrets.token_bytes(16)

    def tree(self, value: Any, names: Mapping[str, str]) -> Any:
        """`names` has the token for each text that belongs to one run."""
        if isinstance(value, dict):
            return self._mapping(value, names)
        if isinstance(value, list):
            items = [self.tree(item, names) for item in value]
            # Fission builds many of its lists from Go's maps, whose order is random.
            return sorted(items, key=canonical) if all(isinstance(one, dict) for one in items) else items
        if not isinstance(value, str):
            # YAML has dates and infinities, which a result cannot hold.
            plain = value is None or (isinstance(value, int | float) and abs(value) < 2**63)
            return value if plain else str(value)
        if value.startswith(("{", "[")):
            with contextlib.suppress(ValueError, RecursionError):
                return self.tree(json.loads(value), names)
        return _shortened(masked(value, names))

    def _mapping(self, value: dict[Any, Any], names: Mapping[str, str]) -> dict[str, Any]:
        hidden: dict[str, Any] = {}
        if value.get("kind") == "Secret":
            for part in (part for part in ("data", "stringData") if isinstance(value.get(part), dict)):
                hidden[part] = {key: self._secret(text) for key, text in value[part].items()}
        if isinstance(name := value.get("name"), str) and value.get("value"):
            if _VARYING_KEY.search(name):
                hidden["value"] = "<varies>"
            elif _SECRET_KEY.search(name):
                hidden["value"] = self._secret(value["value"])
        return {
            masked(str(key), names): "<varies>"
            if item and _VARYING_KEY.search(str(key)) and not isinstance(item, dict | list)
            else hidden.get(key) or self.tree(item, names)
            for key, item in value.items()
            if key not in _BOOKKEEPING
        }

    def _secret(self, text: object) -> str:
        digest = hmac.digest(self._salt, str(text).encode(), "sha256")
        return f"<secret {base64.b32encode(digest[:5]).decode()}>"


def masked(text: str, names: Mapping[str, str]) -> str:
    for name in sorted(names, key=len, reverse=True):
        # The first function of an Environment is named as the start of its builder is.
        if name in text:
            text = re.sub(rf"{re.escape(name)}(?!\d)", names[name], text)
    text = re.sub(rf"{STEM}[a-z0-9-]*", lambda found: _cut_name(found[0], names), text)
    for token, pattern in _VARYING.items():
        text = re.sub(pattern, token, text)
    return _SUFFIX.sub(lambda found: _SUFFIX_WORD.sub("*", found[0]), text)


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _cut_name(text: str, names: Mapping[str, str]) -> str:
    """Fission cuts a long name short in the names that it makes of it."""
    for length in range(len(text), len("smoke-12345678") - 1, -1):
        if name := next((name for name in names if name.startswith(text[:length])), None):
            return names[name] + ("-" if text[length - 1] == "-" else "") + text[length:]
    return text


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST:
        return text
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return f"{text[:_LONGEST]}... ({len(text)} characters, SHA-256 {digest})"

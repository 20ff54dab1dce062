"""The bearer token. No error here quotes it, nor a setting that it may have been pasted into."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.settings.file import PLAIN, read_text
from pipeline.settings.target import Calls

DEFAULT_KEY = "api_token"

# One scanner reads HCL and KEY=value lines alike. python-hcl2 refuses the second and lets the last of two
# tokens win; python-dotenv takes a nested or commented key for the token. A string that is never closed ends
# with its line, so that no quote is scanned twice.
_HCL = re.compile(
    r"""(?P<skip>[ \t]+|\#[^\n]*|//[^\n]*|/\*.*?(?:\*/|\Z))
      | <<-?(?P<end>\w+)[ \t]*\n(?P<lines>.*?)(?:^[ \t]*(?P=end)[ \t]*$|\Z)
      | "(?:\\.|[^"\\\n])*"? | '[^'\n]*' | \w[-\w.+~]* | .""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


def read_token(calls: Calls, environ: Mapping[str, str] = os.environ) -> str | None:
    if calls.token_env:
        where = "The variable that token_env names"
        if calls.token_env not in environ:
            raise UsageError(f"{where} is not set; export it, and pass its name, not its value.")
        return _cleaned(environ[calls.token_env], where)
    if calls.token_file:
        return _from_file(calls.token_file, calls.token_key)
    return None


def _from_file(path: Path, key: str | None) -> str:
    text = read_text(path, "the file that token_file names").translate(PLAIN)
    lines = [line for line in text.split("\n") if line.strip() and not line.lstrip().startswith(("#", "// "))]
    # Base64 ends in = too, so a line is an assignment only when something follows the sign.
    assigns = any(re.match(r"\s*(export\s+)?[\w-]+\s*=\s*[^=\s]", line) for line in lines)
    if text.lstrip().startswith("{"):
        found = _json_values(text, key or DEFAULT_KEY, path)
    elif key or assigns or path.suffix == ".tfvars":
        found = _assigned_values(text, key or DEFAULT_KEY)
    elif len(lines) > 1:
        raise UsageError(
            f"{path} has {len(lines)} lines; it must hold the token alone, or be a .tfvars file."
        )
    else:
        return _cleaned("".join(lines), str(path))
    name = "the key that token_key names" if key else DEFAULT_KEY
    if not found:
        raise UsageError(
            f"{path} does not set {name} at its top level; name the token's key with --token-key."
        )
    if len(found) > 1:
        raise UsageError(f"{path} sets {name} more than once; keep one.")
    if not isinstance(found[0], str):
        raise UsageError(f"In {path}, {name} is not plain text in quotes; write the token itself there.")
    return _cleaned(found[0], f"In {path}, {name}")


def _json_values(text: str, key: str, path: Path) -> list[object]:
    try:
        return [value for name, value in json.loads(text, object_pairs_hook=list) if name == key]
    except (ValueError, RecursionError):
        raise UsageError(f"{path} starts like JSON, but is not valid JSON; mend it.") from None


def _assigned_values(text: str, key: str) -> list[object]:
    """The value of each top-level `key = ...`; None for one that is no plain text."""
    statements: list[list[str]] = [[]]
    depth = 0
    for found in _HCL.finditer(text):
        word = json.dumps(found["lines"]) if found["end"] else found[0]
        depth += (word in ("{", "[", "(")) - (word in ("}", "]", ")"))
        if word == "\n" and depth <= 0:
            statements.append([])
        elif not found["skip"] and (word != "export" or statements[-1]):
            statements[-1].append(word)
    return [_literal(s[2:]) for s in statements if s[1:2] == ["="] and s[0].strip('"') == key]


def assignments(text: str) -> list[tuple[str, str]]:
    """Each `key = value` whose value is plain text, at any depth."""
    matches = (found for found in _HCL.finditer(text.translate(PLAIN)) if not found["skip"])
    words = [json.dumps(found["lines"]) if found["end"] else found[0] for found in matches]
    quoted = [
        (key.strip('"'), (_literal([value]) or "").strip("'"))
        for key, sign, value in zip(words, words[1:], words[2:], strict=False)
        if sign == "=" and value.startswith(('"', "'"))
    ]
    return [*quoted, *re.findall(r"""(?m)^(?:export )?(\w+)=([^\s"']\S*)""", text)]


def _literal(words: list[str]) -> str | None:
    if len(words) == 1 and words[0].startswith('"'):
        try:
            value = str(json.loads(words[0], strict=False))
        except ValueError:
            return None
        return None if re.search(r"(?<!\$)\$\{", value) else value.replace("$${", "${").replace("%%{", "%{")
    if len(words) == 1 and words[0].startswith("'"):
        return words[0]
    bare = words and words[0] != "null" and not words[0].startswith(("var.", "local."))
    return "".join(words) if bare and set(words[1:]) <= {"="} else None


def _cleaned(text: str, where: str) -> str:
    token = text.translate(PLAIN).strip()
    if len(token) > 1 and token[0] == token[-1] and token[0] in "\"'":
        token = token[1:-1].strip()
    token = re.sub(r"(?i)^bearer\s+", "", token)
    if not token:
        raise UsageError(f"{where} is empty; put the token there.")
    if not re.fullmatch(r"[!-~]{1,16384}", token):
        raise UsageError(
            f"{where} is no token: one is up to 16384 ASCII characters, with no space or line break."
        )
    return token

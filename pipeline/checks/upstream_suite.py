"""Upstream's integration tests: which a checkout has, and what their output says. Pure."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

ROOT = "test/integration"
# The other suite, `serial`, restarts Fission's components under the checks' eyes.
FOLDER = f"{ROOT}/suites/common"
_DATA = f"{ROOT}/testdata/"
_OUTSIDE = re.compile(
    r'"https?://(?![\w.-]*\bexample\b|127\.|localhost)[\w-]+\.(?:[\w-]+\.)*(?:com|org|io|net|dev)\b'
)
_IMAGE_VARIABLE = re.compile(r"[A-Z_]+_(RUNTIME|BUILDER)_IMAGE")


@dataclass(frozen=True)
class Ending:
    outcome: str
    """PASS, FAIL or SKIP."""
    said: str


def tests_in(files: Mapping[str, str]) -> dict[str, bool]:
    """Each test, and whether its file names a host on the internet, or test data that names an image by itself."""
    data = {path.removeprefix(_DATA): text for path, text in files.items() if path.startswith(_DATA)}
    pulling = [path for path, text in data.items() if re.search(r"(?m)^[ -]*image: *\S+/", text)]

    def reaches_out(source: str) -> bool:
        named = tuple(f"{folder}/" for folder in re.findall(r'"([\w-]+/[\w/-]+)"', source))
        return bool(_OUTSIDE.search(source)) or any(path.startswith(named) for path in pulling)

    return {
        name: reaches_out(source)
        for path, source in files.items()
        if path.rpartition("/")[0] == FOLDER
        for name in re.findall(r"(?m)^func (Test\w+)\(\w+ \*testing\.T\)", source)
    }


def images_in(environment: Mapping[str, str]) -> dict[str, str]:
    """The suite takes each language's images from a variable, and skips a test whose variable is not set."""
    return {name: value for name, value in environment.items() if value and _IMAGE_VARIABLE.fullmatch(name)}


def endings(output: str) -> dict[str, Ending]:
    """From `go test -v`. A test that never ended has failed, and one whose parts all skipped has skipped."""
    lines, outcomes, parts = (
        defaultdict[str, list[str]](list),
        dict[str, str](),
        defaultdict[str, set[str]](set),
    )
    current, running = "", set[str]()
    for line in output.splitlines():
        if found := re.match(r"=== (RUN|CONT|NAME|PAUSE) +(\w+)(\S*)", line):
            current = found[2]
            if not found[3]:
                (running.discard if found[1] == "PAUSE" else running.add)(current)
        elif found := re.match(r" *--- (PASS|FAIL|SKIP): (\w+)(\S*)", line):
            current = ""
            if found[3]:
                parts[found[2]].add(found[1])
            else:
                outcomes[found[2]] = found[1]
        else:
            lines[current].append(line)
    ended = {
        name: Ending("SKIP" if outcome == "PASS" and parts[name] == {"SKIP"} else outcome, _gist(lines[name]))
        for name, outcome in outcomes.items()
    }
    crash = re.search(r"(?m)^panic: .*", output)
    return (
        dict.fromkeys(running, Ending("FAIL", f"It did not end. {crash[0] if crash else ''}".strip())) | ended
    )


def _gist(lines: list[str]) -> str:
    """From testify's `Error:` on, or else the last line."""
    text = " ".join(" ".join(lines).split())
    _, found, rest = text.partition(" Error: ")
    return (rest.partition(" Test: ")[0] if found else " ".join("".join(lines[-1:]).split()))[:300]

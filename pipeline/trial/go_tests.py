"""The go-test check. It needs no cluster, and runs the candidate's test files on the control too."""

import contextlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pipeline.errors import RigError
from pipeline.image.gobuild import Compiler, blame
from pipeline.model import Check, Effect
from pipeline.process import Finished
from pipeline.smoke.context import Caveat, Found, Output
from pipeline.text import count
from pipeline.trial.sources import Sources
from pipeline.trial.values import Change

NAME = "go-test"
# How a test says that it needs a cluster, a network or a program that is not here.
_NEEDS_MORE = re.compile(
    r"executable file not found|fork/exec \S+: no such file|unable to start control plane|KUBEBUILDER_ASSETS"
    r"|no configuration has been provided|no such host|network is unreachable|connection refused"
)


@dataclass(frozen=True)
class TestRun:
    """A test goes by `package.Name`, and a package that fails outside its tests by its path alone."""

    passed: frozenset[str]
    failed: dict[str, str]
    """With the output of each."""
    broken: frozenset[str]
    """The packages whose tests do not compile."""
    output: str


def go_tests(sources: Sources, compiler: Compiler, change: Change, files: Iterable[str]) -> list[Found]:
    """Of the packages that hold `files`."""
    base, folders = sources.base(change.commit).tree, {str(PurePosixPath(file).parent) for file in files}
    with change.folder() as folder:
        ours = _run(compiler, folder, folders)
    found: list[Found] = [Output(NAME, ours.output)]
    failed, before = dict(ours.failed), ours
    if failed and change.patch:
        with sources.checkout.worktree(base) as folder:
            before = _run(compiler, folder, folders)
    for name in [
        name for name in failed if all(_NEEDS_MORE.search(run.failed.get(name, "")) for run in (ours, before))
    ]:
        found.append(Caveat(f"{_short(name)} cannot run on this machine, so it was not counted."))
        del failed[name]
    if failed:
        effect: Effect | None = (
            None
            if not change.patch
            else "unchanged"
            if failed.keys() <= before.failed.keys()
            else "regresses"
        )
        what = "do not compile" if ours.broken else "failed"
        return [
            *found,
            Check(
                NAME, "fail", f"Go tests {what}: {_some(ours.broken or failed)}.", "tests-fail", effect=effect
            ),
        ]
    if not ours.passed:
        return [*found, Caveat("go-test did not run: the packages that the patch touches have no tests.")]
    passed = f"{count(len(ours.passed), 'Go test')} passed."
    if not change.patch:
        return [*found, Check(NAME, "pass", passed)]
    with sources.checkout.worktree(base) as folder:
        for path in (path for path in change.files if path.endswith("_test.go") or "/testdata/" in path):
            _copy(sources.checkout.read(change.tree, path), folder, path)
        control = _run(compiler, folder, folders)
    found.append(Output(f"{NAME}-control", control.output))
    if fixed := ours.passed & control.failed.keys():
        return [
            *found,
            Check(NAME, "pass", f"{passed} Without the patch these fail: {_some(fixed)}.", effect="fixes"),
        ]
    if control.broken:
        return [
            *found,
            Check(NAME, "pass", f"{passed} Without the patch they do not compile, which shows no fix."),
        ]
    return [*found, Check(NAME, "pass", f"{passed} They pass without the patch too.", effect="unchanged")]


def require_compiles(compiler: Compiler, change: Change) -> None:
    """The packages that it touches, which is all that is built when nothing is deployed."""
    with change.folder() as folder:
        folders = {PurePosixPath(path).parent for path in change.files if path.endswith(".go")}
        code = (
            one
            for one in folders
            if any(not f.name.endswith("_test.go") for f in (folder / one).glob("*.go"))
        )
        if packages := sorted(f"./{one}" for one in code):
            done = compiler.run(folder, "build", "-trimpath", "-o", os.devnull, *packages, env={})
            if done.code:
                raise blame(done, own_modules=bool({"go.mod", "go.sum"} & set(change.files)))


def _copy(data: bytes | None, folder: Path, path: str) -> None:
    file = folder / path
    file.unlink(missing_ok=True)
    if data is not None and file.parent.resolve().is_relative_to(folder.resolve()):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)


def _run(compiler: Compiler, folder: Path, folders: Iterable[str]) -> TestRun:
    """A failure of the machine's is raised."""
    if not (packages := sorted(f"./{one}" for one in folders if any((folder / one).glob("*.go")))):
        return TestRun(frozenset(), {}, frozenset(), "")
    # Tests must not find the user's cluster.
    done = compiler.run(
        folder, "test", "-trimpath", "-count=1", "-json", *packages, env={"KUBECONFIG": os.devnull}
    )
    outputs, ends, text = defaultdict[str, str](str), dict[str, str](), ""
    for line in done.stdout.splitlines():
        event = {"Output": line + "\n"}
        with contextlib.suppress(ValueError, TypeError):
            event = dict(json.loads(line))
        name = ".".join(filter(None, [event.get("Package"), event.get("Test", "").partition("/")[0]]))
        outputs[name] += event.get("Output", "")
        text += event.get("Output", "")
        if event.get("Action") in ("pass", "fail") and "/" not in event.get("Test", ""):
            ends[name] = f"{event['Action']} {'test' if 'Test' in event else 'package'}"
    text += done.stderr
    failed = {name: outputs[name] for name, end in ends.items() if end == "fail test"}
    whole = (name for name, end in ends.items() if end == "fail package")
    failed |= {
        name: outputs[name] for name in whole if not any(test.startswith(f"{name}.") for test in failed)
    }
    broken = frozenset(re.findall(r"(?m)^FAIL\t(\S+) \[(?:build|setup) failed\]", text))
    if done.code and (broken or not failed):
        error = blame(Finished(done.code, text, ""), own_modules=False)
        if isinstance(error, RigError):
            raise error
    failed |= dict.fromkeys(broken, "")
    return TestRun(frozenset(name for name, end in ends.items() if end == "pass test"), failed, broken, text)


def _short(name: str) -> str:
    return name.rpartition("/")[2]


def _some(names: Iterable[str]) -> str:
    return ", ".join(sorted(map(_short, names))[:5])

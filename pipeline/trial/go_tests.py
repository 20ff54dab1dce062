"""The go-test check. It needs no cluster, and runs the candidate's test files on the control too."""

import contextlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from pipeline.checks.workspace import Caveat, Found, Output
from pipeline.errors import RigError
from pipeline.image.gobuild import Compiler, blame, run_tests
from pipeline.model import CheckResult, Effect
from pipeline.process import Finished
from pipeline.text import count
from pipeline.trial.sources import Sources
from pipeline.trial.values import Change

NAME = "go-test"
# How a test says that it needs a cluster, a network or a program that is not here.
_NEEDS_MORE = re.compile(
    r"executable file not found|fork/exec \S+: no such file|unable to start control plane|KUBEBUILDER_ASSETS"
    r"|no configuration has been provided|no such host|network is unreachable|connection refused"
)
_MACHINE = re.compile(r"^signal: killed$|no space left on device", re.MULTILINE)
# Leaves out a folder that build tags exclude, or that belongs to another module.
_LISTED = "{{if or .GoFiles .InvalidGoFiles%s}}{{.ImportPath}}{{end}}"


@dataclass(frozen=True)
class TestRun:
    """A test goes by `package.Name`, and a package that fails outside its tests by its path alone."""

    passed: frozenset[str] = frozenset()
    failed: Mapping[str, str] = field(default_factory=dict)
    """With the output of each."""
    broken: frozenset[str] = frozenset()
    """The packages whose tests do not compile."""
    subtests: Mapping[str, str] = field(default_factory=dict)
    """Whether each is a `pass` or a `fail`."""
    output: str = ""


def go_tests(sources: Sources, compiler: Compiler, change: Change, files: Iterable[str]) -> list[Found]:
    """Of the packages that hold `files`."""
    base, folders = sources.base(change.commit).tree, _folders(files)
    with change.folder() as folder:
        ours = before = _run(compiler, folder, folders)
    if ours.failed and change.patch:
        with sources.checkout.worktree(base) as folder:
            before = _run(compiler, folder, folders)
    unable = {name: why for name in ours.failed if (why := _why_unable(name, ours, before))}
    found: list[Found] = [Output(NAME, ours.output)]
    for name, why in unable.items():
        found.append(Caveat(f"{_short(name)} cannot run on this machine ({why}), so it was not counted."))
    if failed := ours.failed.keys() - unable.keys():
        worse = failed - before.failed.keys() or any(
            (before.subtests.get(name), end) == ("pass", "fail") for name, end in ours.subtests.items()
        )
        effect: Effect = "regresses" if worse else "unchanged"
        reason = f"Go tests {'do not compile' if ours.broken else 'failed'}: {_some(ours.broken or failed)}."
        return [
            *found,
            CheckResult(NAME, "fail", reason, "tests-fail", effect=effect if change.patch else None),
        ]
    if not ours.passed:
        none = "no tests that can run here" if unable else "no tests"
        return [*found, Caveat(f"go-test did not run: the packages that the patch touches have {none}.")]
    if not change.patch:
        return [*found, CheckResult(NAME, "pass", f"{count(len(ours.passed), 'Go test')} passed.")]
    with sources.checkout.worktree(base) as folder:
        for path in (path for path in change.files if path.endswith("_test.go") or "/testdata/" in path):
            _copy(sources.checkout.read(change.tree, path), folder, path)
        control = _run(compiler, folder, folders)
    return [*found, Output(f"{NAME}-control", control.output), _passed(ours, control)]


def _why_unable(name: str, ours: TestRun, before: TestRun) -> str | None:
    """What it lacks here, unless it got further without the patch."""
    if name in before.passed or not _NEEDS_MORE.search(before.failed.get(name, ours.failed[name])):
        return None
    # A package that fails outside its tests has no earlier result under that name.
    if name not in before.failed and any(test.startswith(f"{name}.") for test in before.passed):
        return None
    found = _NEEDS_MORE.search(ours.failed[name])
    return found[0] if found else None


def _passed(ours: TestRun, control: TestRun) -> CheckResult:
    passed = f"{count(len(ours.passed), 'Go test')} passed."
    # A test that exits takes its whole package with it.
    packages = {name.rpartition(".")[0] for name in ours.passed} - ours.failed.keys() - control.broken
    if fixed := (ours.passed | packages) & control.failed.keys():
        return CheckResult(
            NAME, "pass", f"{passed} Without the patch these fail: {_some(fixed)}.", effect="fixes"
        )
    if control.broken:
        return CheckResult(
            NAME, "pass", f"{passed} Without the patch the tests do not compile, which shows no fix."
        )
    return CheckResult(NAME, "pass", f"{passed} None of them fails without the patch.", effect="unchanged")


def require_compiles(compiler: Compiler, change: Change) -> None:
    """The packages that it touches, which is all that is built when nothing is deployed."""
    folders = _folders(path for path in change.files if path.endswith(".go"))
    own_modules = bool({"go.mod", "go.sum"} & set(change.files))
    with change.folder() as folder:
        if packages := _packages(compiler, folder, folders, tests=False):
            done = compiler.run(folder, "build", "-trimpath", "-o", os.devnull, *packages, env={})
            if done.code:
                raise blame(done, own_modules=own_modules)


def _folders(files: Iterable[str]) -> set[str]:
    """Test data belongs to the package above it."""
    return {re.sub(r"/testdata(/.*)?$", "", str(PurePosixPath(file).parent)) for file in files}


def _packages(compiler: Compiler, folder: Path, folders: Iterable[str], *, tests: bool) -> list[str]:
    if not (paths := sorted(f"./{one}" for one in folders if any((folder / one).glob("*.go")))):
        return []
    form = _LISTED % (" .TestGoFiles .XTestGoFiles" * tests)
    done = compiler.run(folder, "list", "-e", "-find", "-f", form, *paths, env={})
    if done.code:
        raise blame(done, own_modules=False)
    return done.stdout.split()


def _copy(data: bytes | None, folder: Path, path: str) -> None:
    file = folder / path
    if file.parent.resolve().is_relative_to(folder.resolve()):
        file.unlink(missing_ok=True)
        if data is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)


def _run(compiler: Compiler, folder: Path, folders: Iterable[str]) -> TestRun:
    """A failure of the machine's is raised."""
    if not (packages := _packages(compiler, folder, folders, tests=True)):
        return TestRun()
    done = run_tests(compiler, folder, packages)
    outputs, lines = defaultdict[str, list[str]](list), list[str]()
    ends, subtests = dict[str, str](), dict[str, str]()
    for line in done.stdout.splitlines():
        event = {"Output": line + "\n"}
        with contextlib.suppress(ValueError, TypeError):
            event = dict(json.loads(line))
        test, _, subtest = event.get("Test", "").partition("/")
        name = ".".join(filter(None, [event.get("Package"), test]))
        outputs[name].append(event.get("Output", ""))
        lines.append(event.get("Output", ""))
        if event.get("Action") in ("pass", "fail") and subtest:
            subtests[f"{name}/{subtest}"] = event["Action"]
        elif event.get("Action") in ("pass", "fail"):
            ends[name] = f"{event['Action']} {'test' if test else 'package'}"
    text = "".join(lines) + done.stderr
    failed = {name: "".join(outputs[name]) for name, end in ends.items() if end == "fail test"}
    for package in (name for name, end in ends.items() if end == "fail package"):
        if not any(test.startswith(f"{package}.") for test in failed):
            unended = (name for name in outputs if name.startswith(f"{package}.") and name not in ends)
            failed[package] = "".join(line for name in (package, *unended) for line in outputs[name])
    broken = frozenset(re.findall(r"(?m)^FAIL\t(\S+) \[(?:build|setup) failed\]", text))
    if trouble := _MACHINE.search("".join(failed.values())):
        raise RigError(f"The Go tests could not run: {trouble[0]}.", text)
    if done.code < 0 or (done.code and (broken or not failed)):
        # What Go itself said, as a test's own output can say anything.
        error = blame(Finished(done.code, "".join(outputs[""]), done.stderr), own_modules=False)
        if isinstance(error, RigError) or not broken:
            raise error
    passed = frozenset(name for name, end in ends.items() if end == "pass test")
    return TestRun(passed, failed | dict.fromkeys(broken, ""), broken, subtests, text)


def _short(name: str) -> str:
    return name.rpartition("/")[2]


def _some(names: Iterable[str]) -> str:
    return ", ".join(sorted(map(_short, names))[:5])

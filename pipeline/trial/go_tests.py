"""The go-test check. It needs no cluster, and runs the control's side along with the candidate's."""

import contextlib
import functools
import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from pipeline.errors import RigError
from pipeline.image.gobuild import Compiler, blame, run_tests
from pipeline.image.sandbox import NOTHING_RUNS, NoSandbox, Sandbox, find_sandbox
from pipeline.process import Finished
from pipeline.progress import Progress
from pipeline.source.inputs import embeds, importers
from pipeline.text import count
from pipeline.trial.building import TrialBuilder
from pipeline.trial.sources import Sources
from pipeline.trial.values import Change
from pipeline.verdict.run import WHOLE, Break, CheckRun, Observations, spoiled

NAME = "go-test"
# How a test says that it needs a cluster, a network or a program that is not here.
_NEEDS_CLUSTER = re.compile(
    r"unable to start control plane|KUBEBUILDER_ASSETS|no configuration has been provided"
)
_NEEDS_OUTSIDE = re.compile(
    rf"{_NEEDS_CLUSTER.pattern}|executable file not found|fork/exec \S+: no such file"
    r"|no such host|network is unreachable"
)
_NEEDS_MORE = re.compile(rf"{_NEEDS_OUTSIDE.pattern}|connection refused")
# What runs for a bare commit: the packages that decide reuse.
REUSE_CODE = ("pkg/executor/executortype/poolmgr/gpm.go", "pkg/executor/fscache/poolcache.go")
_MACHINE = re.compile(
    r"^signal: killed$|no space left on device|^(bwrap|setpriv|test sandbox): .*[^.\n]", re.MULTILINE
)
_MOST_IMPORTERS, _MOST_HOPS = 3, 2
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
    compiled: frozenset[str] = frozenset()
    """The files in the test binaries in which a test passed."""


def run_go_tests(
    builder: TrialBuilder,
    change: Change,
    progress: Progress,
    otherwise: Iterable[str] = (),
    *,
    only: Collection[str] | None = None,
) -> CheckRun:
    """Of the files in `only`, or else of the patch's. With neither, of those in `otherwise`."""
    with progress.step(f"Testing {change.name}"):
        try:
            return go_tests(
                builder.sources,
                builder.images.compiler(builder.program(change)),
                change,
                change.files if change.patch else otherwise,
                only=only,
                docker_host=builder.target.docker_host,
                progress=progress,
                seeks_fix=not builder.scope.demands.gate,
            )
        except RigError as error:
            return spoiled(str(error), outputs={NAME: error.detail})


def test_folders(sources: Sources, tree: str, path: str) -> tuple[str, ...]:
    """The folders whose tests try `path`: its own, or else the nearest few that import its package."""
    store = sources.checkout.store
    entries = store.entries(tree)
    packages = {_folder(file) for file in entries if file.endswith(".go")}
    with_tests = {str(PurePosixPath(file).parent) for file in entries if file.endswith("_test.go")}
    home = _folder(path)
    if home not in packages and not path.endswith(".go"):
        above = next((one for one in map(str, PurePosixPath(home).parents) if one in packages), None)
        home = above if above and embeds(store, entries, "" if above == "." else above) else home
    if home in with_tests:
        return (home,)
    if home not in packages:
        return ()
    modules = [file.removesuffix("go.mod") for file in entries if file.endswith("/go.mod")]
    wanted, folders = {home}, set[str]()
    # Generated helpers are imported by fakes, which only tests import.
    for _ in range(_MOST_HOPS):
        users = [
            file
            for package in wanted
            for file in importers(store, tree, entries, package)
            if "/testdata/" not in file and not file.startswith(("vendor/", *modules))
        ]
        wanted = _folders(users)
        if folders := _folders(file for file in users if file.endswith("_test.go")) or wanted & with_tests:
            break
    nearest = sorted(folders, key=lambda one: (-len(posixpath.commonpath([one, home])), one))
    return tuple(nearest[:_MOST_IMPORTERS])


def go_tests(
    sources: Sources,
    compiler: Compiler,
    change: Change,
    files: Iterable[str],
    *,
    only: Collection[str] | None = None,
    docker_host: str | None = None,
    progress: Progress | None = None,
    seeks_fix: bool = True,
) -> CheckRun:
    """The tests that try `files`, or `only` if that is given. Each test is a step.

    With `seeks_fix`, tests that pass also run on the control, where the fault may make them hang.
    """
    asked, progress = frozenset(files if only is None else only), progress or Progress()
    # Files of one kind in one folder have the same tests.
    samples = {(_folder(path), path.endswith(".go")): path for path in asked}.values()
    with_tests = {folder for path in samples for folder in test_folders(sources, change.tree, path)}
    try:
        sandbox = find_sandbox(docker_host, progress) if with_tests else NOTHING_RUNS
    except NoSandbox as lack:
        return CheckRun(blocked={WHOLE: str(lack)})

    def tell(left: int) -> None:
        progress.note(f"Testing {change.name}: {count(left, 'package')} still to compile.")

    def tests_in(folder: Path) -> TestRun:
        # A package with no tests must still compile.
        return _run(compiler, folder, with_tests | _folders(asked), sandbox, tell)

    @functools.cache
    def on_control(*, new_tests: bool) -> TestRun:
        with sources.checkout.worktree(sources.base(change.commit).tree) as folder:
            for path in change.files if new_tests else ():
                if path.endswith("_test.go") or "/testdata/" in path:
                    _copy(sources.checkout.read(change.tree, path), folder, path)
            return tests_in(folder)

    with change.folder() as folder:
        ours = tests_in(folder)
    control: Callable[..., TestRun] = on_control if change.patch else lambda **_: ours
    unable = {name: why for name in ours.failed if (why := _why_unable(name, ours, control))}
    warnings = [
        f"{_short(name)} cannot run on this machine ({why}), so it was not counted."
        for name, why in unable.items()
    ]
    blocked = {_short(name): f"It cannot run on this machine ({why})." for name, why in unable.items()}
    outputs = {NAME: ours.output}
    if failed := ours.failed.keys() - unable.keys():
        reason = f"Go tests {'do not compile' if ours.broken else 'failed'}: {_some(ours.broken or failed)}."
        run, theirs = _steps(ours, failed, reason), None
        if change.patch:
            before = control(new_tests=False)
            # A test that the control does not have is no failure of the control's.
            theirs = _steps(before, before.failed.keys() & failed, "")
            theirs = replace(theirs, held=frozenset(failed - before.failed.keys()))
    elif not ours.passed:
        none = "no tests that can run here" if unable else "no tests"
        warnings.append(f"go-test did not run: the packages that the patch touches have {none}.")
        run, theirs = CheckRun(), None
    else:
        run, theirs = _steps(ours, (), ""), None
        if change.patch and seeks_fix:
            outputs[f"{NAME}-control"] = (without := control(new_tests=True)).output
            run, theirs = _against(run, without)
    saw = Observations(warnings=tuple(warnings), outputs=outputs, tested=asked & ours.compiled)
    return replace(run, blocked=blocked, control=theirs, saw=saw)


def _why_unable(name: str, ours: TestRun, control: Callable[..., TestRun]) -> str | None:
    """What it lacks here. A patch's own bug can say the same, so the control's code must lack that too."""
    if not (found := _NEEDS_MORE.search(ours.failed[name])):
        return None
    before = control(new_tests=False)
    if name in before.failed:
        return found[0] if _NEEDS_MORE.search(before.failed[name]) else None
    # A package that fails outside its tests has no earlier result under that name.
    if any(test == name or test.startswith(f"{name}.") for test in before.passed):
        return None
    # We give no test a cluster, whatever its code.
    if _NEEDS_CLUSTER.search(ours.failed[name]):
        return found[0]
    return found[0] if _NEEDS_OUTSIDE.search(control(new_tests=True).failed.get(name, "")) else None


def _steps(tests: TestRun, failed: Collection[str], reason: str) -> CheckRun:
    """Each subtest is a variant, so that one that failed before excuses no other."""
    breaks = [
        Break(name, reason, "tests-fail", "certain", variant=variant)
        for name in sorted(failed)
        for variant in [
            sub for sub, end in tests.subtests.items() if end == "fail" and sub.startswith(f"{name}/")
        ]
        or [""]
    ]
    # A test that exits takes its whole package with it.
    packages = {name.rpartition(".")[0] for name in tests.passed} - tests.failed.keys()
    return CheckRun(f"{count(len(tests.passed), 'Go test')} passed.", tests.passed | packages, tuple(breaks))


def _against(ours: CheckRun, control: TestRun) -> tuple[CheckRun, CheckRun]:
    """Both sides' runs, when the patch passes tests that `control` ran on the code without it."""
    fixed = (ours.held - control.broken) & control.failed.keys()
    theirs, remark = _steps(control, fixed, ""), "None of them fails without the patch."
    if fixed:
        remark = f"Without the patch these fail: {_some(fixed)}."
    elif control.broken:
        theirs, remark = (
            CheckRun(finished=False),
            "Without the patch the tests do not compile, which shows no fix.",
        )
    return replace(ours, summary=f"{ours.summary} {remark}"), theirs


def require_compiles(compiler: Compiler, change: Change) -> None:
    """The packages that it touches, which is all that is built when nothing is deployed."""
    folders = _folders(path for path in change.files if path.endswith(".go"))
    own_modules = bool({"go.mod", "go.sum"} & set(change.files))
    with change.folder() as folder:
        if packages := _packages(compiler, folder, folders, {}, tests=False):
            done = compiler.run(folder, "build", "-trimpath", "-o", os.devnull, *packages, env={})
            if done.code:
                raise blame(done, own_modules=own_modules)


def _folder(file: str) -> str:
    """Test data belongs to the package above it."""
    return re.sub(r"/testdata(/.*)?$", "", str(PurePosixPath(file).parent))


def _folders(files: Iterable[str]) -> set[str]:
    return set(map(_folder, files))


def _packages(
    compiler: Compiler, folder: Path, folders: Iterable[str], env: dict[str, str], *, tests: bool
) -> list[str]:
    if not (paths := sorted(f"./{one}" for one in folders if any((folder / one).glob("*.go")))):
        return []
    form = _LISTED % (" .TestGoFiles .XTestGoFiles" if tests else "")
    done = compiler.run(folder, "list", "-e", "-find", "-f", form, *paths, env=env)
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


def _run(
    compiler: Compiler, folder: Path, folders: Iterable[str], sandbox: Sandbox, tell: Callable[[int], None]
) -> TestRun:
    """A failure of the machine's is raised."""
    env = dict(sandbox.env)
    if not (packages := _packages(compiler, folder, folders, env, tests=True)):
        return TestRun()
    done = run_tests(compiler, folder, packages, sandbox, tell)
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
        elif event.get("Action") in ("pass", "fail", "skip") and not subtest:
            ends[name] = f"{event['Action']} {'test' if test else 'package'}"
    text = "".join(lines) + done.stderr
    failed = {name: "".join(outputs[name]) for name, end in ends.items() if end == "fail test"}
    for package in (name for name, end in ends.items() if end == "fail package"):
        # A test that takes the program down with it never ends.
        unended = [name for name in outputs if name.startswith(f"{package}.") and name not in ends]
        if unended or not any(test.startswith(f"{package}.") for test in failed):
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
    passing = sorted({name.rpartition(".")[0] for name in passed} & set(packages))
    compiled = compiler.compiled_source(folder, "-test", *passing, env=env).files if passing else ()
    return TestRun(passed, failed | dict.fromkeys(broken, ""), broken, subtests, text, frozenset(compiled))


def _short(name: str) -> str:
    return name.rpartition("/")[2]


def _some(names: Iterable[str]) -> str:
    return ", ".join(sorted(map(_short, names))[:5])

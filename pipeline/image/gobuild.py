"""A reproducible `go build`, and whose fault it is when that fails."""

import contextlib
import functools
import hashlib
import json
import os
import re
import shlex
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from string import Template

from pipeline import process
from pipeline.errors import PipelineError, RigError, Untestable
from pipeline.image.sandbox import Sandbox
from pipeline.lab.tools.go import Go
from pipeline.paths import resource

# No path, commit, date or build id goes in, so equal code gives equal bytes.
FLAGS = ("-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=")

# Each program has its own port, since a fetcher and a builder share a pod.
COVERAGE_PORTS = {"fission-bundle": 29317, "fetcher": 29318, "builder": 29319, "fission-cli": 29320}
_MARKER = "manifests/mark_statements.go"
# Linux shares the CPU among process sessions before it applies `nice`, so a build's session is niced too.
_NICE_SESSION = '{ echo 10 >/proc/self/autogroup; } 2>/dev/null; exec "$@"'

# All of the user's environment that Go gets. Listed by name, as GOOGLE_... starts with GO too.
_PASSED_ON = (
    *(
        "PATH",
        "HOME",
        "USER",
        "LOGNAME",
        "TMPDIR",
        "LANG",
        "LC_ALL",
        "TZ",
        "XDG_CACHE_HOME",
        "XDG_CONFIG_HOME",
    ),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "NO_PROXY", "no_proxy"),
    *("GOROOT", "GOPATH", "GOENV", "GOCACHE", "GOMODCACHE", "GOTMPDIR", "GOTOOLCHAIN", "GODEBUG"),
    *("GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOINSECURE", "GOVCS", "GOGC", "GOMEMLIMIT", "GOMAXPROCS"),
    *("GOAMD64", "GOARM64", "GOEXPERIMENT", "GOFIPS140"),
    # A version manager's shim needs these to find its Go.
    *("ASDF_DIR", "ASDF_DATA_DIR", "ASDF_GOLANG_VERSION", "GOENV_ROOT", "GOENV_VERSION", "MISE_DATA_DIR"),
)
# Go needs these to fetch modules. They can hold or unlock a password, so a test binary does not get them.
_FOR_DOWNLOADS = (
    *("GOPROXY", "GOSUMDB", "GOAUTH", "GOCACHEPROG", "NETRC", "SSH_AUTH_SOCK", "GIT_SSH_COMMAND"),
    *("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"),
)

_MACHINE = re.compile(
    r"no space left|disk quota exceeded|signal: (killed|terminated|interrupt)|out of memory|cannot allocate memory"
    r"|read-only file system|permission denied|input/output error|too many open files|resource temporarily unav"
    r"|dial tcp|TLS handshake|connection reset|x509: |go-build\S*: no such file|toolchain not available"
    r"|: (429|5\d\d) [A-Z]|GOPROXY=off"
)
# The compiler says this, at a line of the importer, when it cannot read what Go has cached.
_UNREADABLE = re.compile(r": could not import \S+ \(")
_PLACE = re.compile(r"(?m)^(\S+\.(?:go|s)):\d+(?::\d+)?: ")
# What `-v` prints as each package is begun.
_BEGUN = re.compile(r"(?m)^([\w./~+-]+)\n")
_CACHED = re.compile(r"(?m)^.*/[0-9a-f]{64}-d$")
# A change to one of these can break any package.
_EVERYWHERE = re.compile(r"(.*/)?go\.(mod|sum|work)|vendor/.*")
_MODULE = re.compile(
    r"reading https?://|verifying \S+|unrecognized import path|unknown revision|invalid version"
)
_SOURCE = re.compile(
    r"^\S+\.(go|s):\d+(:\d+)?: .*|^go\.mod:\d+.*|.*import cycle not allowed.*|.*relocation target .* not defined"
    r"|.*function main is undeclared.*|.*updates to go\.mod needed.*|.*missing go\.sum entry.*"
    r"|^.*(found packages|no Go files in|build constraints exclude|inconsistent vendoring).*",
    re.MULTILINE,
)


@dataclass(frozen=True)
class CompiledSource:
    """The part of a tree that Go compiles into one program. Paths are from the top of the tree."""

    files: Sequence[str]
    nested_packages: Mapping[str, str]
    """The folder of each package of another module in the tree, by import path."""


@dataclass(frozen=True)
class Compiler:
    go: Go
    arch: str
    seconds: float
    cancel: threading.Event

    @property
    def identity(self) -> tuple[str, ...]:
        """All that decides the bytes, apart from the source."""
        tuning = (os.environ.get(name, "") for name in ("GOAMD64", "GOARM64", "GOEXPERIMENT", "GOFIPS140"))
        return (self.go.version, self.arch, *FLAGS, *tuning)

    @property
    def _platform(self) -> dict[str, str]:
        return {"GOOS": "linux", "GOARCH": self.arch}

    def build(
        self,
        folder: Path,
        package: str,
        output: Path,
        *,
        own_modules: bool = False,
        cover: Sequence[str] = (),
        touched: Sequence[str] = (),
        tell: Callable[[int, int], None] | None = None,
        test_tags: str = "",
    ) -> str:
        """Returns the binary's SHA-256. `own_modules`: the candidate changed go.mod or go.sum.

        The files in `cover` count their lines. That alters `folder`, so it must be a scratch one.
        `touched` are the candidate's files, if there is a candidate.
        During a long compile, `tell` gets the number of packages reached, and their total.
        With `test_tags`, the binary is the package's tests.
        """
        flags, env = list(FLAGS), self._platform
        if cover:
            flags += self._instrument(folder, package, cover)

        def attempt() -> process.Finished:
            watch = tell and self.counter(folder, [*flags, package], env, tell)
            verb = ("test", "-c", "-vet=off", f"-tags={test_tags}") if test_tags else ("build", "-v")
            done = self.run(folder, *verb, *flags, "-o", str(output), package, env=env, watch=watch)
            return replace(done, stderr=_BEGUN.sub("", done.stderr))

        done = attempt()
        if done.code and self.repair_cache(done, folder, [*flags, package], env):
            done = attempt()
        if done.code:
            error = blame(done, own_modules=own_modules)
            raise self.beyond_reach(error, folder, touched, env) or error
        with output.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _instrument(self, folder: Path, package: str, files: Sequence[str]) -> list[str]:
        """Prepares the source for counting lines, and returns the flags that the build then needs."""
        done = self.run(folder, "run", "-trimpath", str(resource(_MARKER)), "--", *files, env={})
        if done.code:
            raise blame(done, own_modules=False)
        (folder / package / "zz_pipeline_coverage.go").write_text(_coverage_server(package), encoding="utf-8")
        packages = sorted({package, *(f"./{PurePosixPath(file).parent}" for file in files)})
        return ["-cover", "-covermode=atomic", f"-coverpkg={','.join(packages)}"]

    def compiled_source(self, folder: Path, *built: str, env: dict[str, str] | None = None) -> CompiledSource:
        """Asks Go, which alone knows what a file's name, its build tags and go.mod leave out."""
        done = self.run(folder, "list", "-deps", "-json", *built, env=self._platform if env is None else env)
        if done.code:
            raise blame(replace(done, stdout=""), own_modules=False)
        root, files, nested = folder.resolve(), set[Path](), {}
        # Go prints one object after another, and only their own braces are not indented.
        for listed in map(json.loads, re.findall(r"(?ms)^\{$.*?^\}$", done.stdout)):
            home = Path(listed["Dir"])
            if not home.is_relative_to(root):
                continue
            for name in (*listed.get("GoFiles", ()), *listed.get("EmbedFiles", ())):
                files |= {home / name, (home / name).resolve()}
            if listed.get("Module", {}).get("Dir") != str(root):
                nested[listed["ImportPath"]] = str(home.relative_to(root))
        inside = sorted(str(file.relative_to(root)) for file in files if file.is_relative_to(root))
        return CompiledSource(inside, nested)

    def counter(
        self, folder: Path, built: Sequence[str], env: dict[str, str], tell: Callable[[int, int], None]
    ) -> Callable[[str], None]:
        """Returns a function that reads the output of `go build -v` so far, and reports progress to `tell`."""

        @functools.cache
        def uncached() -> frozenset[str]:
            only_stale = "-f={{if .Stale}}{{.ImportPath}}{{end}}"
            return frozenset(
                self.run(folder, "list", "-e", "-deps", only_stale, *built, env=env).stdout.split()
            )

        def watch(said: str) -> None:
            # Before the first package, Go is still downloading modules.
            if begun := set(_BEGUN.findall(said)):
                tell(len(begun), len(begun | uncached()))

        return watch

    def repair_cache(
        self, failed: process.Finished, folder: Path, built: Sequence[str], env: dict[str, str]
    ) -> bool:
        """Deletes the damaged entries of the `built` packages from Go's cache. Returns whether there were any.

        Go names an entry by its SHA-256, but checks only its size.
        """
        if failed.code < 0 or isinstance(blame(failed, own_modules=True), Untestable):
            return False
        listed = self.run(folder, "list", "-e", "-deps", "-export", "-f={{.Export}}", *built, env=env)
        repaired = False
        for entry in map(Path, _CACHED.findall(listed.stdout)):
            with contextlib.suppress(OSError), entry.open("rb") as file:
                if f"{hashlib.file_digest(file, 'sha256').hexdigest()}-d" != entry.name:
                    entry.unlink()
                    repaired = True
        return repaired

    def beyond_reach(
        self, error: PipelineError, folder: Path, touched: Sequence[str], env: dict[str, str]
    ) -> RigError | None:
        """Blames the rig if none of the broken packages holds or imports a `touched` file."""
        places = _PLACE.findall(error.detail)
        if not (isinstance(error, Untestable) and touched and places) or any(
            map(_EVERYWHERE.fullmatch, touched)
        ):
            return None
        root = folder.resolve()
        homes = {(root / place).resolve().parent for place in places}
        if own := [f"./{home.relative_to(root)}" for home in homes if home.is_relative_to(root)]:
            tests = ["-test"] if any(place.endswith("_test.go") for place in places) else []
            # By import path, as a package that the patch has deleted has no folder.
            listed = self.run(folder, "list", "-e", "-deps", *tests, "-f={{.ImportPath}}", *own, env=env)
            module = self.run(folder, "list", "-m", env=env).stdout.split()
            if listed.code or len(module) != 1:
                return None
            # A file other than Go source may be embedded from any folder above it.
            packages = {
                str(PurePosixPath(module[0], home))
                for file in map(PurePosixPath, touched)
                for home in ([file.parent] if file.suffix == ".go" else file.parents)
            }
            if packages & set(listed.stdout.split()):
                return None
        return RigError(f"Code that the patch does not reach is at fault. {error}", error.detail)

    def run(
        self, folder: Path, *arguments: str, env: dict[str, str], watch: Callable[[str], None] | None = None
    ) -> process.Finished:
        settings = {
            **{name: os.environ[name] for name in (*_PASSED_ON, *_FOR_DOWNLOADS) if name in os.environ},
            **_collector(),
            **self.go.env,
            "CGO_ENABLED": "0",
            "GOFLAGS": "-buildvcs=false",
            "GOWORK": "" if (folder / "go.work").exists() else "off",
            **env,
        }
        # A relative folder would find the candidate's own files.
        settings["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(settings)))
        # At low priority, so that checks are not slowed.
        argv = ["sh", "-c", _NICE_SESSION, "sh", "nice", str(self.go.path), *arguments]
        return process.run(
            argv,
            cwd=folder,
            env=settings,
            seconds=self.seconds,
            check=False,
            cancel=self.cancel,
            inherit=False,
            watch=watch,
        )


def instrumentation(package: str) -> tuple[str, str]:
    """Our own Go code that shapes an instrumented binary, for its cache key."""
    return _coverage_server(package), resource(_MARKER).read_text(encoding="utf-8")


def _coverage_server(package: str) -> str:
    template = Template(resource("manifests/coverage.go").read_text(encoding="utf-8"))
    return template.substitute(port=COVERAGE_PORTS[Path(package).name])


def _collector() -> dict[str, str]:
    """Go's tools spend a quarter of their time collecting garbage, unless they may use more memory."""
    if {"GOGC", "GOMEMLIMIT"} & os.environ.keys():
        return {}
    per_core = 0
    # Not every system tells its memory this way.
    with contextlib.suppress(ValueError, OSError):
        per_core = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // (os.cpu_count() or 1)
    return {"GOGC": "off", "GOMEMLIMIT": "2GiB"} if per_core >= 3 * 2**30 else {"GOGC": "400"}


def blame(done: process.Finished, *, own_modules: bool) -> PipelineError:
    """Only a failure that is plainly the source's is the candidate's; anything unknown is the rig's."""
    lines = [line for line in done.output.splitlines() if not line.startswith("go: downloading ")]
    output = "\n".join(lines)

    def line_with(pattern: re.Pattern[str]) -> str | None:
        # A compiler's message may quote the source, which can say anything.
        return next((line.strip() for line in lines if pattern.search(re.sub('"[^"]*"', "", line))), None)

    if done.code < 0:
        return RigError(f"Go was killed by signal {-done.code}.", output)
    if line := line_with(_MACHINE):
        return RigError(f"Go could not run: {line}", output)
    if line := line_with(_UNREADABLE):
        return RigError(f"Go's cache is damaged, and `go clean -cache` empties it: {line}", output)
    if line := line_with(_MODULE):
        return (Untestable if own_modules else RigError)(f"A module cannot be downloaded: {line}", output)
    if line := line_with(_SOURCE):
        return Untestable(f"Does not compile: {line}", output)
    return RigError(f"Go failed: {lines[-1] if lines else f'exit code {done.code}'}", output)


def run_tests(
    compiler: Compiler,
    folder: Path,
    packages: Sequence[str],
    sandbox: Sandbox,
    tell: Callable[[int], None] | None = None,
) -> process.Finished:
    """Its output is Go's events, as JSON. During a long compile, `tell` gets the number of packages left."""
    # Go's own quoting cannot hold every path, so the command goes by a variable.
    env = {**sandbox.env, "SANDBOX": f'exec {shlex.join([*sandbox.command, str(folder.resolve())])} "$@"'}
    wrapped = """-exec=sh -c 'eval "$SANDBOX"' sh"""
    built = ["-test", "-trimpath", *packages]

    def watch(_: str) -> None:
        uncached = '-f={{if and .Stale (not .ForTest) (ne .Name "main")}}{{.ImportPath}}{{end}}'
        if tell and (
            left := compiler.run(folder, "list", "-e", "-deps", uncached, *built, env=env).stdout.split()
        ):
            tell(len(left))

    arguments = ("test", "-trimpath", "-count=1", "-json", wrapped, *packages)
    done = compiler.run(folder, *arguments, env=env, watch=watch)
    unbuilt = re.search(r"\[(build|setup) failed\]", done.stdout)
    if unbuilt and compiler.repair_cache(done, folder, built, env):
        return compiler.run(folder, *arguments, env=env, watch=watch)
    return done

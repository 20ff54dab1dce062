"""Which of a folder's untracked files a build, a test or a chart reads. The others may be private, and stay out."""

import contextlib
import functools
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from pipeline.source.runner import Git

_CHART = r"charts/[^/]+/(?:charts/[^/]+/)*"
_READ_BY_NAME = re.compile(
    r"(.*/)?([^/]+\.(go|s|S|h|c|syso|pgo)|go\.(mod|sum|work|work\.sum)|vendor/modules\.txt|testdata/.*)"
    r"|(.*/)?(Dockerfile[^/]*|[^/]+\.Dockerfile|\.dockerignore|\.goreleaser\.ya?ml)"
    r"|crds/.*\.ya?ml"
    rf"|{_CHART}((Chart|requirements)\.(yaml|lock)|values\.yaml|values\.schema\.json|\.helmignore)"
    # Helm skips hidden templates.
    rf"|{_CHART}(templates/[^.].*|crds/.*\.(ya?ml|json)|charts/[^/]+\.tgz)",
    re.DOTALL,
)
_QUOTED = re.compile(r'"([^"\n]*)"|`([^`\n]*)`')
_PRIVATE = re.compile(r"(.*/)?(\..*|.*\.(env|tfvars|tfstate)(\..*)?)")


def read_by_something(git: Git, top: Path, new: Sequence[str], values: Sequence[Path]) -> list[str]:
    """`git` has the folder `top` as its work tree. `values` are the user's, which may name files of the chart."""
    readers = _Readers(git, top.resolve(), new, values)
    return [path for path in new if _READ_BY_NAME.fullmatch(path) or readers.read(path)]


class _Readers:
    def __init__(self, git: Git, top: Path, new: Sequence[str], values: Sequence[Path]) -> None:
        self._git, self._top, self._new, self._values = git, top, new, values

    def read(self, path: str) -> bool:
        # Packages can lie behind a link to a folder.
        if path in self._links and (self._top / path).is_dir():
            return True
        linked = (
            link + path.removeprefix(target)
            for link, target in self._links.items()
            if f"{path}/".startswith(f"{target}/")
        )
        return any(
            _READ_BY_NAME.fullmatch(name)
            or self._embedded(name)
            or self._tested(name)
            or self._in_chart(name)
            for name in (path, *linked)
        )

    def _embedded(self, path: str) -> bool:
        """As Go does it: a pattern that names a folder takes all below, but hidden files only with `all:`."""
        parts = path.split("/")
        for pattern, hidden_too in self._embeds:
            skipped = not hidden_too and any(part.startswith((".", "_")) for part in parts[len(pattern) :])
            if len(parts) >= len(pattern) and all(map(fnmatchcase, parts, pattern)) and not skipped:
                return True
        return False

    def _tested(self, path: str) -> bool:
        """A Go test names it from its own folder, or names the folder that it lies in."""
        named = self._named_by_tests
        return path in named or (posixpath.dirname(path) in named and not _PRIVATE.fullmatch(path))

    def _in_chart(self, path: str) -> bool:
        """A template reads it through `.Files`, by a name that it or a values file gives."""
        for chart, line in self._file_reads:
            if path.startswith(chart):
                within = path.removeprefix(chart)
                globs = [text.replace("%s", "*") for text in _literals(line) if text != "%s"]
                takes_all = re.search(r"\.Files\.As|range.*\.Files\s*-?\}\}", line)
                if (
                    takes_all
                    or within in self._chart_values
                    or any(fnmatchcase(within, one) for one in globs)
                ):
                    return True
        return False

    @functools.cached_property
    def _embeds(self) -> list[tuple[list[str], bool]]:
        found = []
        for file, line in self._grep(r"^[[:space:]]*//go:embed[[:space:]]", "*.go"):
            for word in re.findall(r'"[^"]*"|`[^`]*`|\S+', line)[1:]:
                pattern = word.strip('"`').replace("[^", "[!")
                whole = posixpath.join(posixpath.dirname(file), pattern.removeprefix("all:"))
                found.append((whole.split("/"), pattern.startswith("all:")))
        return found

    @functools.cached_property
    def _named_by_tests(self) -> set[str]:
        named = set()
        for file, line in self._grep(r'["`]', "*_test.go"):
            texts, folder = _literals(line), posixpath.dirname(file)
            # As `filepath.Join` would put them together, too.
            for text in (*texts, "/".join(texts)):
                name = posixpath.dirname(text) if "*" in text else text
                if PurePosixPath(name).name not in ("", ".."):
                    named.add(posixpath.normpath(posixpath.join(folder, name)))
        return named

    @functools.cached_property
    def _file_reads(self) -> list[tuple[str, str]]:
        lines = self._grep(r"[.$][Ff]iles", "charts/*/templates/*")
        return [(f"{file.rpartition('/templates/')[0]}/", line) for file, line in lines]

    @functools.cached_property
    def _chart_values(self) -> set[str]:
        lines = [line for _, line in self._grep(".", "charts/*/values.yaml")]
        for file in self._values:
            with contextlib.suppress(OSError):
                lines += file.read_text(errors="replace").splitlines() if file.is_file() else []
        return {word for line in lines for word in re.findall(r"[\w./-]+", line.partition("#")[0])}

    @functools.cached_property
    def _links(self) -> dict[str, str]:
        """Each link that stays inside the folder, with where it leads."""
        listed = (record.partition("\t") for record in self._git("ls-files", "-z", "--stage").records)
        links = [path for about, _, path in listed if about.startswith("120000")]
        links += [path for path in self._new if (self._top / path).is_symlink()]
        targets = {link: Path(os.path.realpath(self._top / link)) for link in links}
        return {
            link: str(to.relative_to(self._top)) for link, to in targets.items() if self._top in to.parents
        }

    def _grep(self, pattern: str, files: str) -> Iterator[tuple[str, str]]:
        out = self._git.attempt("grep", "--untracked", "-zIE", "-e", pattern, "--", files).out
        for file, line in re.findall(rb"([^\0]+)\0([^\n]*)\n", out):
            yield os.fsdecode(file), os.fsdecode(line)


def _literals(line: str) -> list[str]:
    return [plain or raw for plain, raw in _QUOTED.findall(line)]

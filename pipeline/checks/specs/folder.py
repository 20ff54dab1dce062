"""Reading a `fission spec` folder, or plain YAML of Fission's objects. Whatever is wrong is found before any build."""

import base64
import contextlib
import glob
import hashlib
import itertools
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, ClassVar

import yaml

from pipeline import text
from pipeline.errors import UsageError
from pipeline.evidence import Json
from pipeline.settings.values import is_image

ARCHIVE = "archive://"
# Functions read these by their names.
DATA_KINDS = ("Secret", "ConfigMap")
# Each may be named by those after it.
KINDS = (
    *DATA_KINDS,
    *("Environment", "Package", "Function", "HTTPTrigger"),
    *("TimeTrigger", "KubernetesWatchTrigger", "MessageQueueTrigger"),
)
_MOST_OBJECTS = 200
_MOST_YAML = 4 << 20
_MOST_CODE = 50 << 20
_SHORTEST_SECRET = 6
_DEEPEST = 100


class _SpecLoader(yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader):  # type: ignore[misc]
    """To Fission, a date and a lone `=` are text."""

    yaml_implicit_resolvers: ClassVar = {
        first: [(tag, pattern) for tag, pattern in rules if not tag.endswith((":timestamp", ":value"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


@dataclass(frozen=True)
class CodeFile:
    content: bytes = field(repr=False)
    executable: bool = False


@dataclass(frozen=True)
class Specs:
    name: str
    objects: tuple[Json, ...] = field(repr=False)
    """In the order of KINDS."""
    archives: Mapping[str, Mapping[str, CodeFile]] = field(repr=False)
    """The files of each ArchiveUploadSpec, by their paths in the archive."""
    for_cli: bool
    """Whether it is a spec folder, which has a DeploymentConfig."""
    left_out: tuple[str, ...]
    """The objects of other kinds."""

    def of_kind(self, kind: str) -> list[Json]:
        return [one for one in self.objects if one["kind"] == kind]

    @property
    def images(self) -> list[str]:
        return list(dict.fromkeys(holder["image"] for one in self.objects for holder in image_holders(one)))

    @property
    def secrets(self) -> list[str]:
        return [value for one in self.of_kind("Secret") for value in values_of(one)]

    @property
    def digest(self) -> str:
        files = {
            name: {
                path: (hashlib.sha256(one.content).hexdigest(), one.executable) for path, one in files.items()
            }
            for name, files in self.archives.items()
        }
        return hashlib.sha256(json.dumps([self.objects, files], sort_keys=True).encode()).hexdigest()


def values_of(secret: Json) -> list[str]:
    """Those that are long enough to be masked."""
    found = [str(value) for value in (secret.get("stringData") or {}).values()]
    for value in (secret.get("data") or {}).values():
        with contextlib.suppress(ValueError, TypeError):
            found.append(base64.b64decode(value).decode())
    return [one.strip() for one in found if len(one.strip()) >= _SHORTEST_SECRET]


def image_holders(thing: Json) -> Iterator[Json]:
    """Each part of an Environment or a Function that names an image."""

    def within(value: Any) -> Iterator[Json]:
        if isinstance(value, dict) and isinstance(value.get("image"), str) and value["image"]:
            yield value
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from within(item)

    return within(thing.get("spec") if thing["kind"] in ("Environment", "Function") else None)


def read_specs(place: Path) -> Specs:
    documents = [(file, one) for file in _files(place) for one in _documents(file)]
    objects = [_checked(file, one) for file, one in documents if one["kind"] in KINDS]
    if not any(one["kind"] == "Function" for one in objects):
        raise UsageError(f"{place} has no Function in a .yaml file, so there is nothing to call.")
    if len(objects) > _MOST_OBJECTS:
        raise UsageError(
            f"{place} has {len(objects)} objects, over the limit of {_MOST_OBJECTS}. Name fewer."
        )
    _require_whole(place, objects)
    seen = set[tuple[str, ...]]()
    for one in objects:
        # All go into one namespace, where only these keep their names.
        key = key_of(one)[:: 2 if one["kind"] in DATA_KINDS else 1]
        if key in seen:
            raise UsageError(f"{place} has two of {one['kind']} {key[-1]}. Remove or rename one.")
        seen.add(key)
    uploads = {one.get("name"): (file, one) for file, one in documents if one["kind"] == "ArchiveUploadSpec"}
    archives, root = (
        dict[str, dict[str, CodeFile]](),
        (place if place.is_dir() else place.parent).resolve().parent,
    )
    for package in (one for one in objects if one["kind"] == "Package"):
        for name in (part["url"].removeprefix(ARCHIVE) for part in archive_parts(package)):
            if name not in uploads:
                raise UsageError(
                    f"Package {key_of(package)[2]} names {ARCHIVE}{name}, which {place} does not describe."
                )
            spent = sum(len(one.content) for files in archives.values() for one in files.values())
            archives[name] = archives.get(name) or _archive(*uploads[name], root, _MOST_CODE - spent)
    known = (*KINDS, "ArchiveUploadSpec", "DeploymentConfig")
    return Specs(
        place.name,
        tuple(sorted(objects, key=lambda one: KINDS.index(one["kind"]))),
        archives,
        any(one["kind"] == "DeploymentConfig" for _, one in documents),
        tuple(f"{one['kind']} in {file.name}" for file, one in documents if one["kind"] not in known),
    )


def _require_whole(place: Path, objects: list[Json]) -> None:
    """Or a copy would use the cluster's own object of that name, and call or drain the original."""
    names = {(one["kind"], one["metadata"]["name"]) for one in objects}
    for one in objects:
        spec = one.get("spec") if one["kind"] not in DATA_KINDS else None
        spec, strategy = spec or {}, ((spec or {}).get("InvokeStrategy") or {}).get("ExecutionStrategy") or {}
        called = spec.get("functionref") or {}
        wanted = [("Function", name) for name in (called.get("name"), *(called.get("functionweights") or ()))]
        if strategy.get("ExecutorType") != "container":
            package = (spec.get("package") or {}).get("packageref") or {}
            wanted += [
                ("Environment", (spec.get("environment") or {}).get("name")),
                ("Package", package.get("name")),
            ]
        for kind, name in wanted:
            if name and (kind, str(name)) not in names:
                raise UsageError(
                    f"{one['kind']} {key_of(one)[2]} names the {kind} {name}, which is not in {place}. Add it there."
                )


def key_of(thing: Json) -> tuple[str, str, str]:
    return thing["kind"], thing["metadata"].get("namespace") or "", thing["metadata"]["name"]


def archive_parts(package: Json) -> list[Json]:
    """Its source and its deployment, where they name an ArchiveUploadSpec."""
    parts = (package["spec"].get(name) for name in ("source", "deployment"))
    return [part for part in parts if isinstance(part, dict) and str(part.get("url")).startswith(ARCHIVE)]


def _files(place: Path) -> list[Path]:
    if not place.is_dir():
        return [place]
    ignore = place / ".specignore"
    lines = text.decode(_read(ignore, _MOST_YAML)).splitlines() if ignore.is_file() else []
    patterns = [line.strip().strip("/") for line in lines if line.strip() and not line.startswith("#")]

    def is_wanted(path: Path) -> bool:
        names = [*path.parts, *map(str, (path, *path.parents[:-1]))]
        # Editors and archivers leave hidden files beside the real ones. As for git, the last match decides.
        matching = [
            one for one in (*patterns, ".*") if any(fnmatch(name, one.removeprefix("!")) for name in names)
        ]
        return not matching or matching[-1].startswith("!")

    found = (file for file in place.rglob("*") if file.suffix.lower() in (".yaml", ".yml") and file.is_file())
    return sorted(file for file in found if is_wanted(file.relative_to(place)))


def _read(file: Path, most: int) -> bytes:
    try:
        with file.open("rb") as opened:
            data = opened.read(max(most, 0) + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    if len(data) > most:
        limits = f"{_MOST_YAML >> 20} MB for a YAML file, and {_MOST_CODE >> 20} MB for all the code"
        raise UsageError(f"With {file}, the specs are over the limit of {limits}.")
    return data


def _documents(file: Path) -> Iterator[Json]:
    """A message never quotes the file, which may hold a Secret."""
    chunks, size = list[str](), 0
    try:
        source = text.decode(_read(file, _MOST_YAML))
        # Deep nesting crashes libyaml's loader, but not its parser.
        steps = (
            isinstance(one, yaml.CollectionStartEvent) - isinstance(one, yaml.CollectionEndEvent)
            for one in yaml.parse(source, _SpecLoader)
        )
        if any(depth > _DEEPEST for depth in itertools.accumulate(steps)):
            raise UsageError(f"{file} is nested too deeply.")
        documents = list(yaml.load_all(source, _SpecLoader))
        # An alias can make a small file stand for a huge one.
        for chunk in json.JSONEncoder(default=str).iterencode(documents):
            chunks.append(chunk)
            if (size := size + len(chunk)) > 2 * _MOST_YAML:
                raise UsageError(f"{file} stands for more than {2 * _MOST_YAML >> 20} MB.")
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise UsageError(
            f"{file}{f', line {mark.line + 1}' if mark else ''} is not YAML that Fission reads."
        ) from None
    for document in json.loads("".join(chunks)):
        items = document.get("items") if isinstance(document, dict) else None
        for one in items if isinstance(items, list) else [document]:
            if isinstance(one, dict) and isinstance(one.get("kind"), str):
                if meant := [
                    kind for kind in KINDS if kind != one["kind"] and kind.lower() == one["kind"].lower()
                ]:
                    raise UsageError(f"{file} has the kind {one['kind']}, which is spelled {meant[0]}.")
                yield one


def _checked(file: Path, thing: Json) -> Json:
    """Without what a cluster adds, so that the output of `kubectl get -o yaml` will do."""
    kind, metadata = thing["kind"], thing["metadata"] if isinstance(thing.get("metadata"), dict) else {}
    if not isinstance(name := metadata.get("name"), str) or not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", name):
        raise UsageError(
            f"{file} has a {kind} whose metadata.name is missing, or is not a name in lowercase."
        )
    if (
        kind == "HTTPTrigger"
        and isinstance(spec := thing.get("spec"), dict)
        and not (spec.get("relativeurl") or spec.get("prefix"))
    ):
        raise UsageError(f"In {file}, HTTPTrigger {name} has neither relativeurl nor prefix, in lowercase.")
    for path, form in _FORMS.get(kind, {}).items():
        value: Any = thing
        for key in path.removesuffix("?").split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if not (isinstance(value, form) or (value is None and path.endswith("?"))):
            raise UsageError(
                f"In {file}, {path.removesuffix('?')} of {kind} {name} is missing, or has the wrong form."
            )
    if odd := [one["image"] for one in image_holders(thing) if not is_image(one["image"])]:
        raise UsageError(f"In {file}, {kind} {name} has the image {odd[0][:80]!r}, which is no image's name.")
    kept = {key: metadata[key] for key in ("labels", "annotations") if isinstance(metadata.get(key), dict)}
    kept.get("annotations", {}).pop("kubectl.kubernetes.io/last-applied-configuration", None)
    own = {key: value for key, value in thing.items() if key != "status"}
    return own | {"metadata": {**kept, "name": name, "namespace": str(metadata.get("namespace") or "")}}


# What we ourselves read. The rest is for Fission to judge. A `?` marks what may be absent.
_FORMS: dict[str, dict[str, type]] = {
    "Secret": {"data?": dict, "stringData?": dict},
    "Environment": {"spec.runtime.image": str, "spec.poolsize?": int, "spec.builder?": dict},
    "Package": {"spec.environment.name": str, "spec.source?": dict, "spec.deployment?": dict},
    "Function": {
        "spec": dict,
        **dict.fromkeys(("spec.environment?", "spec.package?", "spec.package.packageref?"), dict),
        **dict.fromkeys(("spec.InvokeStrategy?", "spec.InvokeStrategy.ExecutionStrategy?"), dict),
        **dict.fromkeys(("spec.secrets?", "spec.configmaps?"), list),
    },
    "HTTPTrigger": {
        "spec.functionref": dict,
        "spec.functionref.functionweights?": dict,
        "spec.methods?": list,
        **dict.fromkeys(("spec.relativeurl?", "spec.prefix?", "spec.host?", "spec.method?"), str),
    },
    **{kind: {"spec.functionref": dict} for kind in KINDS[-3:]},
}


def _archive(file: Path, upload: Json, root: Path, room: int) -> dict[str, CodeFile]:
    """As Fission's CLI packs it: each match under its own name, at the top of the archive."""
    include, root = upload.get("include"), root / str(upload.get("rootdir") or "")
    patterns = include if isinstance(include, list) else []
    # Unlike Path.glob, it takes absolute patterns and passes over hidden files, as the CLI does.
    found = (glob.glob(str(pattern), root_dir=root) for pattern in patterns)  # noqa: PTH207
    matches = [Path(root, one) for names in found for one in sorted(names)]
    files = {}
    for match in matches:
        for path in sorted(match.rglob("*")) if match.is_dir() else [match]:
            if path.is_file():
                content = _read(path, room)
                room -= len(content)
                files[path.relative_to(match.parent).as_posix()] = CodeFile(content, os.access(path, os.X_OK))
    if not files:
        raise UsageError(
            f"In {file}, the archive {upload.get('name')} takes {', '.join(map(str, patterns)) or 'nothing'}, "
            f"and {root} has no such file. If it is built or zipped, do that first."
        )
    return files

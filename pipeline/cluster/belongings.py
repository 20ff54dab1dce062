"""The user's own Fission objects and archives: saved before we would destroy them, and brought back afterwards.

A candidate may refuse an object, drop its fields or corrupt its archive. So a saved object is never read anew from
the cluster. It only takes over what has changed there since we last saw it, which is how the user's edits last.
"""

import contextlib
import copy
import functools
import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import TypeAdapter

from pipeline.cluster.helm_release import fission_revisions
from pipeline.cluster.kube import MANAGER, ApiError, Kube, name_of, uid_of
from pipeline.cluster.resources import collection_path, object_path, resources_of
from pipeline.cluster.storage import StorageService, archive_id
from pipeline.cluster.sweep import SMOKE_LABEL
from pipeline.errors import RigError
from pipeline.evidence import Json
from pipeline.lab.state import STATE
from pipeline.progress import Progress
from pipeline.settings.target import Target
from pipeline.text import count
from pipeline.waiting import TimedOut, wait_until

_FORMAT = 1
_MOST_OBJECTS = 1000
_MOST_BYTES = 200_000_000
_API = "fission.io/v1"
# Each may be named by those after it. Every other kind comes last.
_ORDER = ("Environment", "Package", "Function")
_MERGE = "application/merge-patch+json"
_BUILDERMGR_SECONDS = 2


@dataclass
class _Saved:
    """One object, which is one file of the copy."""

    plural: str
    body: Json
    """As the user has it."""
    seen: Json
    """As the cluster last had it."""
    owed: bool = False
    """Whether its absence is our doing. Otherwise the user has deleted it."""
    archives: dict[str, str | None] = field(default_factory=dict)
    """The file of a Package's `source` and `deployment`. None for an archive that was lost before we came."""
    format: int = _FORMAT

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def namespace(self) -> str | None:
        return self.body["metadata"].get("namespace") or None

    @property
    def collection(self) -> str:
        return collection_path(_API, self.plural, self.namespace)

    @property
    def path(self) -> str:
        return object_path(self.collection, self.body)

    @property
    def title(self) -> str:
        return f"{self.kind} {'/'.join(filter(None, (self.namespace, name_of(self.body))))}"

    @property
    def rank(self) -> int:
        return _ORDER.index(self.kind) if self.kind in _ORDER else len(_ORDER)

    @property
    def file(self) -> str:
        return f"{hashlib.sha256(self.path.encode()).hexdigest()[:32]}.json"

    def write(self, folder: Path) -> None:
        _write_private(folder / self.file, json.dumps(vars(self)).encode())

    def follow(self, now: Json) -> None:
        """Takes over what has been edited in the cluster."""
        before = _essence(self.seen)
        if uid_of(now) != uid_of(self.seen):
            writers = {
                one.get("manager")
                for one in now["metadata"].get("managedFields", ())
                if one.get("fieldsV1", {}).keys() - {"f:status"}
            }
            if MANAGER not in writers:
                self.body, self.seen, self.owed, self.archives = copy.deepcopy(now), now, False, {}
                return
            # A run was killed just after it had created the object.
            before = _essence(now) if writers == {MANAGER} else {}
        urls, edited = _urls(self.body), _with_edits(_essence(self.body), before, _essence(now))
        # A new status alone may be a candidate's doing, such as a build that it failed.
        rest = self.body if edited == _essence(self.body) else now
        noted = {"uid": uid_of(self.body), "managedFields": rest["metadata"].get("managedFields", [])}
        self.body = copy.deepcopy(edited) | {"status": rest.get("status", {})}
        self.body["metadata"] |= noted
        self.seen = now
        self.archives = {k: file for k, file in self.archives.items() if _urls(self.body).get(k) == urls[k]}


_FILE = TypeAdapter(_Saved)


class Belongings:
    """The copy is a folder on this machine, which exists only while something may have to be brought back."""

    def __init__(self, kube: Kube, target: Target, progress: Progress) -> None:
        self._kube, self._target, self._progress = kube, target, progress
        # The lab's copy goes when the lab does.
        home = STATE if target.lab else platformdirs.user_state_path("fission-pipeline")
        self._root = home / "saved-objects"
        self.are_away = False
        """Whether this run has saved something since it last brought things back."""

    @functools.cached_property
    def _folder(self) -> Path:
        return self._root / uid_of(self._kube.json("GET", "/api/v1/namespaces/kube-system"))

    def are_saved(self) -> bool:
        """Without any copy on this machine, it asks the cluster nothing."""
        try:
            return any(self._root.glob("*")) and self._folder.is_dir()
        except ApiError as error:
            # An account with narrow rights is a live cluster's, of which nothing is saved.
            if error.status != 403:
                raise
            return False

    def save(self, our_namespaces: Collection[str], *, uninstalling: bool) -> None:
        """Before an uninstall, or else a restart of the storage service. If it raises, neither may happen."""
        present, had_copy = self._present(our_namespaces), self.are_saved()
        if not (had_copy or any(uninstalling or _urls(one.body) for one in present.values())):
            return
        try:
            saved = present | self._caught_up(present)
            if len(saved) > _MOST_OBJECTS:
                raise _too_much()
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._download(saved.values())
        except BaseException:
            if not had_copy:
                shutil.rmtree(self._folder, ignore_errors=True)
            raise
        for one in saved.values():
            one.owed |= uninstalling
            one.write(self._folder)
        self.are_away = True

    def bring_back(self, *, for_good: bool) -> tuple[int, str | None]:
        """Returns how many objects it changed, and a warning about those that are not back whole."""
        self.are_away = False
        with self._progress.step("Bringing back your objects"), contextlib.ExitStack() as stack:
            present = self._present(())
            saved = self._caught_up(present)
            before = {path: one.seen for path, one in saved.items()}
            storage = StorageService(self._kube, self._target.fission_namespace, stack)
            troubles = {}
            for one in saved.values():
                try:
                    self._upload(one, storage)
                except RigError as error:
                    troubles[one.path] = f"Its archive is not back: {error}"
            troubles |= _Placing(self._kube, self._folder, saved, present.keys()).place_all()
        if for_good:
            self._keep_only([saved[path] for path in troubles])
        returned = sum(one.seen != before[path] for path, one in saved.items())
        if not troubles:
            return returned, None
        path, why = next(iter(troubles.items()))
        more = f" and {count(len(troubles) - 1, 'other object')}" if len(troubles) > 1 else ""
        return returned, (
            f"This Fission did not take back your {saved[path].title}{more} whole. {why} What is missing stays "
            f"saved in {self._folder}, and each run tries again. To give it up, delete that folder."
        )

    def _present(self, our_namespaces: Collection[str]) -> dict[str, _Saved]:
        """The user's objects in the cluster, by path."""
        found = []
        for plural in (one["name"] for one in resources_of(self._kube, _API)):
            query = {"labelSelector": f"!{SMOKE_LABEL}", "limit": str(_MOST_OBJECTS + 1)}
            page = self._kube.unless_missing("GET", collection_path(_API, plural, None), query=query) or {}
            if page.get("metadata", {}).get("continue"):
                raise _too_much()
            found += [
                _Saved(plural, copy.deepcopy(thing), thing)
                for thing in page.get("items") or ()
                if "deletionTimestamp" not in thing["metadata"]
                and thing["metadata"].get("namespace") not in our_namespaces
            ]
        notes = (key for one in found for key in one.body["metadata"].get("annotations", {}))
        if any("helm.sh/" in key for key in notes):
            charts = fission_revisions(self._kube, self._target.fission_namespace, self._target.executor)
            found = [one for one in found if not any(chart.made(one.kind, one.body) for chart in charts)]
        return {one.path: one for one in found}

    def _caught_up(self, present: dict[str, _Saved]) -> dict[str, _Saved]:
        """The copy, with the edits and deletions that the cluster has seen since."""
        saved = {}
        for file in sorted(self._folder.glob("*.json")):
            one = _read(file)
            if one.path in present:
                one.follow(present[one.path].seen)
            elif not one.owed:
                file.unlink()
                continue
            saved[one.path] = one
        return saved

    def _download(self, saved: Collection[_Saved]) -> None:
        files = {file for one in saved for file in one.archives.values() if file}
        room = _MOST_BYTES - sum(len(json.dumps(one.body)) for one in saved)
        room -= sum(file.stat().st_size for file in self._folder.iterdir() if file.name in files)
        wanted = [
            (one, k, url) for one in saved for k, url in _urls(one.body).items() if k not in one.archives
        ]
        with contextlib.ExitStack() as stack:
            storage = StorageService(self._kube, self._target.fission_namespace, stack)
            for one, part, url in wanted:
                try:
                    data = storage.download(url, room)
                except RigError as error:
                    raise RigError(
                        f"The archive of your {one.title} cannot be saved, and going on would lose it: {error} "
                        "Repair the storage service, or delete that Package."
                    ) from error
                room -= len(data or b"")
                if room < 0:
                    break
                one.archives[part] = None
                if data is not None:
                    one.archives[part] = name = f"{hashlib.sha256(data).hexdigest()}.archive"
                    _write_private(self._folder / name, data)
        if room < 0:
            raise _too_much()

    def _upload(self, one: _Saved, storage: StorageService) -> None:
        for part, file in one.archives.items():
            if not file:
                continue
            archive = one.body["spec"][part]
            try:
                data = (self._folder / file).read_bytes()
            except OSError as error:
                raise RigError(f"{error.strerror}: {file}.") from error
            if not storage.has(archive["url"], data):
                archive["url"] = storage.upload(archive["url"], data)
                one.write(self._folder)
                if not storage.has(archive["url"], data):
                    raise RigError("The storage service does not give back what it was given.")

    def _keep_only(self, kept: Collection[_Saved]) -> None:
        needed = {file for one in kept for file in (one.file, *one.archives.values())}
        # The objects go first, so that a kill leaves none without its archive.
        for file in sorted(self._folder.iterdir(), key=lambda file: file.suffix != ".json"):
            if file.name not in needed:
                file.unlink()
        if not kept:
            self._folder.rmdir()


class _Placing:
    """One attempt to have the cluster hold the saved objects."""

    def __init__(self, kube: Kube, folder: Path, saved: dict[str, _Saved], present: Collection[str]) -> None:
        self._kube, self._folder, self._saved, self._present = kube, folder, saved, set(present)
        self._unanswered: dict[str, str] = {}
        self._buildermgr_seconds = _BUILDERMGR_SECONDS

    def place_all(self) -> dict[str, str]:
        """Returns why, for each that is not back whole. A refusal may be for want of another, so it goes round."""
        waiting, troubles = sorted(self._saved.values(), key=lambda one: one.rank), dict[str, str]()
        while waiting:
            troubles = {one.path: why for one in waiting if (why := self._try(one))}
            if len(troubles) == len(waiting):
                break
            waiting = [one for one in waiting if one.path in troubles]
        return troubles

    def _try(self, one: _Saved) -> str | None:
        if one.kind in self._unanswered:
            return self._unanswered[one.kind]
        try:
            return self._place(one)
        except ApiError as error:
            # A webhook that is down takes each request to its deadline.
            if error.status >= 500:
                self._unanswered[one.kind] = str(error)
            return str(error)

    def _place(self, one: _Saved) -> str | None:
        if one.path not in self._present:
            if not (wanted := self._with_new_owners(one)):
                return "Its owner is not there."
            if version := self._package(one)[1]:
                _package_ref(wanted)["resourceversion"] = version
            status = _status(one.body)
            one.seen = self._kube.json(
                "POST", one.collection, wanted | ({"status": status} if status else {})
            )
            self._present.add(one.path)
            one.write(self._folder)
        if one.owed and uid_of(one.seen) != uid_of(one.body):
            self._finish(one)
        one.owed = False
        one.write(self._folder)
        self._point_at_archives(one)
        lost = next(_lacking(_essence(one.body), one.seen), None)
        return f"It dropped the field {lost}." if lost else None

    def _finish(self, one: _Saved) -> None:
        """Sets what a create cannot."""
        status = _status(one.body)
        if status and status != _status(one.seen):
            if status.get("buildstatus") in ("succeeded", "failed"):
                self._wait_for_buildermgr(one)
            self._patch(one, {"status": status}, "/status")
        # Or the next server-side apply, such as Helm 4's, would conflict with us.
        managers = one.body["metadata"].get("managedFields", ())
        if any(manager["operation"] == "Apply" for manager in managers):
            self._patch(one, {"metadata": {"managedFields": managers}})

    def _wait_for_buildermgr(self, one: _Saved) -> None:
        """From v1.25.0 it gives each new Package a first status, which would overwrite ours."""
        try:
            wait_until(
                lambda: self._kube.json("GET", one.path).get("status"), "it", self._buildermgr_seconds, 0.02
            )
        except TimedOut:
            self._buildermgr_seconds = 0

    def _point_at_archives(self, one: _Saved) -> None:
        urls = _urls(one.body)
        moved = {
            part: {"url": urls[part]} for part in one.archives if _urls(one.seen).get(part) != urls[part]
        }
        if moved:
            if one.seen.get("status", {}).get("contentHash"):
                self._patch(one, {"status": {"contentHash": None}}, "/status")
            self._patch(one, {"spec": moved})
        package, version = self._package(one)
        if package and package.archives and _package_ref(one.seen).get("resourceversion") != version:
            self._patch(one, {"spec": {"package": {"packageref": {"resourceversion": version}}}})

    def _package(self, one: _Saved) -> tuple[_Saved | None, str | None]:
        """A Function's Package and its version, if that is back and the Function names a version."""
        reference = _package_ref(one.body)
        if reference.get("resourceversion"):
            collection = collection_path(_API, "packages", reference.get("namespace") or one.namespace)
            if (path := f"{collection}/{reference.get('name')}") in self._present & self._saved.keys():
                return self._saved[path], self._saved[path].seen["metadata"]["resourceVersion"]
        return None, None

    def _with_new_owners(self, one: _Saved) -> Json | None:
        """None while an owner is missing, as Kubernetes would delete the object at once."""
        text = json.dumps(_essence(one.body))
        for owner in one.body["metadata"].get("ownerReferences", ()):
            if owner["apiVersion"] == _API:
                served = (kind for kind in resources_of(self._kube, _API) if kind["kind"] == owner["kind"])
                places = (
                    collection_path(_API, kind["name"], one.namespace if kind["namespaced"] else None)
                    for kind in served
                )
                place = next(places, None)
                if not (now := place and self._kube.unless_missing("GET", f"{place}/{owner['name']}")):
                    return None
                # A spec can name its owner's uid too.
                text = text.replace(owner["uid"], uid_of(now))
        return dict(json.loads(text))

    def _patch(self, one: _Saved, change: Json, subresource: str = "") -> None:
        if now := self._kube.unless_missing("PATCH", one.path + subresource, change, form=_MERGE):
            one.seen = now
            one.write(self._folder)


def _essence(thing: Json) -> Json:
    """What a user writes. Controllers add their finalizers again, and an older Fission would never clear them."""
    keys = ("name", "namespace", "labels", "annotations", "ownerReferences")
    metadata = {key: value for key, value in thing["metadata"].items() if key in keys}
    return {key: value for key, value in thing.items() if key != "status"} | {"metadata": metadata}


def _status(thing: Json) -> Json:
    """Without the hash that would take a new URL for new source. A build that we cut short starts over."""
    status = {key: value for key, value in thing.get("status", {}).items() if key != "contentHash"}
    return status | {"buildstatus": "pending"} if status.get("buildstatus") == "running" else status


def _urls(thing: Json) -> dict[str, str]:
    """Of a Package's archives in the storage service, by field."""
    spec = thing.get("spec", {}) if thing["kind"] == "Package" else {}
    urls = {part: str((spec.get(part) or {}).get("url")) for part in ("source", "deployment")}
    return {part: url for part, url in urls.items() if archive_id(url)}


def _package_ref(thing: Json) -> Json:
    package = thing.get("spec", {}).get("package", {}) if thing["kind"] == "Function" else {}
    reference: Json = package.get("packageref", {})
    return reference


def _with_edits(saved: Any, before: Any, now: Any) -> Any:
    """`saved`, with the changes that lead from `before` to `now`."""
    if before == now:
        return saved
    if not (isinstance(saved, dict) and isinstance(now, dict)):
        return now
    before = before if isinstance(before, dict) else {}
    edited = {key: _with_edits(saved.get(key), before.get(key), now.get(key)) for key in saved | now}
    return {key: value for key, value in edited.items() if value is not None}


def _lacking(wanted: Any, now: Any, name: str = "") -> Iterator[str]:
    """The fields that hold something in `wanted`, and that `now` does not have."""
    if isinstance(wanted, dict):
        for key, value in wanted.items():
            yield from _lacking(value, now.get(key) if isinstance(now, dict) else None, f"{name}.{key}")
    elif isinstance(wanted, list) and isinstance(now, list):
        for pair in zip(wanted, now, strict=False):
            yield from _lacking(*pair, name)
    elif wanted and now is None:
        yield name[1:]


def _read(file: Path) -> _Saved:
    try:
        fields = json.loads(file.read_bytes())
        if fields["format"] > _FORMAT:
            raise RigError(f"{file} was written by a newer fission-pipeline. Upgrade this one.")
        return _FILE.validate_python(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise RigError(
            f"{file}, which holds an object of yours, is damaged. Repair it or delete it."
        ) from error


def _write_private(file: Path, data: bytes) -> None:
    """After a kill or a power cut, `file` holds the old data or the new, whole."""
    draft = file.with_name("draft")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as out:
        out.write(data)
        out.flush()
        os.fsync(out.fileno())
    draft.replace(file)


def _too_much() -> RigError:
    return RigError(
        f"Your own Fission objects must be saved first, and they are more than {_MOST_OBJECTS:,} or, with their "
        f"archives, larger than {_MOST_BYTES // 10**6} MB. Delete some, or use another cluster."
    )

"""What a user has made outlives a run. Helm and the API server are real; the storage service's pod is a stand-in."""

import contextlib
import email
import itertools
import json
import secrets
import shutil
import stat
import threading
from collections import defaultdict
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from unittest import mock
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from pipeline.cluster import belongings
from pipeline.cluster.install import Kit
from pipeline.cluster.kube import Kube
from pipeline.cluster.lock import ClusterLock, lock_cluster
from pipeline.cluster.sweep import SMOKE_LABEL
from pipeline.cluster.workloads import Version
from pipeline.errors import RigError, Unproven
from pipeline.process import run
from pipeline.progress import Progress
from pipeline.sample import sample_patch
from pipeline.settings.target import Target, Timeouts
from pipeline.source.components import CHART_FOLDER, CRDS_FOLDER
from pipeline.waiting import wait_until
from tests.support.bare import bare_server
from tests.support.stand_in_pods import READY

KINDS = ("environments", "packages", "functions", "httptriggers", "timetriggers")
STORAGE = "/apis/apps/v1/namespaces/fission/deployments/storagesvc"
MERGE = {"Content-Type": "application/merge-patch+json"}
BUILT = {"buildstatus": "succeeded", "buildlog": "done"}
NEW_STORAGE = {"storagesvc": Version("registry.invalid/bundle:2")}


class Killed(BaseException):
    """Stands for SIGKILL, in a run that has no `with` to tidy up after it."""


@pytest.fixture(autouse=True)
def pods():
    """No pod is needed."""


@pytest.fixture(autouse=True)
def target():
    """No settings file is needed."""


@pytest.fixture(scope="module")
def server(able_machine, tmp_path_factory):
    with bare_server(tmp_path_factory.mktemp("belongings")) as own:
        own.api.post("/api/v1/namespaces", json={"metadata": {"name": "other"}}).raise_for_status()
        yield own


class Storage(ThreadingHTTPServer):
    """Each pod template has archives of its own. The image's tag says how it misbehaves."""

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), StorageHandler)
        self.api, self._pods = api, defaultdict(dict)

    def pod(self):
        deployment = self.api.get(STORAGE).json()
        tag = deployment["spec"]["template"]["spec"]["containers"][0]["image"].rpartition(":")[2]
        return tag, self._pods[deployment["metadata"]["uid"], deployment["metadata"]["generation"]]

    def put(self, data):
        self.pod()[1][name := f"/fission/{secrets.token_hex(4)}"] = data
        return name

    def get(self, url):
        return self.pod()[1].get(parse_qs(urlsplit(url).query)["id"][0])


class StorageHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        data = self.server.get(self.path)
        self.reply(404 if data is None else 200, data or b"")

    def do_POST(self):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        form = email.message_from_bytes(head + self.rfile.read(int(self.headers["Content-Length"])))
        data = form.get_payload(0).get_payload(decode=True)
        name = self.server.put(data[:-1] if self.server.pod()[0] == "corrupts" else data)
        self.reply(200, json.dumps({"id": name}).encode())

    def reply(self, status, data):
        self.send_response(500 if self.server.pod()[0] == "fails" else status)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Said(Progress):
    def __init__(self):
        self.warnings = []

    def warn(self, text):
        self.warnings.append(text)


class World:
    """A disposable cluster, and a user with a function in it."""

    def __init__(self, server, kube, config, storage, folder):
        self.api, self.kube, self.storage, self.folder, self.said = server.api, kube, storage, folder, Said()
        target = Target(lab=False, disposable=True, timeouts=Timeouts(roll=30))
        self.cluster = SimpleNamespace(kube=kube, kubeconfig=config, target=target)
        self.base = Kit(
            folder / "base", (), "registry.invalid/bundle:1", "registry.invalid/fetcher:1", "base"
        )

    def run(self, **options):
        return lock_cluster(self.cluster, self.said, **options)

    def run_that_never_ends(self):
        return ClusterLock(self.cluster, mock.Mock(), self.said)

    def restore(self):
        with self.run(forget_kept=True) as lock:
            return lock.restored

    def kit(self, stamp="", **versions):
        """Another chart. `versions` are merged into the first version of the CRD that each names."""
        folder = shutil.copytree(self.base.folder, self.folder / secrets.token_hex(4))
        for plural, change in versions.items():
            file = folder / CRDS_FOLDER / f"fission.io_{plural}.yaml"
            crd = yaml.safe_load(file.read_text())
            crd["spec"]["versions"][0] |= change
            file.write_text(yaml.safe_dump(crd))
        return replace(self.base, folder=folder, stamp=stamp)

    def make(self, kind, name, spec, namespace="default", status=None, **metadata):
        body = {"apiVersion": "fission.io/v1", "kind": kind, "metadata": {"name": name, **metadata}}
        body |= {"spec": spec} | ({"status": status} if status else {})
        reply = self.api.post(at(f"{kind.lower()}s", "", namespace).rstrip("/"), json=body)
        return reply.raise_for_status().json()

    def make_function(self):
        stored = {
            part: {"url": f"http://storagesvc.fission/v1/archive?id={self.storage.put(part.encode())}"}
            for part in ("source", "deployment")
        }
        self.make("Environment", "mine", {"version": 3}, labels={"a": "b"}, annotations={"c": "d"})
        package = self.make("Package", "mine", stored, status=BUILT)
        reference = {"name": "mine", "resourceversion": package["metadata"]["resourceVersion"]}
        self.make("Function", "mine", {"package": {"packageref": reference}})
        self.make("HTTPTrigger", "mine", {"relativeurl": "/mine", "host": "mine.invalid"})
        self.make("TimeTrigger", "mine", {"cron": "@every 1h"}, "other")
        return self.view()

    def raw(self):
        lists = {kind: self.api.get(f"/apis/fission.io/v1/{kind}") for kind in KINDS}
        return {
            f"{kind}/{one['metadata']['name']}": one
            for kind, reply in lists.items()
            for one in (reply.json()["items"] if reply.is_success else ())
        }

    def view(self):
        """With each archive's content in place of its URL, and whether each reference is up to date."""
        things = self.raw()
        for one in things.values():
            if reference := one["spec"].get("package", {}).get("packageref"):
                package = things.get(f"packages/{reference['name']}", {"metadata": {}})
                reference["resourceversion"] = reference["resourceversion"] == package["metadata"].get(
                    "resourceVersion"
                )
        for one in things.values():
            for part in {"source", "deployment"} & one["spec"].keys():
                one["spec"][part]["url"] = self.storage.get(one["spec"][part]["url"])
            one["metadata"] = {
                key: one["metadata"].get(key) for key in ("namespace", "labels", "annotations")
            }
        return things

    def copy(self):
        return list((self.folder / "state").glob("*/saved-objects/**/*"))


def at(plural, name="mine", namespace="default"):
    return f"/apis/fission.io/v1/namespaces/{namespace}/{plural}/{name}"


def schema(**spec):
    fields = {"type": "object", "properties": {"spec": {"type": "object", **spec}}}
    return {"schema": {"openAPIV3Schema": fields}}


REFUSES = schema(required=["new"], properties={"new": {"type": "string"}})
DROPS_HOST = schema(properties={"relativeurl": {"type": "string"}, "new": {"type": "string", "default": "x"}})


@pytest.fixture
def world(server, sample, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    folder = shutil.copytree(sample, tmp_path / "base")
    run(["git", "checkout", "timer"], cwd=folder, seconds=30)
    run(["git", "apply", sample_patch("whole/storage")], cwd=folder, seconds=30)
    shutil.rmtree(folder / ".git")
    config = yaml.safe_load(server.kubeconfig.read_text())
    with contextlib.closing(Kube(config, direct=True)) as kube, Storage(server.api) as storage:
        threading.Thread(target=storage.serve_forever, args=(0.01,), daemon=True).start()
        way = SimpleNamespace(url=f"http://127.0.0.1:{storage.server_port}")

        def pods_of(_kube, workload):
            return [{**workload.template, "metadata": {"name": "pod"}, "status": READY}]

        for module in ("install", "lock"):
            monkeypatch.setattr(f"pipeline.cluster.{module}.wait_rolled", mock.Mock())
        monkeypatch.setattr("pipeline.cluster.storage.pods_of", pods_of)
        monkeypatch.setattr("pipeline.cluster.storage.Forward", lambda *_: contextlib.nullcontext(way))
        monkeypatch.setattr("pipeline.cluster.install.Kit.save", mock.Mock())
        monkeypatch.setattr("pipeline.cluster.install.Kit.saved", lambda *_: made.base)
        made = World(server, kube, config, storage, tmp_path)
        server.api.delete("/api/v1/namespaces/fission/configmaps").raise_for_status()
        installer = made.run_that_never_ends().installer()
        installer.uninstall()
        installer.install(made.base, must_start=False)
        yield made
        storage.shutdown()


def test_the_users_objects_are_there_under_a_candidates_chart_and_after_it(world):
    before = world.make_function()
    world.make("Function", "ours", {}, labels={SMOKE_LABEL: "smoke-1"})
    candidate = world.kit()
    charts = {
        "apiVersion": "fission.io/v1",
        "kind": "Environment",
        "metadata": {"name": "charts"},
        "spec": {},
    }
    (candidate.folder / CHART_FOLDER / "templates/more.yaml").write_text(yaml.safe_dump(charts))
    with world.run() as lock:
        lock.install(candidate, then=world.base)
        during = world.view()
        modes = {stat.S_IMODE(path.stat().st_mode) for path in world.copy()}
    assert during.pop("environments/charts")
    assert before["packages/mine"]["spec"]["source"]["url"] == b"source"
    assert (during, world.view()) == (before, before)
    assert (modes, world.copy(), world.said.warnings) == ({0o600, 0o700}, [], [])


def test_a_built_package_stays_built_where_its_status_is_a_subresource(world):
    before = world.make_function()

    def buildermgr():
        def is_new():
            reply = world.api.get(at("packages"))
            return reply.is_success and "status" not in reply.json()

        wait_until(is_new, "the Package", 60)
        world.api.patch(at("packages") + "/status", json={"status": {"buildstatus": "none"}}, headers=MERGE)

    (thread := threading.Thread(target=buildermgr)).start()
    with world.run() as lock:
        lock.install(world.kit("newer", packages={"subresources": {"status": {}}}))
    thread.join()
    assert world.view() == before


def test_owners_and_field_managers_still_hold(world):
    owner = world.make("TimeTrigger", "owner", {})["metadata"]["uid"]
    reference = {"apiVersion": "fission.io/v1", "kind": "TimeTrigger", "name": "owner", "uid": owner}
    world.make("Package", "owned", {"ownerUID": owner}, ownerReferences=[reference])

    def apply(version):
        body = {"apiVersion": "fission.io/v1", "kind": "Environment", "metadata": {"name": "mine"}}
        body["spec"] = {"version": version}
        form = {"Content-Type": "application/apply-patch+yaml"}
        return world.api.patch(at("environments"), params={"fieldManager": "helm"}, json=body, headers=form)

    apply(2).raise_for_status()
    with world.run() as lock:
        lock.install(world.base)
    owned, now = world.raw()["packages/owned"], world.raw()["timetriggers/owner"]["metadata"]["uid"]
    assert owned["metadata"]["ownerReferences"][0]["uid"] == owned["spec"]["ownerUID"] == now != owner
    assert apply(3).is_success


def test_what_a_candidate_refuses_drops_or_corrupts_is_back_as_it_was(world):
    before = world.make_function()
    with world.run() as lock:
        candidate = world.kit(functions=REFUSES, httptriggers=DROPS_HOST)
        lock.install(replace(candidate, bundle="registry.invalid/bundle:corrupts"), then=world.base)
        during = world.view()
        lock.install(replace(world.kit(), bundle="registry.invalid/bundle:fails"), then=world.base)
    assert "functions/mine" not in during
    assert during["httptriggers/mine"]["spec"] == {"relativeurl": "/mine", "new": "x"}
    assert during["packages/mine"]["spec"]["source"]["url"] == b"sourc"
    assert (world.view(), world.copy()) == (before, [])
    assert "Package default/mine and 2 other objects" in world.said.warnings[0]


def test_what_the_last_fission_refuses_stays_saved_and_the_users_later_changes_last(world):
    before = world.make_function()
    with world.run() as lock:
        lock.install(world.kit("older", packages=REFUSES, httptriggers=DROPS_HOST))
    [warning] = world.said.warnings
    assert f"saved in {world.copy()[0]}," in warning
    world.api.delete(at("environments")).raise_for_status()
    world.api.patch(at("httptriggers"), json={"spec": {"relativeurl": "/moved"}}, headers=MERGE)
    with world.run() as lock:
        lock.install(world.base)
    del before["environments/mine"]
    before["httptriggers/mine"]["spec"]["relativeurl"] = "/moved"
    assert (world.view(), world.copy()) == (before, [])


def test_what_the_user_does_after_a_kill_lasts_through_the_restore(world):
    world.make_function()
    world.run_that_never_ends().install(world.kit(), then=world.base)
    for plural in ("environments", "httptriggers"):
        world.api.delete(at(plural)).raise_for_status()
    world.make("HTTPTrigger", "mine", {"relativeurl": "/anew"})
    world.make("Environment", "another", {"version": 2})
    url = f"http://storagesvc.fission/v1/archive?id={world.storage.put(b'edited')}"
    world.api.patch(at("packages"), json={"spec": {"source": {"url": url}}}, headers=MERGE)
    left = world.view()
    left["functions/mine"]["spec"]["package"]["packageref"]["resourceversion"] = True
    assert "Brought back 5 objects of yours." in world.restore()
    assert (world.view(), world.copy()) == (left, [])


def test_a_chart_that_does_not_install_loses_nothing_and_does_not_block_the_next_run(world):
    before, broken = world.make_function(), world.kit("broken")
    (broken.folder / CHART_FOLDER / "templates/more.yaml").write_text("{{ fail }}")
    with mock.patch.object(Kit, "saved", lambda *_: broken), pytest.raises(Unproven), world.run() as lock:
        lock.install(broken)
    with world.run() as lock:
        lock.install(world.base)
    assert (world.view(), world.copy()) == (before, [])


@contextlib.contextmanager
def killed_after(world, is_last):
    """`is_last` is asked after each change to the cluster or to the copy."""
    request, write = world.kube.request, belongings._write_private

    def step(what):
        if is_last(what):
            raise Killed

    def watched_request(method, path, *arguments, **options):
        reply = request(method, path, *arguments, **options)
        if method != "GET":
            step(f"{method} {path}")
        return reply

    with (
        mock.patch.object(world.kube, "request", watched_request),
        mock.patch.object(belongings, "_write_private", lambda *both: (write(*both), step("write"))),
        contextlib.suppress(Killed),
    ):
        yield


def test_restore_brings_the_archives_back_wherever_a_roll_was_killed(world):
    before, ended = world.make_function(), False
    for steps in range(100):
        with killed_after(world, lambda _, left=itertools.count(steps, -1): next(left) <= 0):  # noqa: B008
            world.run_that_never_ends().roll(NEW_STORAGE)
            ended = True
        world.restore()
        assert (steps, world.view(), world.copy()) == (steps, before, [])
        if ended:
            break
    assert ended
    assert steps > 15


@pytest.mark.parametrize(
    "last", [f"DELETE {at('functions')}", f"POST {at('httptriggers').removesuffix('/mine')}"]
)
def test_restore_brings_everything_back_after_a_kill_in_the_middle_of_an_install(world, last):
    before = world.make_function()
    with killed_after(world, last.__eq__):
        world.run_that_never_ends().install(world.kit(httptriggers=DROPS_HOST), then=world.base)
        pytest.fail("It was not killed.")
    world.restore()
    assert (world.view(), world.copy()) == (before, [])


def test_restore_finishes_the_install_of_another_commit_that_was_killed(world):
    before = world.make_function()
    with mock.patch("pipeline.cluster.install.Installer.install", side_effect=Killed), pytest.raises(Killed):
        world.run_that_never_ends().install(world.base)
    assert world.raw() == {}
    world.restore()
    assert (world.view(), world.copy()) == (before, [])


def test_only_a_roll_of_the_storage_service_touches_anything_and_archives_outlive_it(world):
    before, raw = world.make_function(), world.raw()
    with world.run() as lock:
        lock.roll({"router": Version("registry.invalid/bundle:2")})
        assert world.copy() == []
    assert world.raw() == raw
    with world.run() as lock:
        lock.roll(NEW_STORAGE)
        assert world.view() == before
    assert (world.view(), world.copy()) == (before, [])
    assert {name for name, one in world.raw().items() if one != raw[name]} == {
        "packages/mine",
        "functions/mine",
    }


def test_nothing_is_saved_for_a_user_who_has_made_nothing(world):
    with world.run() as lock:
        lock.roll(NEW_STORAGE)
        lock.install(world.kit(), then=world.base)
    assert not (world.folder / "state").exists()


@pytest.mark.parametrize("obstacle", ["objects", "bytes", "storage"])
def test_what_cannot_be_saved_stops_the_run_before_any_change(world, monkeypatch, obstacle):
    world.make_function()
    if obstacle == "storage":
        monkeypatch.setattr(StorageHandler, "do_GET", lambda handler: handler.reply(500, b""))
    elif obstacle == "objects":
        monkeypatch.setattr(belongings, "_MOST_OBJECTS", 4)
    else:
        monkeypatch.setattr(belongings, "_MOST_BYTES", 50_000)
        url = f"http://storagesvc.fission/v1/archive?id={world.storage.put(bytes(50_000))}"
        world.make("Package", "large", {"source": {"url": url}})
    before = world.raw(), world.kube.items("deployments", "fission")
    for change in (
        lambda lock: lock.install(world.kit(), then=world.base),
        lambda lock: lock.roll({"router": Version("registry.invalid/bundle:2"), **NEW_STORAGE}),
    ):
        with pytest.raises(RigError, match=r"Delete some|delete that Package"), world.run() as lock:
            change(lock)
        assert (world.raw(), world.kube.items("deployments", "fission"), world.copy()) == (*before, [])


def test_an_archive_that_was_lost_before_the_run_stops_nothing(world):
    spec = {"source": {"url": "http://storagesvc.fission/v1/archive?id=gone"}}
    world.make("Package", "mine", spec)
    with world.run() as lock:
        lock.install(replace(world.kit(), bundle="registry.invalid/bundle:fails"), then=world.base)
    assert (world.raw()["packages/mine"]["spec"], world.copy()) == (spec, [])


@pytest.mark.parametrize(("text", "said"), [('{"format": 2}', "newer"), ("{", "damaged")])
def test_a_copy_that_cannot_be_read_is_left_alone(world, text, said):
    world.make_function()
    world.run_that_never_ends().roll(NEW_STORAGE)
    next(path for path in world.copy() if path.suffix == ".json").write_text(text)
    files = world.copy()
    with pytest.raises(RigError, match=said):
        world.restore()
    assert world.copy() == files


@pytest.mark.parametrize("volume", [{"emptyDir": {}}, {"persistentVolumeClaim": {"claimName": "disk"}}])
def test_a_live_cluster_rolls_its_storage_service_only_if_the_archives_outlive_the_pod(world, volume):
    container = {"name": "storagesvc", "volumeMounts": [{"name": "disk", "mountPath": "/fission"}]}
    pod = {"containers": [container], "volumes": [{"name": "disk", **volume}]}
    form = {"Content-Type": "application/strategic-merge-patch+json"}
    world.api.patch(STORAGE, json={"spec": {"template": {"spec": pod}}}, headers=form).raise_for_status()
    world.cluster.target = Target(lab=False, roll="all")
    with world.run() as lock:
        left_out = {"router", "executor", "timer", "storagesvc"} - lock.workloads().keys()
    assert (left_out, len(world.said.warnings)) == (
        ({"storagesvc"}, 1) if "emptyDir" in volume else (set(), 0)
    )

import base64
import codecs

import pytest

from pipeline.bisect.question import Question
from pipeline.checks.plan import plan_smoke
from pipeline.checks.scenario.format import Scenario
from pipeline.checks.specs.copy import copy_of
from pipeline.checks.specs.folder import key_of, read_specs
from pipeline.checks.specs.routes import requests_for
from pipeline.errors import UsageError
from pipeline.flows.shard_settings import setting_digests
from pipeline.settings.target import Target
from tests.support.specs import objects, thing, write_specs

IMAGE = "localhost:1/shout"
SECRET = {"kind": "Secret", "metadata": {"name": "key"}, "data": {"a": base64.b64encode(b"sesame").decode()}}


def route(name, **spec):
    return thing("HTTPTrigger", name, functionref={"type": "name", "name": "shout"}, **spec)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\t\n").encode(),
        lambda text: f"---\n# nothing\n---\n{text}---\n".encode(),
    ],
)
def test_specs_read_the_same_however_they_were_saved(tmp_path, saved):
    folder = write_specs(tmp_path, objects(IMAGE))
    clean = read_specs(folder)
    (folder / "all.yaml").write_bytes(saved((folder / "all.yaml").read_text()))
    (folder / "._all.yaml").write_bytes(b"\0\5\26\7")
    assert read_specs(folder).digest == clean.digest
    assert (clean.images, clean.for_cli) == ([IMAGE], True)


def test_an_archive_holds_each_match_under_its_own_name_and_its_content_counts(tmp_path):
    upload, *rest = objects(IMAGE)
    folder = write_specs(tmp_path, [{**upload, "include": ["web/*", "hello.txt"]}, *rest])
    (tmp_path / "web/lib").mkdir(parents=True)
    for name in ("web/app.py", "web/.env", "web/lib/a.py"):
        (tmp_path / name).write_text(name)
    before = read_specs(folder)
    assert list(before.archives["code"]) == ["app.py", "lib/a.py", "hello.txt"]
    (tmp_path / "hello.txt").write_text("other")
    assert read_specs(folder).digest != before.digest


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda all_: all_[:3], "has no Function"),
        (lambda all_: all_[1:], "names archive://code, which"),
        (lambda all_: [{**all_[0], "include": ["gone.py"]}, *all_[1:]], "takes gone.py, and"),
        (lambda all_: [all_[0], *all_[2:]], "Package shout names the Environment shout, which is not in"),
        (lambda all_: [*all_, {**route("a", prefix="/a"), "kind": "HttpTrigger"}], "is spelled HTTPTrigger"),
        (lambda all_: [*all_, route("a", relativeURL="/a")], "has neither relativeurl nor prefix"),
        (lambda all_: [*all_, all_[3]], "two of Function shout"),
        (lambda all_: [*all_, thing("Environment", "bare")], "spec.runtime.image of Environment bare"),
        (lambda all_: [*all_, thing("Environment", "odd", runtime={"image": "A b"})], "no image's name"),
        (lambda all_: [*all_, route("odd", prefix="/a", methods="GET")], "spec.methods of HTTPTrigger odd"),
        (lambda all_: [*all_, {"kind": "Function", "metadata": 3}], "metadata.name is missing"),
        (lambda all_: [*all_, *(route(f"r{n}", prefix="/a") for n in range(200))], "over the limit of 200"),
    ],
)
def test_what_is_wrong_with_specs_is_named(tmp_path, change, said):
    with pytest.raises(UsageError, match=said):
        read_specs(write_specs(tmp_path, change(objects(IMAGE))))


def test_a_mistake_is_placed_without_quoting_a_secret_and_an_ignored_file_is_not_read(tmp_path):
    folder = write_specs(tmp_path, [*objects(IMAGE), SECRET])
    (folder / "bad.yaml").write_text("kind: Secret\nstringData: {a: sesame: x}\n")
    with pytest.raises(UsageError, match=r"bad\.yaml, line 2 is not YAML") as refusal:
        read_specs(folder)
    assert "sesame" not in str(refusal.value)
    (folder / ".specignore").write_text("*.yaml\n!all.yaml\n")
    assert read_specs(folder).secrets == ["sesame"]
    assert "sesame" not in repr(plan_smoke(Target(specs=folder), [], None, 10))


def test_a_copy_names_only_other_copies_and_a_secret_keeps_its_name(tmp_path):
    given = objects(IMAGE)
    given[1]["spec"] |= {
        "poolsize": 250,
        "runtime": {"image": IMAGE, "podspec": {"containers": [{"name": "shout"}]}},
    }
    given[3]["spec"]["secrets"] = [{"name": "key", "namespace": "tenant"}]
    specs = read_specs(write_specs(tmp_path, [*given, SECRET]))
    names = {key_of(one): "key" if one["kind"] == "Secret" else f"new-{one['kind']}" for one in specs.objects}
    _, environment, package, function, trigger = (
        copy_of(one, names, "smoke", "label", "loaded/{}".format)["spec"] if "spec" in one else None
        for one in specs.objects
    )
    assert (environment["poolsize"], environment["runtime"]) == (
        2,
        {"image": f"loaded/{IMAGE}", "podspec": {"containers": [{"name": "new-Environment"}]}},
    )
    assert (
        package["environment"] == function["environment"] == {"name": "new-Environment", "namespace": "smoke"}
    )
    assert function["package"]["packageref"] == {"name": "new-Package", "namespace": "smoke"}
    assert function["secrets"] == [{"name": "key", "namespace": "smoke"}]
    assert trigger["functionref"]["name"] == "new-Function"


def test_each_route_gets_a_plain_request_unless_a_scenario_has_one_for_it(tmp_path):
    routes = [
        route("item", relativeurl="/items/{kind:[a-z]+}/{id:[0-9]{1,3}}", methods=["PUT", "GET"]),
        route("order", relativeurl="/orders/{id}", method="POST"),
        route("chat", prefix="/chat"),
    ]
    specs = read_specs(write_specs(tmp_path, [*objects(IMAGE), *routes]))
    assert list(requests_for(specs, [])) == ["GET /shout", "GET /items/a/1", "POST /orders/1", "GET /chat"]
    order = {"call": {"route": "/orders/7", "method": "POST", "body": "x"}}
    steps = [order, order, {"websocket": {"route": "/chat/room", "send": ["hi"]}}]
    assert list(requests_for(specs, [Scenario.model_validate({"version": 1, "steps": steps})])) == [
        "POST /orders/7",
        "POST /orders/7 (2)",
        "GET /shout",
        "GET /items/a/1",
    ]


def test_the_specs_and_upstreams_tests_count_only_against_the_control_and_all_has_neither(tmp_path):
    plan = plan_smoke(Target(specs=write_specs(tmp_path, objects(IMAGE))), ["upstream"], None, 10)
    assert (plan.guards, plan.checks[0]) == ({"specs", "upstream"}, "healthy")
    assert not {"specs", "upstream"} & set(plan_smoke(Target(), ["all"], None, 10).checks)


def test_other_code_makes_another_search_and_another_shard(tmp_path):
    target = Target(specs=write_specs(tmp_path, objects(IMAGE)))

    def identity():
        plan = plan_smoke(target, [], None, 10)
        return Question("fission", target, plan, (), 0.95, 60).key, setting_digests(target, plan, b"salt")

    before = identity()
    (tmp_path / "hello.txt").write_text("other")
    assert [one == other for one, other in zip(before, identity(), strict=True)] == [False, False]

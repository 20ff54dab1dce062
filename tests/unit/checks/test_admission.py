import pytest

from pipeline.checks.plan import plan_smoke
from pipeline.errors import UsageError
from pipeline.fission.admission import Admission
from pipeline.settings.target import Target

USUAL = {"requests": {"cpu": "10m"}, "limits": {"cpu": "200m"}}


@pytest.mark.parametrize(
    ("limits", "asked", "limit"),
    [
        ([], "10m", "200m"),
        ([{"type": "PersistentVolumeClaim", "min": {"storage": "1Gi"}}], "10m", "200m"),
        ([{"type": "Container", "min": {"cpu": "50m"}}], "50m", "200m"),
        (
            [{"type": "Container", "min": {"cpu": "50m"}}, {"type": "Pod", "min": {"cpu": "1"}}],
            "1000m",
            "1000m",
        ),
        ([{"type": "Container", "max": {"cpu": "100m"}}], "10m", "100m"),
        ([{"type": "Container", "max": {"cpu": "5m"}}], "5m", "5m"),
        ([{"type": "Container", "maxLimitRequestRatio": {"cpu": "3"}}], "67m", "200m"),
    ],
)
def test_the_runtime_asks_for_the_nearest_that_every_limit_allows(limits, asked, limit):
    fitted = Admission(limits=tuple(limits)).resources(USUAL)
    assert fitted == {"requests": {"cpu": asked}, "limits": {"cpu": limit}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_users_spec_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "spec.yaml").write_text("poolsize: 3\r\nimagepullsecret: no\r\n", encoding=encoding)
    plan = plan_smoke(Target(environment_spec=tmp_path / "spec.yaml"), (), None, 10)
    assert plan.environment_spec == {"poolsize": 3, "imagepullsecret": "no"}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is empty"),
        ("- a", "keys and values"),
        ("a: [", "not YAML"),
        ("kind: Environment\nspec: {}", "only what is under"),
        ("runtime: 3", "at runtime: 3 is not"),
        ("builder: {podspec: {containers: [a]}}", r"at builder.podspec.containers\[0\]"),
    ],
)
def test_a_spec_of_the_wrong_shape_is_refused_before_any_build(tmp_path, text, said):
    (tmp_path / "spec.yaml").write_text(text)
    with pytest.raises(UsageError, match=said):
        plan_smoke(Target(environment_spec=tmp_path / "spec.yaml"), (), None, 10)


def test_a_podspec_of_the_users_keeps_its_own_and_gains_what_a_restricted_namespace_needs():
    podspec = {"nodeSelector": {"a": "b"}, "containers": [{"name": "fetcher", "workingDir": "/tmp"}]}
    secured = Admission(restricted=True).secured("env", {"runtime": {"image": "i", "podspec": podspec}})
    podspec = secured["runtime"]["podspec"]
    users = {one["name"]: one["securityContext"]["runAsUser"] for one in podspec["containers"]}
    assert users == {"env": 65532, "fetcher": 65532}
    assert (podspec["nodeSelector"], podspec["containers"][0]["workingDir"]) == ({"a": "b"}, "/tmp")


def test_elsewhere_an_environment_stays_as_it_is():
    assert Admission().secured("env", {"runtime": {"image": "i"}}) == {"runtime": {"image": "i"}}

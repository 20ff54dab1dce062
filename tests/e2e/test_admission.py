"""Namespaces that have rules for pods, and engines of another architecture."""

import contextlib

import pytest

from pipeline.errors import RigError
from pipeline.image.engine import Engine
from pipeline.image.recipe import BuildFailed, recipe_for
from pipeline.sample import sample_patch
from pipeline.verdict.wording import CONTROL_NO_BETTER
from tests.support.live import FIX, applied, listed, thing

ENFORCE = "pod-security.kubernetes.io/enforce"
QUICK = ("--no-control", "--no-lines", "--check=reuse", "--invokes=4")
# The sample's fetcher asks for 10m and 16Mi, so on a pod's sum these shut out only our usual runtime.
LIMITS = [{"type": "Pod", "min": {"cpu": "300m", "memory": "100Mi"}}]


@contextlib.contextmanager
def restricted(cluster):
    cluster.kubectl("label", "namespace/default", f"{ENFORCE}=restricted")
    try:
        yield
    finally:
        cluster.kubectl("label", "namespace/default", f"{ENFORCE}-")


def test_the_smoke_runs_in_a_restricted_namespace_with_a_limit_range(cli, installed, sample):
    limits = listed(thing("v1", "LimitRange", "floor", "default", spec={"limits": LIMITS}))
    with restricted(installed), applied(installed, limits):
        done = cli.json("validate", "--src", sample, "--base-patch", sample_patch("podspec"), *FIX, *QUICK)
    assert (done.code, done.trials["live-read.patch"]["checks"][0]["pods"]) == (0, 1), done


def test_pods_that_are_still_refused_are_an_error_that_quotes_the_rule(cli, installed):
    (cli.folder / "spec.yaml").write_text("resources: {limits: {memory: 3Gi}}")
    limits = [{"type": "Container", "max": {"memory": "1Gi"}}]
    with applied(installed, listed(thing("v1", "LimitRange", "roof", "default", spec={"limits": limits}))):
        done = cli.json(
            "smoke", "--environment-spec=spec.yaml", waits={"pipeline.fission.readiness._SETTLE_SECONDS": 0.5}
        )
    reason = done.trials["deployed"]["reason"]
    assert done.code == 4, done
    for said in ("default refuses the pool's pods", "is 1Gi, but limit is 3Gi", "--environment-spec"):
        assert said in reason


GREEDY = """
version: 1
steps:
  - apply:
      apiVersion: fission.io/v1
      kind: Environment
      metadata: {name: big}
      spec: {version: 3, poolsize: 1, runtime: {image: "${runtime-image}"}, resources: {limits: {memory: 3Gi}}}
  - get: {kind: Pod, labels: {environmentName: "${big}"}}
    expect: {count: 1}
    within: 2s
"""


def test_a_scenario_whose_pod_is_refused_on_the_control_too_blames_no_patch(cli, installed, sample):
    (cli.folder / "greedy.yaml").write_text(GREEDY)
    limits = [{"type": "Container", "max": {"memory": "1Gi"}}]
    with applied(installed, listed(thing("v1", "LimitRange", "roof", "default", spec={"limits": limits}))):
        done = cli.json("validate", "--src", sample, *FIX, *QUICK, "--check=greedy.yaml")
    trial = done.trials["live-read.patch"]
    assert (done.code, trial["verdict"]) == (4, "error"), done
    assert "is 1Gi, but limit is 3Gi" in trial["reason"] and CONTROL_NO_BETTER in trial["reason"]


def test_an_image_for_another_architecture_than_the_nodes_is_never_made(lab, tmp_path):
    (tmp_path / "app").write_text("binary")
    recipe = recipe_for(f"FROM {lab.base_image}\nCOPY app /\n", "app", "riscv64", None, {})
    with contextlib.closing(Engine(lab.docker_host, 60)) as engine, pytest.raises(RigError) as refused:
        engine.build(recipe, tmp_path / "app", "other:1")
    assert "did not build for the nodes' linux/riscv64" in str(refused.value)
    assert not isinstance(refused.value, BuildFailed)

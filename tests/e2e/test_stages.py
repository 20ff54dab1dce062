"""The stages as commands of their own."""

import json
import subprocess

from pipeline.sample import sample_patch
from tests.support.branches import Fork
from tests.support.cli import NO_HOPE


def test_build_roll_smoke_and_restore_work_one_by_one(cli, installed, sample):
    templates = installed.templates()
    image = cli.json("build", "--src", sample, "--patch", sample_patch("live-read")).trials[
        "live-read.patch"
    ]["image"]

    assert cli("roll", "--image", image).code == 0
    assert cli("smoke", "--invokes", "4").code == 0
    assert set(installed.images().values()) == {image}

    assert cli("restore").code == 0
    assert installed.templates() == templates
    assert installed.leftovers() == []
    assert "Nothing to restore" in cli("restore").out


def test_an_image_that_cannot_be_pulled_ends_the_roll_early_as_an_error(cli, installed):
    templates = installed.templates()
    ended = cli.json("roll", "--image", "localhost:5000/absent:1")
    assert ended.code == 4, ended
    assert "ImagePull" in ended.trials["image"]["reason"]
    assert installed.templates() == templates


def test_an_image_that_left_the_registry_is_pushed_again(cli, installed, sample):
    build = ("build", "--src", sample, "--repository", "localhost:5000/vanishing")
    [first] = cli.json(*build).result["trials"]
    digest = first["image"].partition("@")[2]
    delete = f"import urllib.request as r; r.build_opener(r.ProxyHandler({{}})).open(r.Request('http://127.0.0.1:5000/v2/vanishing/manifests/{digest}', method='DELETE'))"  # noqa: E501
    subprocess.run([*installed.lab.enter, "python3", "-c", delete], check=True, timeout=30)

    [second] = cli.json(*build).result["trials"]

    assert second["verdict"] == "pass"
    assert "image" not in second["cached"]
    assert second["binary_sha256"] == first["binary_sha256"]


def test_a_quota_that_the_leak_exhausts_is_a_fail_and_one_without_room_an_error(cli, installed):
    def smoke_under(pods, waits=None):
        installed.kubectl("create", "quota", "tight", f"--hard=pods={pods},limits.cpu=20,requests.memory=8Gi")
        try:
            return cli.json("smoke", "--call-timeout", "4", waits=waits)
        finally:
            installed.kubectl("delete", "quota", "tight")

    leaked, cramped = smoke_under(3), smoke_under(2, NO_HOPE)

    assert leaked.code == 1, leaked
    assert [call["status"] for call in leaked.trials["deployed"]["checks"][0]["invokes"]] == [
        200,
        200,
        200,
        None,
    ]
    assert cramped.code == 4, cramped
    assert "No room" in cramped.trials["deployed"]["reason"]
    assert installed.leftovers() == []


def test_prepare_and_cleanup_commands_make_and_remove_the_smokes_namespace(cli, installed):
    kubectl = installed.lab.bin_dir / "kubectl"
    namespace = {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": "NAME", "labels": {"fission.io/tenant": "true"}},
    }
    (cli.folder / "namespace.json").write_text(json.dumps(namespace))
    prepare = f"sh -c 'sed s/NAME/$SMOKE_NAMESPACE/ namespace.json | {kubectl} create -f -'"
    cleanup = f"sh -c '{kubectl} delete namespace $SMOKE_NAMESPACE'"

    ended = cli.json("smoke", "--invokes", "4", "--prepare", prepare, "--cleanup", cleanup)

    assert ended.code == 1, ended
    assert ended.trials["deployed"]["checks"][0]["function"].startswith("smoke-")
    assert "did not make namespace default" in str(cli("smoke", "--namespace=default", "--prepare=false"))
    assert installed.leftovers() == []


def test_a_fork_with_a_shell_step_is_smoked_in_the_default_namespace_of_its_values(cli, installed):
    """It comes last, as it leaves another Fission installed."""
    fork = Fork(cli.folder / "fork")
    steps = "RUN apk add ca-certificates\nUSER app\nCOPY --chmod=555 --link \\\n "
    fork.branch("own", {"cmd/fission-bundle/Dockerfile": [("COPY", steps)]}, base="bad")
    (values := cli.folder / "values.yaml").write_text("defaultNamespace: team-functions\n")
    flags = ("--src", fork.path, "--values", values, "--check=reuse", "--invokes=4", "--no-control")

    ended = cli.json("validate", "--patch", sample_patch("live-read"), *flags)

    trial = ended.trials["live-read.patch"]
    assert (ended.code, trial["checks"][0]["function"].partition("/")[0]) == (0, "team-functions"), ended
    assert "without `RUN apk add ca-certificates`, `USER app`" in " ".join(trial["warnings"])
    installed.kubectl("delete", "namespace", "team-functions", "--wait=false")

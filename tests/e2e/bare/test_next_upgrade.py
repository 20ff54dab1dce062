"""What `--keep` says of the next Helm upgrade. Helm 4 upgrades by a server-side apply, under the name `helm`."""

import json

import pytest

from pipeline.cluster.workloads import Workload
from pipeline.flows.release import NEXT_UPGRADE, set_image
from tests.support.live import FIX
from tests.support.stand_in_pods import ORIGINAL


@pytest.mark.parametrize("renamed", [False, True])
def test_the_next_upgrade_puts_the_charts_image_back_as_the_advice_says(cli, cluster, renamed):
    def upgrade(*flags):
        apply = ("apply", "--server-side", "--field-manager=helm", "-n", "fission", "-f", "-", *flags)
        cluster.kubectl(*apply, stdin=json.dumps(chart), check=False)
        return cluster.images()["router"]

    for name in ("router", "executor"):
        flag = [{"op": "add", "path": "/spec/template/spec/containers/0/args", "value": [f"--{name}Port"]}]
        cluster.kubectl("patch", f"deployment/{name}", "-n", "fission", "--type=json", "-p", json.dumps(flag))
    [router] = cluster.items("deployments", "-n", "fission", "-l", "svc=router")
    chart = {key: router[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": "router"}}
    upgrade()
    # Its bundle has a timer that is not rolled, so no Helm command is offered.
    kept = cli.json(
        "validate", *FIX, "--rev=timer", "--no-control", "--check-command", "true", "--yes", "--keep"
    )
    assert any(NEXT_UPGRADE in note for note in kept.result["notes"]), kept
    image = "registry.invalid/release:1" if renamed else cluster.images()["router"]
    cluster.kubectl(*set_image(Workload("router", "deployments", router), image)[1:])

    assert image != ORIGINAL
    assert upgrade() == (image if renamed else ORIGINAL)
    assert upgrade(*(word.rstrip(".") for word in NEXT_UPGRADE.split() if word.startswith("--"))) == ORIGINAL

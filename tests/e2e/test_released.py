"""What tests/released cannot show without a cluster."""

import json

from tests.released.user import stored

RESTART = "fission-pipeline/restart"


def test_restore_undoes_a_record_of_the_first_release(cli, installed):
    """The record is that of a run that was killed in its smoke, after an earlier run had kept an image."""
    config_map, before = stored("restore-record.json"), installed.images()
    record = json.loads(config_map["data"]["record"])
    workloads = {
        one["metadata"]["name"]: one for one in installed.items("deployments", "--namespace=fission")
    }
    for entry in record["rolled"]:
        entry["uid"] = workloads[entry["name"]]["metadata"]["uid"]
        entry["original"]["image"] = before[entry["name"]]
    config_map["data"]["record"] = json.dumps(record)
    installed.kubectl("create", "--namespace=fission", "--filename=-", stdin=json.dumps(config_map))

    for entry in record["rolled"]:
        workload = f"deployment/{entry['name']}"
        installed.kubectl("set", "image", "--namespace=fission", workload, f"*={entry['ours'][-1]}")
    [smoked], [made], [prepared] = record["smoked"], record["namespaces"], record["prepared"]
    package = {
        "apiVersion": "fission.io/v1",
        "kind": "Package",
        "metadata": {"name": f"{smoked['name']}-1", "labels": {"fission-pipeline/smoke": smoked["name"]}},
        "spec": {"environment": {"name": smoked["name"], "namespace": smoked["namespace"]}},
        "status": {"buildstatus": "none"},
    }
    installed.kubectl("create", "--namespace", smoked["namespace"], "--filename=-", stdin=json.dumps(package))
    installed.kubectl("create", "namespace", made)

    ended = cli("restore", env={"FISSION_PIPELINE_CLEANUP": "sh -c 'echo $SMOKE_NAMESPACE > cleaned'"})
    assert ended.code == 0, ended
    assert installed.images() == before
    templates = installed.templates()
    for entry in record["rolled"]:
        assert templates[entry["name"]]["metadata"]["annotations"][RESTART] == entry["original"]["restart"]
    assert (cli.folder / "cleaned").read_text() == f"{prepared}\n"
    assert installed.leftovers() == []

"""A user's function in the lab, whose code is an archive in the sample's storage service."""

import contextlib
from urllib.parse import urlsplit

from pipeline.cluster.connection import connect
from pipeline.cluster.storage import StorageService
from pipeline.progress import Progress
from pipeline.settings.target import Target
from tests.support import live
from tests.support.cli import patches

REVISION = "timer"
STORAGE_CHANGE = """--- a/pkg/storagesvc/storagesvc.go
+++ b/pkg/storagesvc/storagesvc.go
@@ -35,3 +35,4 @@
 func Serve(address string) error {
+\tprintln("hello")
 \tmux := http.NewServeMux()
 \tmux.HandleFunc("/v1/archive", archive)
"""


def test_a_function_and_its_archive_outlive_a_chart_a_storage_roll_and_a_kill(cli, cluster, sample):
    source = ("--src", sample, "--rev", REVISION, *patches("whole/storage", flag="--base-patch"))
    assert cli("install", *source).code == 0
    with connect(Target(), Progress()) as lab, contextlib.ExitStack() as stack:
        url = StorageService(lab.kube, "fission", stack).upload(
            "http://storagesvc.fission/v1/archive", b"report"
        )
    environment, package, *others = live.tenant_objects("default", live.runtime_image())
    environment["spec"]["terminationGracePeriod"] = 1
    package["spec"]["deployment"] = {"type": "url", "url": url}
    (change := cli.folder / "storage-change.patch").write_text(STORAGE_CHANGE)
    validate = ("validate", *source, "--function=88", "--check=reuse", "--invokes=4", "--repeat=1")
    validate += ("--no-control", "--no-lines", "--patch", change)

    def archive():
        now = cluster.kubectl("get", "package/88", "-o=jsonpath={.spec.deployment.url}")
        service = "/api/v1/namespaces/fission/services/storagesvc/proxy"
        return now, cluster.kubectl("get", f"--raw={service}/v1/archive?{urlsplit(now).query}")

    with live.applied(cluster, live.listed(environment, package, *others)):
        ended = cli.json(*validate, *patches("whole/chart-harmless"))
        found = [(trial["verdict"], trial["deployed"]) for trial in ended.result["trials"]]
        assert found == [("pass", ["storagesvc"]), ("pass", ["chart"])], ended
        after_the_run = archive()

        cli.start(*validate, "--check-command", "sleep 60").wait_for("Smoking").kill()
        assert cli("restore").code == 0
        assert cli("smoke", "--function=88", "--invokes=4").code == 0
        assert (after_the_run[1], archive()[1]) == ("report", "report")
        assert len({url, after_the_run[0], archive()[0]}) == 3
    assert list(cluster.lab.state_dir.glob("saved-objects/*")) == []

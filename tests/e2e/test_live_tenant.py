"""The user's own function, behind their front end, on a cluster that only SSH reaches."""

import json
import threading

import httpx
import pytest

from pipeline.waiting import wait_until
from tests.support import live
from tests.support.cli import NO_HOPE
from tests.support.front_end import front_end
from tests.support.live import FIX, ROUTE, TENANT, left_as_found, write_target
from tests.support.sshd import Sshd, processes

TOKEN = "tenant-token-41f9c07b"


@pytest.fixture(scope="module")
def router(installed):
    with live.tenant(installed) as address:
        yield address


@pytest.fixture
def front(router, tmp_path):
    (tmp_path / "terraform.tfvars").write_text(f'region = "north"\napi_token = "{TOKEN}"\n')
    with front_end(tmp_path, router, TOKEN) as served:
        yield served


@pytest.fixture
def target(cli, lab, sample, front):
    calls = {"calls.url": front.url, "calls.token_file": "terraform.tfvars", "calls.ca_file": front.ca_file}

    def write(**settings):
        write_target(cli.folder, lab, sample, namespace=TENANT, functions=["88"], **calls | settings)

    write()
    return write


@pytest.fixture
def host(lab, tmp_path_factory, target):
    with Sshd(tmp_path_factory.mktemp("sshd")) as server:
        server.give(lab.bin_dir / "kubectl", lab.kubeconfig, lab.docker_host)
        over_ssh = {"ssh": server.destination, "ssh_args": server.ssh_args, "ssh_docker": True}
        target(kubeconfig=None, context=None, docker_host=None, **over_ssh)
        yield server


def test_validate_works_through_ssh_alone_and_shows_the_token_nowhere(cli, cluster, host, front):
    theirs = cluster.items("functions,packages", "-n", TENANT)
    command_lines = set()
    with left_as_found(cluster):
        run = cli.start("validate", *FIX, "--yes", "--format", "json")

        def ended():
            command_lines.update(line for _, _, line in processes())
            return run.process.poll() is not None

        wait_until(ended, "the run", 300, 0.05)
        done = run.wait()
    assert done.code == 0, done
    control, fixed = done.result["control"], done.trials["live-read.patch"]
    assert (control["verdict"], fixed["verdict"], fixed["effect"]) == ("fail", "pass", "fixes")
    # The control stops as soon as the leak is proven, and each side runs three times.
    assert front.seen == [("POST", f"/fn{ROUTE}", 200)] * (3 + 10) * 3
    assert (fixed["checks"][0]["runs"], fixed["checks"][0]["failures"]) == (3, 0)
    assert "a restart alone" in " ".join(done.result["notes"])
    assert live.specialized(cluster, TENANT) == []
    assert cluster.items("functions,packages", "-n", TENANT) == theirs
    assert any(host.destination in line for line in command_lines)
    saved = [path.read_text() for path in (cli.folder / "results").rglob("*") if path.is_file()]
    assert len(saved) > 3
    cluster_token = (cluster.lab.state_dir / "etc/tokens.csv").read_text().partition(",")[0]
    for text in (done.out, done.err, *saved, *command_lines):
        assert TOKEN not in text
        assert cluster_token not in text


def test_a_tunnel_that_drops_mid_smoke_never_becomes_a_fail(cli, cluster, host):
    with left_as_found(cluster):
        arguments = ("--no-control", "--fresh-namespace", "--namespace-label", "fission.io/tenant=true")
        run = cli.start("validate", *FIX, *arguments, "--invokes", "20", "--yes", "--format", "json")
        wait_until(lambda: cluster.items("pods", "-A", "-l", "managed=false"), "the first call", 90)
        host.drop_connections()
        done = run.wait()
    assert "dropped" in done.err
    assert (done.code, done.trials["live-read.patch"]["verdict"]) in ((0, "pass"), (4, "error")), done


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"calls.token_file": "stale.tfvars"}, "HTTP 401"),
        ({"calls.url": "https://127.0.0.1:PORT/wrong{route}"}, "HTTP 404"),
        ({"calls.ca_file": None}, "CERTIFICATE_VERIFY_FAILED"),
    ],
)
def test_a_front_end_that_turns_us_away_is_an_error(cli, cluster, target, front, settings, said):
    (cli.folder / "stale.tfvars").write_text('api_token = "expired"')
    target(**json.loads(json.dumps(settings).replace("PORT", str(front.port))))
    with left_as_found(cluster):
        done = cli.json("smoke", "--yes", waits=NO_HOPE)
    assert done.code == 4, done
    assert said in done.trials["deployed"]["reason"]


def test_a_leak_fails_within_a_tight_quota_and_gives_its_pods_back(cli, cluster, target):
    quota = live.thing("v1", "ResourceQuota", "tight", TENANT, spec={"hard": {"pods": "3"}})
    with live.applied(cluster, live.listed(quota)), left_as_found(cluster):
        done = cli.json("smoke", "--insecure", "--yes")
    assert done.code == 1, done
    assert done.trials["deployed"]["cause"]["id"] == "validity-panic"
    assert live.specialized(cluster, TENANT) == []


def test_a_quota_with_no_room_for_a_leak_is_an_error_before_any_call(cli, cluster, target, front):
    quota = live.thing("v1", "ResourceQuota", "tight", TENANT, spec={"hard": {"pods": "2"}})
    with live.applied(cluster, live.listed(quota)):
        done = cli.json("smoke", "--yes", waits=NO_HOPE)
    assert done.code == 4, done
    assert "quota tight" in done.trials["deployed"]["reason"]
    assert front.seen == []


def test_pods_taken_by_other_peoples_calls_are_no_fail_and_are_left_alone(
    cli, cluster, target, front, router
):
    def call_once_ours_have_begun(ms):
        wait_until(lambda: front.seen, "our first call", 90, 0.005)
        httpx.post(router + ROUTE, params={"ms": ms}, timeout=60, trust_env=False)

    # The slow one is still being served when our calls end, so the router has not counted it yet.
    others = [threading.Thread(target=call_once_ours_have_begun, args=(ms,)) for ms in (0, 8000)]
    for other in others:
        other.start()
    done = cli.json("smoke", "--yes")
    for other in others:
        other.join()
    assert done.code == 4, done
    assert "Someone else made 2 calls" in done.trials["deployed"]["reason"]
    left = live.specialized(cluster, TENANT)
    assert len(left) >= 3

    again = cli.json("smoke", "--yes")
    assert again.code == 1, again
    assert left[0] in " ".join(again.trials["deployed"]["warnings"])
    assert live.specialized(cluster, TENANT) == left

import time

from tests.support.live import FIX, left_as_found


def test_no_check_starts_while_the_old_router_lingers_and_can_still_answer(cli, cluster, pods):
    [old] = cluster.kubectl("get", "pods", "-n", "fission", "-l", "svc=router", "-o", "name").split()

    def linger(finalizers):
        cluster.kubectl(
            "patch", old, "-n", "fission", "--type=merge", f'-p={{"metadata":{{"finalizers":{finalizers}}}}}'
        )

    with left_as_found(cluster):
        linger('["example.test/pre-stop"]')
        try:
            run = cli.start("validate", *FIX, "--no-control", "--check-command", "true", "--yes")
            pods.wait_for_candidate()
            time.sleep(3)  # many times what a roll takes here
            early = run.said()
        finally:
            linger("null")
        done = run.wait()
    assert ("Smoking" in early, "Smoking" in done.err, done.code) == (False, True, 0), done

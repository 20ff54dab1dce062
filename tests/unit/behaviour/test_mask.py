import json

import pytest

from pipeline.behaviour.mask import Masker, masked


def names(pool, app):
    return {pool: "${pool}", f"{pool}-1": "${fn}", f"{app}-a-long-alias": "${a-long-alias}"}


def deployment(pool, app, uid, version, address, order):
    request = json.dumps({"name": f"{pool}-1", "resourceVersion": version, "uid": uid})
    containers = [
        {"name": "fetcher", "command": ["/fetcher", request]},
        {"name": pool, "image": f"r/i@sha256:{uid[:8] * 8}"},
    ]
    return {
        "metadata": {
            "name": f"newdeploy-{app}-a--default-{uid[-17:]}",
            "generation": int(version),
            "annotations": {"executorInstanceId": uid[:8], "pool": f"poolmgr-{pool}-default-{version}"},
            "managedFields": [{"time": version}],
        },
        "spec": {
            "clusterIP": address,
            "containers": containers[::order],
            "since": f"2026-01-0{version[0]}T10:00:00Z",
        },
    }


def test_two_runs_of_one_build_are_masked_alike():
    runs = (
        ("smoke-0a1b2c3d", "smoke-aaaabbbb", "0b7e3f4a-1111-4222-abcd-0123456789ab", "1234", "10.0.0.5", 1),
        (
            "smoke-99887766",
            "smoke-12345678",
            "ffeeddcc-aaaa-4bbb-8ccc-ba9876543210",
            "98765",
            "10.0.3.77",
            -1,
        ),
    )
    first, second = (Masker().tree(deployment(*run), names(*run[:2])) for run in runs)
    assert first == second
    assert first["metadata"]["name"].startswith("newdeploy-${a-long-alias}-")


@pytest.mark.parametrize("text", ["203.0.113.7", "given-value", "17m", "/userfunc/deployarchive", "7" * 64])
def test_what_a_variation_gives_is_left_as_it_is(text):
    assert masked(text, names("smoke-0a1b2c3d", "smoke-aaaabbbb")) == text


def test_a_secret_is_never_recorded_and_a_change_of_it_still_shows():
    def both(password):
        secret = {"kind": "Secret", "data": {"a": password}}
        return masker.tree([secret, {"name": "AUTH_PASSWORD", "value": password}], {})

    masker = Masker()
    assert "hunter2" not in json.dumps(both("hunter2"))
    assert both("hunter2") == both("hunter2") != both("hunter3")


def test_two_long_texts_that_differ_at_their_ends_stay_apart():
    first, second = (Masker().tree("long " * 1000 + end, {}) for end in "ab")
    assert first != second and len(first) < 500

import os

import pytest

from pipeline.cluster.kubeconfig import as_file, read_kubeconfig
from pipeline.errors import UsageError


@pytest.fixture
def ambient(tmp_path, monkeypatch):
    (tmp_path / "one").write_text(
        "current-context: live\n"
        "contexts: [{name: live, context: {cluster: a, user: a}}, {name: dev, context: {cluster: b, user: b}}]\n"
        "users: [{name: a, user: {token: live-secret}}]\n"
    )
    (tmp_path / "two").write_text(
        "clusters: [{name: b, cluster: {server: 'https://127.0.0.1:1', certificate-authority: ca.crt}}]\n"
        "users: [{name: b, user: {token: dev-secret}}]\n"
    )
    monkeypatch.setenv(
        "KUBECONFIG", os.pathsep.join(str(tmp_path / name) for name in ("one", "absent", "two"))
    )


def test_the_ambient_context_is_never_used_unasked(ambient):
    with pytest.raises(UsageError, match="--context"):
        read_kubeconfig(None, None)


def test_a_childs_kubeconfig_holds_the_named_context_alone_and_is_private(ambient, tmp_path):
    with as_file(read_kubeconfig(None, "dev")) as path:
        text, mode = path.read_text(), path.stat().st_mode
    assert "dev-secret" in text
    assert "live" not in text
    assert str(tmp_path / "ca.crt") in text
    assert mode & 0o077 == 0
    assert not path.exists()


def test_an_unknown_context_is_named_with_the_known_ones(ambient):
    with pytest.raises(UsageError, match=r"'prod'.*dev, live"):
        read_kubeconfig(None, "prod")


def test_a_malformed_kubeconfig_is_not_quoted(tmp_path):
    (tmp_path / "bad").write_text("users: [{token: s3cret\n")
    with pytest.raises(UsageError) as raised:
        read_kubeconfig(tmp_path / "bad", "dev")
    assert "s3cret" not in str(raised.value)

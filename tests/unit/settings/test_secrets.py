import os

from pipeline.settings.load import load_settings
from pipeline.settings.secrets import secrets_in

VALUES = """
authentication: {enabled: true, authPassword: router-pass, existingSecret: my-secret-name, token: "true"}
persistence: {s3: {secretAccessKey: 0123456789, region: eu-west-1}}
env: [{name: DB_PASSWORD, value: from-a-variable}, {name: LEVEL, value: verbose}]
store: postgres://me:p%40ssword@db/x
loop: &loop [*loop]
"""
TFVARS = 'api_token = "the-runs-token"\nregion = "us-east-1"\ndb = {\n  password = "nested-one" # old\n}\n'


def test_the_secrets_of_the_settings_are_found_and_ordinary_values_are_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "src").mkdir()
    (tmp_path / "values.yaml").write_text(VALUES)
    (tmp_path / "tenant.tfvars").write_text(TFVARS)
    (tmp_path / "src/.env").write_text("GH_TOKEN=from/the+checkout\nLEVEL=verbose\n")
    headers = ["X-Key: Key header-secret", "Content-Type: application/json", "X-Tenant: tenant-one", "X-A: b"]
    options = {"src": "src", "values": ["values.yaml"], "token_file": "tenant.tfvars", "header": headers}
    settings = load_settings(options | {"namespace": "tenant-one", "function": ["f"]}, {})
    assert secrets_in(settings, {"HTTPS_PROXY": "http://me:pass@proxy"}) == {
        *("router-pass", "0123456789", "from-a-variable", "p%40ssword", "p@ssword", "the-runs-token"),
        *("nested-one", "from/the+checkout", "Key header-secret", "header-secret", "me:pass@"),
    }


def test_a_token_in_a_pipe_is_left_for_the_smoke_to_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reading, writing = os.pipe()
    os.write(writing, b"piped-token")
    os.close(writing)
    secrets_in(load_settings({"token_file": f"/dev/fd/{reading}", "function": ["f"]}, {}), {})
    with os.fdopen(reading) as pipe:
        assert pipe.read() == "piped-token"

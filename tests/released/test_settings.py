"""Each key of the first release's pipeline.toml, and each of its variables, still takes effect."""

import os
import pty

import pytest

from tests.released.user import FILES, URL, assert_holds, stored

APPLY = ("apply", "--patch", "fix.patch", "--format", "json")
RECORDED = stored("recorded-settings.json")

# The targets of every-key.toml again.
VARIABLES = {
    "tenant": {
        "KUBECONFIG": "/etc/tenant/kubeconfig",
        "CONTEXT": "tenant-context",
        "SSH": "me@cluster.invalid",
        "SSH_ARGS": "-o ProxyCommand=false",
        "SSH_DOCKER": "true",
        "FISSION_NAMESPACE": "serverless",
        "ROUTER": "front",
        "EXECUTOR": "back",
        "REPOSITORY": "registry.invalid/me/candidates",
        "PULL_REPOSITORY": "inside.invalid/me/candidates",
        "RELEASE_REPOSITORY": "registry.invalid/me/bundle",
        "BASE_IMAGE": "registry.invalid/static:1",
        "NAMESPACE": "tenant-a",
        "FUNCTION": "88 api",
        "URL": "https://functions.invalid/fn{route}",
        "METHOD": "POST",
        "BODY": '{"name": "Zoë"}',
        "HEADER": "'X-Tenant: a' 'Accept: text/plain'",
        "TOKEN_ENV": "API_TOKEN",
        "INSECURE": "1",
        "BUILD_TIMEOUT": "901",
        "PUSH_TIMEOUT": "302",
        "ROLL_TIMEOUT": "303",
        "POD_TIMEOUT": "44",
        "CALL_TIMEOUT": "25",
        "COMMAND_TIMEOUT": "66.5",
    },
    "fresh": {
        "CONTEXT": "fresh-context",
        "KUBECONFIG": "no-kubeconfig",
        "REPOSITORY": "registry.invalid/me/candidates",
        "DOCKER_HOST": "unix:///released/no-docker.sock",
        "VALUES": "values.yaml",
        "NAMESPACE_LABEL": "fission.io/tenant=true team=a",
        "NAMESPACE_ANNOTATION": "'example.com/owner=team a'",
        "PREPARE": "sh prepare.sh",
        "CLEANUP": "./bin/remove --now",
        "RUNTIME_IMAGE": "registry.invalid/node-env:22",
        "RUNTIME_CODE": "hello.js",
        "RUNTIME_PULL_SECRET": "pull",
        "TOKEN_FILE": "tenant.tfvars",
        "TOKEN_KEY": "tenant_token",
        "CA_FILE": "front-end.crt",
    },
}


def variables(**values):
    return {f"FISSION_PIPELINE_{name}": str(value) for name, value in values.items()}


def test_pipeline_toml_is_found_and_gives_the_source_the_results_and_the_target(user):
    (user.folder / "every-key.toml").rename(user.folder / "pipeline.toml")
    [result] = user.documents(*APPLY)
    assert_holds(result["settings"], RECORDED["tenant"])
    assert (user.folder / "runs" / result["id"] / "result.json").is_file()


@pytest.mark.parametrize(("file", "target"), [("every-key.toml", "fresh"), ("from-init.toml", "prod")])
def test_each_key_of_a_target_takes_effect(user, file, target):
    [result] = user.documents(*APPLY, "--src", URL, env=variables(SETTINGS=file, TARGET=target))
    assert_holds(result["settings"], RECORDED[target])


@pytest.mark.parametrize("target", VARIABLES)
def test_each_variable_takes_effect(user, target):
    env = variables(**VARIABLES[target], SRC=URL, RESULTS="elsewhere", CACHE=user.folder / "kept")
    [result] = user.documents(*APPLY, env=env)
    assert_holds(result["settings"], RECORDED[target])
    assert (user.folder / "elsewhere" / result["id"] / "result.json").is_file()
    assert any((user.folder / "kept").iterdir())


def test_a_flag_outranks_a_variable_and_a_variable_the_file(user):
    smoke = ("smoke", "--settings", "from-init.toml", "--target", "prod", "--format", "json")
    env = variables(FRESH_NAMESPACE="yes")
    plans = user.documents("--dry", *smoke, *smoke, "--namespace", "of-the-flag", env=env)
    assert "new namespace" in " ".join(plans[0]["plan"])
    assert "of-the-flag" in " ".join(plans[1]["plan"])


def test_a_missing_go_would_be_fetched_into_the_folder_for_tools(user, empty_cluster):
    (user.folder / "go").symlink_to("/bin/false")
    # Both this folder and the default lie under a file, so nothing is downloaded.
    env = variables(TOOLS=user.folder / "check.sh/chosen") | {
        "XDG_CACHE_HOME": str(user.folder / "check.sh"),
        "PATH": f"{user.folder}{os.pathsep}{os.environ['PATH']}",
    }
    flags = ("--src", URL, "--repository", "registry.invalid/bundle", "--yes", "--format", "json")
    done = user("build", *flags, *empty_cluster, env=env)
    assert done.code == 4, done
    assert "chosen" in done.out + done.err


def test_debug_adds_a_traceback_to_an_error(user):
    done = user("report", "--run", "no-such-run", env=variables(DEBUG=1))
    assert done.code == 2, done
    assert "Traceback" in done.err


def test_no_color_and_columns_shape_the_table(user):
    [run] = FILES.glob("results/*-build")

    def on_a_terminal(**env):
        ours, theirs = pty.openpty()
        with os.fdopen(ours, "rb", buffering=0) as screen, os.fdopen(theirs, "wb") as terminal:
            done = user("report", "--run", run, env={"TERM": "xterm", **env}, stdout=terminal)
            assert done.code == 0, done
            return screen.read(4096).decode()

    wide, narrow = on_a_terminal(COLUMNS="200"), on_a_terminal(COLUMNS="30", NO_COLOR="1")
    assert "\x1b[" in wide
    assert "\x1b[" not in narrow
    assert narrow.count("\n") > wide.count("\n")

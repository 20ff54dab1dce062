import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.errors import UsageError
from pipeline.settings.layers import OF_TARGET
from pipeline.settings.load import load_settings, recorded
from pipeline.settings.target import DERIVED, Calls, Target, Timeouts

PROD = '[targets.prod]\ncontext = "big"\n'


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(text=None, env=None, **options):
    if text is not None:
        Path("pipeline.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_settings(options, {f"FISSION_PIPELINE_{key}": value for key, value in (env or {}).items()})


def refusal(*arguments, **options):
    with pytest.raises(UsageError) as caught:
        load(*arguments, **options)
    return str(caught.value)


def test_with_nothing_said_the_target_is_the_lab():
    settings = load(
        env={"CACHE": "x", "DEBUG": "1", "CONTEXT": " "}, context=None, insecure=False, function=[]
    )
    assert dataclasses.astuple(settings)[:2] == ("fission-src", Path("results"))
    assert (settings.target, settings.file) == (Target(), None)
    assert load(PROD).target == Target()


def test_a_bare_context_is_a_target_that_inherits_nothing():
    text = f'default_target = "prod"\n{PROD}namespace = "tenant"\n[targets.lab]\nnamespace = "mine"'
    assert load(text, context="lab").target == Target("lab", lab=False, context="lab")


def test_flags_beat_the_environment_which_beats_the_file():
    text = f'default_target = "prod"\n{PROD}namespace = "file"\nrouter = "file"\nexecutor = "file"'
    target = load(text, {"NAMESPACE": "env", "ROUTER": "env"}, namespace="flag").target
    assert (target.namespace, target.router, target.executor) == ("flag", "env", "file")


def test_a_variable_never_moves_a_target_that_a_flag_names():
    assert load(PROD, {"CONTEXT": "other"}, target="prod").target.context == "big"
    assert load(PROD, {"CONTEXT": "other"}, target="lab").target == Target()


def test_false_in_the_environment_is_false_and_lists_split_as_in_a_shell():
    env = {"FRESH_NAMESPACE": "false", "FUNCTION": "88 api", "HEADER": "'X-A: b c'"}
    target = load("[targets.lab]\nfresh_namespace = true", env).target
    assert (target.fresh_namespace, target.functions) == (False, ("88", "api"))
    assert target.calls.headers == {"X-A": "b c"}


def test_a_flag_displaces_its_rival_in_the_file():
    text = '[targets.lab]\nnamespace_labels = {a = "b"}\ncalls.token_env = "T"'
    assert load(text).target.fresh_namespace
    target = load(text, function=["88"], token_file="t").target
    assert (target.fresh_namespace, target.namespace_labels, target.calls.token_env) == (False, {}, None)


def test_python_callers_pass_numbers_paths_and_tuples(tmp_path):
    (tmp_path / "more.yaml").touch()
    settings = load(
        src=Path("fork"),
        results=Path("runs"),
        function=(88, "api"),
        header={"X-Try": 1},
        values=(Path("more.yaml"),),
        prepare=Path("two words/make.sh"),
        cleanup=("rm", Path("a b"), 7),
        token_file=Path("token"),
        call_timeout=5,
        roll_timeout=0.5,
    )
    assert (settings.src, settings.results) == ("fork", Path("runs"))
    assert settings.target == Target(
        functions=("88", "api"),
        values=(tmp_path / "more.yaml",),
        prepare=(str(tmp_path / "two words/make.sh"),),
        cleanup=("rm", "a b", "7"),
        calls=Calls(headers={"X-Try": "1"}, token_file=tmp_path / "token"),
        timeouts=Timeouts(call=5, roll=0.5),
    )
    assert load(function="api").target.functions == ("api",)


def test_only_the_chosen_targets_files_must_exist():
    assert load(PROD + 'values = ["gone.yaml"]').target == Target()


@pytest.mark.parametrize("part", ["a.", '"a" . ', "'a'.", "\u201ca\u201d."])
@pytest.mark.parametrize("line", ["{}z = 1", "[{}z]", "x = {{y = 1, {}z = 1}}"])
def test_a_key_of_thousands_of_parts_is_refused_by_its_limit(line, part):
    assert "line 3 has a key of over 32 dotted parts" in refusal(PROD + line.format(part * 20_000))


def test_dots_in_a_value_do_not_count_towards_that_limit():
    body = str([0.5] * 1000)
    assert load(f'[targets.lab]\ncalls.body = "{body}"').target.calls.body == body


def test_every_field_of_a_target_is_a_setting():
    keys = {field.name for field in dataclasses.fields(Target)} - {*DERIVED, "calls", "timeouts"}
    for section in (Calls, Timeouts):
        keys |= {f"{section.__name__.lower()}.{field.name}" for field in dataclasses.fields(section)}
    assert {setting.key for setting in OF_TARGET} == keys


def test_paths_start_at_the_file_and_flags_at_the_working_folder(tmp_path):
    (tmp_path / "ops").mkdir()
    (tmp_path / "ops/more.yaml").touch()
    (tmp_path / "ops/p.toml").write_text(
        f'src = "fork"\nresults = "runs"\n{PROD}kubeconfig = "kube"\nvalues = ["more.yaml"]\n'
        'prepare = "./tenant.sh \'two words\' \'|\'"\ncleanup = ["kubectl", "delete"]'
    )
    settings = load(settings="ops/p.toml", target="prod", function=["f"], token_file="token")
    target = settings.target
    assert (settings.src, settings.results) == ("ops/fork", Path("ops/runs"))
    assert (target.kubeconfig, target.values) == (tmp_path / "ops/kube", (tmp_path / "ops/more.yaml",))
    assert target.prepare == (str(tmp_path / "ops/tenant.sh"), "two words", "|")
    assert (target.cleanup, target.calls.token_file) == (("kubectl", "delete"), tmp_path / "token")


def test_over_ssh_the_kubeconfig_is_remote_and_the_key_is_local(tmp_path):
    text = '[targets.far]\nssh = "me@host"\nssh_args = "-i key -p 22"\nkubeconfig = "~/k"'
    target = load(text, target="far").target
    assert (target.kubeconfig, target.ssh_args) == (Path("~/k"), ("-i", str(tmp_path / "key"), "-p", "22"))


@pytest.mark.parametrize("url", ["https://git.example/fission.git", "git@git.example:me/fission"])
def test_a_git_url_is_not_a_path(url, tmp_path):
    (tmp_path / "p.toml").write_text(f'src = "{url}"')
    assert load(settings=str(tmp_path / "p.toml")).src == url


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_the_file_reads_the_same_however_it_was_saved(encoding, newline):
    text = (
        "# caf\u00e9\n  [targets.prod]  \ncontext\u00a0=\u00a0\u201c big \u201d\n"
        "functions = [\n88,\n\u2018api\u2019]\n"
        'calls.body = " \u201cas is\u201d "'
    )
    target = load(text.replace("\n", newline).encode(encoding), target="prod").target
    assert (target.context, target.functions, target.calls.body) == (
        "big",
        ("88", "api"),
        " \u201cas is\u201d ",
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (PROD + 'repositry = "a"', "targets.prod.repositry is not a setting; did you mean repository?"),
        (PROD + 'fission-namespace = "a"', "did you mean fission_namespace?"),
        (PROD + 'url = "a"', "put url under [targets.NAME.calls]"),
        (PROD + 'default_target = "prod"', "belongs at the top"),
        (PROD + 'calls.token = "hunter2"', "keep the token out"),
        (PROD + 'timeouts.roll = "60"', "targets.prod.timeouts.roll takes a number of seconds"),
        (PROD + "timeouts.roll = nan", "above 0"),
        (PROD + 'calls.headers = ["A: hunter2"]', "headers takes a table"),
        (PROD + 'namespace_labels = {a.b = "c"}', "a key with a dot needs quotes"),
        (PROD + 'ssh_docker = "true"', "takes true or false, without quotes"),
        (PROD + 'ssh_args = ["hunter2", 22]', "ssh_args takes text in quotes as item 2"),
        (PROD + 'calls = "hunter2"', "targets.prod.calls takes a table"),
        (PROD + "ssh_docker = true", "does nothing without ssh"),
        (PROD + 'values = ["gone.yaml"]', "gone.yaml, which is not a file"),
        (PROD + 'ssh = "-p 22 host"', "go in ssh_args"),
        (PROD + "namespace = tenant", "line 3"),
        ('[target.prod]\ncontext = "a"', "did you mean targets?"),
        ('[targets]\ncontext = "a"', "headed [targets.NAME]"),
        ('[targets.production]\ncontext = "a"', "did you mean production?"),
        ('[targets.prod]\nnamespace = "a"', "names no cluster"),
        ('[targets.lab]\ncontext = "a"', "the target is the lab"),
        ("version = 2", "upgrade"),
        ("version = true", "takes the number 1"),
        pytest.param("#" * 1_000_001, "limit of 1 MB", id="huge"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_a_wrong_file_is_explained_without_quoting_a_secret(text, said):
    message = refusal(text, target="prod")
    assert said in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"function": ["f"], "namespace_label": ["a=b"]}, "--function cannot go with --namespace-label"),
        ({"url": "https://h/fn{route}"}, "--url does nothing without --function"),
        ({"function": ["f"], "insecure": True}, "without --url"),
        ({"function": ["f"], "token_env": "A", "token_file": "b"}, "one token"),
        ({"function": ["f"], "token_env": "A", "header": ["authorization: hunter2"]}, "both set"),
        ({"target": "lab", "context": "c"}, "each choose a cluster"),
        ({"kubeconfig": "k"}, "add --context"),
        ({"context": ""}, "not empty"),
        ({"context": "a\u200db"}, "no invisible characters"),
        ({"target": "prod"}, "`init` writes one"),
        ({"settings": "gone.toml"}, "No such file"),
        ({"namespace": "Tenant_1"}, "lowercase"),
        ({"namespace_label": ["tenant"]}, "KEY=VALUE"),
        ({"namespace_label": ["a=b c"]}, "63 letters"),
        ({"header": ["A: hunter2\r\nB: c"]}, "one line"),
        ({"header": ["Bearer hunter2"]}, "'Name: value'"),
        ({"url": "https://me:hunter2@h/fn"}, "needs {route}"),
        ({"url": "h/fn{route}"}, "such as https://"),
        ({"url": "https://h:port/{route}"}, "such as https://"),
        ({"token_env": "hunter2.x"}, "name of an environment variable"),
        ({"repository": "r.example/me/bundle:v1"}, "no scheme or tag"),
        ({"docker_host": "ssh://h"}, "ssh_docker"),
        ({"prepare": "a && b"}, "sh -c"),
        ({"prepare": "a 'b"}, "never closed"),
        ({"call_timeout": 0}, "above 0"),
        ({"context": ["hunter2"]}, "--context takes text"),
        ({"call_timeout": "soon"}, "--call-timeout takes a number"),
    ],
)
def test_wrong_flags_are_explained_without_quoting_a_secret(options, said):
    message = refusal(**options)
    assert said in message
    assert "hunter2" not in message


def test_the_record_holds_what_differs_and_no_secret_or_folder(tmp_path):
    assert recorded(Target()) == {}
    target = load(
        context="big",
        kubeconfig="kube",
        function=["88"],
        url="https://me:hunter2@h:8443/fn{route}?key=hunter2",
        header=["X-Key: hunter2"],
        body="hunter2",
        token_file="terraform.tfvars",
        prepare="./make.sh --password hunter2",
        docker_host=f"unix://{tmp_path}/docker.sock",
        call_timeout="5",
    ).target
    assert json.loads(json.dumps(recorded(target))) == {
        "kubeconfig": "kube",
        "context": "big",
        "prepare": "make.sh",
        "docker_host": "unix://docker.sock",
        "functions": ["88"],
        "calls": {
            "url": "https://h:8443/fn{route}",
            "body": "(not recorded)",
            "headers": ["X-Key"],
            "token_file": "terraform.tfvars",
        },
        "timeouts": {"call": 5},
    }


def test_without_a_file_jsonschema_is_not_imported():
    code = (
        "import sys, pipeline.settings.load as m; m.load_settings({}, {}); print('jsonschema' in sys.modules)"
    )
    env = {"PYTHONPATH": str(Path(__file__).parents[3])}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "False\n"

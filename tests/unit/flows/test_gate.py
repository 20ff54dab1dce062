"""The gate on branches that need no cluster, with real git, Go and Helm."""

import pytest

from pipeline import Driver
from pipeline.errors import DryRun, UsageError
from pipeline.report.render import render
from tests.support.branches import CANARY, CANARY_TEMPLATE, CHART, NO_ACCOUNT, Fork

EXTRA, ROUTER, VALUES, HELPERS = (
    f"{CHART}/{name}"
    for name in ("templates/extra.yaml", "templates/router.yaml", "values.yaml", "templates/_helpers.tpl")
)
TOOL = "cmd/reporter/main.go"
PROGRAM = {TOOL: "package main\n\nfunc answer() int { return 42 }\n\nfunc main() { println(answer()) }\n"}
ITS_TEST = {
    "cmd/reporter/main_test.go": 'package main\n\nimport "testing"\n\n'
    "func TestAnswer(t *testing.T) {\n\tif answer() != 42 {\n\t\tt.Fail()\n\t}\n}\n"
}


def in_router(text):
    return {ROUTER: [("      serviceAccountName:", f"{text}\n      serviceAccountName:")]}


@pytest.fixture(scope="module")
def fork(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FISSION_PIPELINE_CACHE", str(folder / "cache"))
        patch.setattr("pipeline.driver.connect", lambda *_: pytest.fail("It went for a cluster."))
        yield Fork(folder / "fork")


@pytest.fixture
def gate(fork, tmp_path):
    def run(*commits, base="timer", message="Change", **options):
        head = fork.branch("head", *commits, base=base, message=message)
        return Driver(src=str(fork.path), results=tmp_path, **options).gate(base, head)

    return run


@pytest.fixture
def plan(gate):
    def run(*commits, **options):
        with pytest.raises(DryRun) as stopped:
            gate(*commits, dry=True, **options)
        return stopped.value

    return run


@pytest.mark.parametrize(
    "commits",
    [
        [],
        [
            {
                "README.md": "New words.\n",
                ".github/dependabot.yml": "# later\n",
                "hack/tool.go": "package main\n\nfunc main() {}\n",
            }
        ],
        ["comment"],
        [
            {
                HELPERS: [("{{/* Takes", "{{/* A licence. */}}\n{{/* Takes")],
                VALUES: [("extra:", "# Off.\nextra:")],
            }
        ],
    ],
    ids=["no commit", "documents and tooling", "a comment in Go", "comments in the chart"],
)
def test_what_cannot_reach_a_program_or_the_cluster_passes(gate, commits):
    result = gate(*commits)
    assert (result.verdict, result.trials[0].uncovered) == ("pass", ())


def test_only_what_the_branch_adds_is_judged_however_far_its_base_has_moved(fork, tmp_path):
    fork.branch("moved", "typo")
    fork.branch("words", {"README.md": "New words.\n"})
    result = Driver(src=str(fork.path), results=tmp_path).gate("moved", "words")
    assert (result.verdict, result.source.commit) == ("pass", fork.git("rev-parse", "timer"))
    assert "There is nothing to try." in render(result, "markdown")


def test_the_first_commit_of_a_branch_counts_as_the_last_does(plan):
    assert "(router)" in plan("guards/http", {"README.md": "New words.\n"}).steps[1]


@pytest.mark.parametrize(
    ("files", "path"),
    [
        ({EXTRA: [("hello", "welcome")]}, EXTRA),
        ({EXTRA: [("hello", '{{ "hello" }}')]}, EXTRA),
        ({EXTRA: None}, EXTRA),
        (
            in_router(
                "      {{- with .Values.priority }}\n      priorityClassName: {{ . }}\n      {{- end }}"
            ),
            ROUTER,
        ),
        (
            in_router('      {{- if eq .Values.pullPolicy "Never" }}\n      hostname: a\n      {{- end }}'),
            ROUTER,
        ),
        (
            in_router("      {{- if not .Values.debugEnv }}{{ else }}\n      hostname: a\n      {{- end }}"),
            ROUTER,
        ),
        ({VALUES: [("extra:", "unused: 1\nextra:")]}, VALUES),
    ],
    ids=["behind a switch", "refactored", "deleted", "with", "eq", "else", "a new value"],
)
def test_a_template_that_is_off_is_rendered_with_the_values_that_it_depends_on(gate, files, path):
    result = gate(files)
    assert (result.verdict, result.trials[0].rendered) == ("pass", (path,))
    assert f"Rendered, not installed: {path}" in render(result, "markdown").partition("What was tried")[
        2
    ].replace("\\", "")


def test_a_named_template_is_rendered_with_the_values_of_the_file_that_includes_it(fork, gate):
    helper = {HELPERS: [("{{/* Takes", '{{- define "word" }}hello{{ end }}\n{{/* Takes')]}
    fork.branch("base", helper | {EXTRA: [("hello", '{{ include "word" . }}')]})
    assert gate({HELPERS: [("}}hello", "}}welcome")]}, base="base").trials[0].rendered == (HELPERS,)


@pytest.mark.parametrize("mistake", ["{{ .Values.no.such }}", "[", '{{ fail "no" }}'])
def test_a_template_that_breaks_only_when_it_is_on_is_a_regression(gate, mistake):
    [trial] = gate({EXTRA: [("hello", mistake)]}).trials
    assert (trial.verdict, trial.effect) == ("fail", "regresses")
    assert "does not render with extra.enabled=true" in trial.reason


@pytest.mark.parametrize(
    ("more", "dropped", "verdict"), [("", 0, "pass"), ("", 1, "untestable"), ("labels: 3\n", 0, "fail")]
)
def test_the_list_of_crds_must_render_and_name_them_all(fork, gate, more, dropped, verdict):
    names = fork.git("ls-tree", "--name-only", "timer:crds/v1").split()[dropped:]
    assert gate({"crds/v1/kustomization.yaml": f"resources: [{', '.join(names)}]\n{more}"}).verdict == verdict


@pytest.mark.parametrize(
    "files",
    [
        {f"{CHART}/templates/NOTES.txt": "{{ .Values.no.such }}"},
        {EXTRA: [("kind:", "{{- /* what */ -}}\nkind:")]},
    ],
    ids=["the notes", "a comment that trims"],
)
def test_any_file_that_keeps_the_chart_from_rendering_is_a_regression(gate, files):
    assert gate(files).verdict == "fail"


def test_a_file_that_helm_is_told_to_ignore_changes_the_chart(plan):
    assert "(chart)" in plan({f"{CHART}/.helmignore": "templates/router.yaml\n"}).steps[1]


def test_one_block_that_renders_does_not_cover_another_that_never_does(gate):
    hidden = '{{- if index .Values.extra "more" }}\nx: {{ include "none" . }}\n{{- end }}\ndata:'
    assert gate({EXTRA: [("hello", "welcome"), ("\ndata:", f"\n{hidden}")]}).trials[0].uncovered == (EXTRA,)


def test_the_analytics_are_rendered_and_never_installed(gate):
    path = f"{CHART}/templates/analytics.yaml"
    job = "{{- if .Values.analytics }}\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n{{- end }}\n"
    assert gate({path: job}).trials[0].rendered == (path,)


def test_a_file_that_an_undeployed_program_embeds_is_its_code(fork, gate):
    program = (
        'package main\n\nimport _ "embed"\n\n//go:embed a.txt\nvar a string\n\nfunc main() { println(a) }\n'
    )
    fork.branch("base", {TOOL: program, "cmd/reporter/a.txt": "a"})
    verdicts = [gate({"cmd/reporter/a.txt": text}, base="base").verdict for text in (None, "b")]
    assert verdicts == ["fail", "untestable"]


def test_a_new_feature_may_require_more_values(gate):
    feature = "{{- if .Values.tls.enabled }}\napiVersion: v1\nkind: ConfigMap\nmetadata:\n"
    feature += '  name: {{ required "name it" .Values.tls.name }}\n{{- end }}\n'
    files = {
        f"{CHART}/templates/tls.yaml": feature,
        VALUES: [("extra:", 'tls: {enabled: false, name: ""}\nextra:')],
    }
    assert gate(files).verdict == "pass"


@pytest.mark.parametrize(
    ("files", "path"),
    [
        (PROGRAM, TOOL),
        ({HELPERS: [("{{/* Takes", '{{- define "unused" }}a{{ end }}\n{{/* Takes')]}, HELPERS),
        ({VALUES: [("replicas: 1", "replicas: 0")]}, VALUES),
        (
            {"cmd/fetcher/Dockerfile": [("FROM scratch", "FROM localhost:5000/other")]},
            "cmd/fetcher/Dockerfile",
        ),
        ({"cmd/fetcher/Dockerfile": [("COPY", "RUN apk add x\nCOPY")]}, "cmd/fetcher/Dockerfile"),
    ],
    ids=[
        "no test",
        "never included",
        "a default that we replace",
        "a base image that the lab replaces",
        "a step that the lab leaves out",
    ],
)
def test_what_nothing_tried_is_no_pass_and_the_plan_says_so_beforehand(gate, plan, files, path):
    result = gate(files)
    assert (result.verdict, result.trials[0].uncovered, plan(files).untried) == (
        "untestable",
        (path,),
        [path],
    )
    assert f"Accept-Untried: {path}" in result.notes[0]


@pytest.mark.parametrize(
    ("accepted", "verdict"),
    [(TOOL, "pass"), ("cmd/reporter/", "pass"), ("cmd/*.go", "pass"), ("cmd/report", "untestable")],
)
def test_a_trailer_accepts_what_it_names_and_that_is_still_shown(gate, accepted, verdict):
    result = gate(PROGRAM, message=f"Add a tool\n\nAccept-Untried: {accepted}\n\nSquashed with another.")
    assert (result.verdict, result.trials[0].uncovered) == (verdict, (TOOL,))
    assert TOOL in render(result, "markdown").partition("What was not")[2]
    assert any("matches no" in one for one in result.trials[0].warnings) == (verdict != "pass")


@pytest.mark.parametrize(
    ("message", "step"),
    [
        ("Change", "give no pass, as nothing tries 1 changed file"),
        (f"Change\n\nAccept-Untried: {VALUES}", f"accept untried: {VALUES}"),
    ],
)
def test_a_plan_that_leaves_a_file_uncovered_does_not_say_that_there_is_nothing_to_try(plan, message, step):
    assert plan({VALUES: [("replicas: 1", "replicas: 0")]}, message=message).steps == [step]


def test_the_trailers_of_the_base_accept_nothing(fork, gate):
    fork.branch("base", {"README.md": "New words.\n"}, message="Earlier\n\nAccept-Untried: cmd/")
    assert gate(PROGRAM, base="base").verdict == "untestable"


def test_a_package_that_nothing_deploys_is_judged_by_its_tests(fork, gate, plan):
    fork.branch("base", PROGRAM | ITS_TEST)
    right, wrong = ({TOOL: [("return 42", f"return {value}")]} for value in ("6 * 7", "41"))
    [good], [bad] = (gate(files, base="base").trials for files in (right, wrong))
    assert (good.verdict, good.tested, plan(right, base="base").untried) == ("pass", (TOOL,), [])
    assert (bad.verdict, bad.effect) == ("fail", "regresses")


def test_tests_alone_pass_unless_they_fail_where_the_bases_do_not(fork, gate):
    fork.branch("base", PROGRAM | ITS_TEST)
    fork.branch("red", {TOOL: [("return 42", "return 41")]}, base="base")
    edit = {"cmd/reporter/main_test.go": [("!= 42", "!= 43")]}
    assert [gate(edit, base=base).verdict for base in ("base", "red")] == ["fail", "pass"]


def test_a_program_that_no_trial_runs_must_still_compile(fork, gate):
    library = {"pkg/answer/answer.go": "package answer\n\nfunc Get() int { return 42 }\n"}
    user = 'package main\n\nimport "example.com/fission-sample/pkg/answer"\n\nfunc main() { println(answer.Get()) }\n'
    fork.branch("base", library | {TOOL: user})
    [trial] = gate({"pkg/answer/answer.go": [("Get", "Find")]}, base="base").trials
    assert (trial.verdict, TOOL in trial.reason) == ("fail", True)


def test_the_plan_starts_a_changed_component_that_the_chart_leaves_off(fork, plan):
    fork.branch("base", CANARY)
    stopped = plan({"pkg/canary/canary.go": [("sings", "chirps")]}, base="base")
    assert ("optional" in stopped.steps[-2], stopped.untried) == (True, [])


# The chart installs these whether or not the canary is on.
ROLES = f"{CHART}/templates/canary-roles.yaml"
CANARY_ROLES = {
    ROLES: """apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: singer, labels: {release: one}}
rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: sings}
subjects: [{kind: ServiceAccount, name: fission-canary}]
roleRef: {kind: Role, name: singer}
"""
}


@pytest.mark.parametrize(
    ("files", "started"),
    [
        (NO_ACCOUNT, True),
        ({CANARY_TEMPLATE: [("--canary]", "--canary, --loud]")]}, True),
        ({CANARY_TEMPLATE: [("{CANARY:", "{BIRD:")]}, True),
        ({CANARY_TEMPLATE: [("      containers:", "      container:")]}, True),
        ({ROLES: [("[list]", "[get]")]}, True),
        ({ROLES: None}, True),
        ({ROLES: [("release: one", "release: two")]}, False),
        ({EXTRA: [("hello", "welcome")]}, False),
        (in_router("      hostname: a"), False),
    ],
    ids=[
        "account",
        "pod",
        "settings",
        "no containers",
        "role",
        "binding",
        "a label",
        "another's",
        "the router",
    ],
)
def test_the_plan_starts_a_component_that_is_off_when_the_chart_would_start_it_differently(
    fork, plan, files, started
):
    fork.branch("base", CANARY | CANARY_ROLES)
    steps = str(plan(files, base="base"))
    assert ("optional" in steps, "(canary" in steps) == (started, started)


def test_a_password_that_is_new_at_each_render_is_no_change(fork, gate):
    secret = (
        "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\ndata: {a: {{ randAlphaNum 20 | b64enc }}}\n"
    )
    fork.branch("base", {f"{CHART}/templates/secret.yaml": secret})
    assert gate({EXTRA: [("hello", "welcome")]}, base="base").trials[0].rendered == (EXTRA,)


def test_a_step_that_the_lab_leaves_out_is_named_in_the_trial(gate):
    [trial] = gate({"cmd/fetcher/Dockerfile": [("COPY", "RUN apk add x\nCOPY")]}).trials
    assert "without `RUN apk add x`" in " ".join(trial.warnings)


def test_a_dockerfile_is_built_but_stays_untried_where_only_some_of_its_change_is_left_out(plan):
    stopped = plan({"cmd/fetcher/Dockerfile": [("COPY", "RUN apk add x\nENV A=b\nCOPY")]})
    assert ("(fetcher)" in stopped.steps[1], stopped.untried) == (True, ["cmd/fetcher/Dockerfile"])


def test_a_change_to_how_a_password_is_made_is_installed(fork, plan):
    path = f"{CHART}/templates/secret.yaml"
    fork.branch(
        "base", {path: "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {a: {{ randAlpha 8 }}}\n"}
    )
    assert "(chart)" in plan({path: [("randAlpha", "randNumeric")]}, base="base").steps[1]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("router: [", r"cannot read the values.*eu,prod\.yaml.*line 1"),
        ("additionalFissionNamespaces: 3", "does not render with"),
        ("apiVersion: v2\nkind: HelmRelease\nspec: {values: {}}", "holds a HelmRelease"),
    ],
)
@pytest.mark.parametrize("task", ["validate", "install", "gate", "bisect"])
def test_bad_values_are_refused_before_any_cluster_is_touched(fork, tmp_path, text, said, task):
    (file := tmp_path / "eu,prod.yaml").write_text(text)
    driver = Driver(src=str(fork.path), results=tmp_path, values=[file])
    arguments = {"validate": {"commits": ["timer"], "rev": "good"}, "gate": {"base": "good", "head": "timer"}}
    arguments |= {"install": {"rev": "good"}, "bisect": {"good": "good", "bad": "bad"}}
    with pytest.raises(UsageError, match=said):
        getattr(driver, task)(**arguments[task])


def test_a_values_file_may_have_a_comma_in_its_name(gate, tmp_path):
    (file := tmp_path / "eu,prod.yaml").write_text("extra: {enabled: true}")
    with pytest.raises(DryRun, match=r"\(chart\)"):
        gate({EXTRA: [("hello", "welcome")]}, values=[file], dry=True)


def test_a_live_cluster_and_a_stranger_of_a_branch_are_refused(fork, gate, tmp_path):
    with pytest.raises(UsageError, match="disposable"):
        gate("harmless", context="live", repository="localhost:5000/a")
    stranger = fork.git("commit-tree", "-m", "Alone", "timer^{tree}")
    with pytest.raises(UsageError, match="share no history"):
        Driver(src=str(fork.path), results=tmp_path).gate("timer", stranger)


def test_go_test_on_a_package_with_no_tests_is_untestable_and_no_error(fork, tmp_path):
    head = fork.branch("head", "whole/timer-harmless")
    result = Driver(src=str(fork.path), results=tmp_path).validate(
        commits=[head], rev="timer", checks=["go-test"]
    )
    assert result.verdict == "untestable"


def test_a_template_that_insists_on_a_file_of_the_users_is_rendered_with_a_stand_in(fork, gate):
    template = """{{ if .Values.tls }}
apiVersion: v1
kind: Secret
metadata: {name: tls}
data: {a: {{ .Files.Get (printf "%s" .Values.certificate) | required "No certificate." | b64enc }} }
{{ end }}
"""
    fork.branch("base", {EXTRA: template, VALUES: [("debugEnv:", 'tls: false\ncertificate: ""\ndebugEnv:')]})
    [trial] = gate({EXTRA: [("name: tls", "name: renamed")]}, base="base").trials
    assert (trial.verdict, trial.rendered) == ("pass", (EXTRA,))


HOOK = """{{ if .Values.hook }}
apiVersion: batch/v1
kind: Job
metadata: {name: hook}
spec:
  template:
    spec:
      containers: [{name: a, image: "localhost:5000/a"}]
      {{- with .Values.logins }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{ end }}
"""


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (("containers:", "containerz:"), "it lacks spec.template.spec.containers"),
        (("{name: a, image", "{image"), "it lacks spec.template.spec.containers.name"),
        (("kind: Job", "kind: Jbo"), "batch/v1 has no kind Jbo"),
        (("nindent 8", "nindent 2"), "YAML parse error"),
    ],
)
def test_a_template_that_is_off_and_would_not_install_is_a_regression(fork, gate, edit, said):
    fork.branch("base", {EXTRA: HOOK, VALUES: [("debugEnv:", "hook: false\nlogins: []\ndebugEnv:")]})
    result = gate({EXTRA: [edit]}, base="base", message=f"Change\n\nAccept-Untried: {EXTRA}")
    assert (result.verdict, said in repr(result.trials[0])) == ("fail", True)

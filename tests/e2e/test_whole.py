"""Patches that reach beyond router and executor, on the sample that has a timer."""

import json

from pipeline.sample import sample_patch
from tests.support import live
from tests.support.live import left_as_found, write_target

REVISION = "timer"


def flags(sample, *names):
    patches = [word for name in names for word in ("--patch", sample_patch(f"whole/{name}"))]
    return (
        "validate",
        "--src",
        sample,
        "--rev",
        REVISION,
        "--invokes",
        "4",
        "--check=reuse",
        "--repeat=1",
        *patches,
    )


def named(ended):
    return {name.removesuffix(".patch"): trial for name, trial in ended.trials.items()}


def watcher(cli, cluster):
    """A check that notes what is deployed during each smoke."""
    file, kubectl = cli.folder / "seen", cluster.lab.bin_dir / "kubectl"
    check = (
        "--check",
        "reuse",
        "--check-command",
        f"sh -c '{kubectl} get deploy -n fission -o json | tr -d \"\\n\" >>{file}; echo >>{file}'",
    )

    def seen():
        lists = map(json.loads, file.read_text().splitlines())
        return [{one["metadata"]["name"]: one["spec"]["template"] for one in each["items"]} for each in lists]

    return check, seen


def image(template):
    return template["spec"]["containers"][0]["image"]


def fetcher(template):
    return next(
        one["value"] for one in template["spec"]["containers"][0]["env"] if one["name"] == "FETCHER_IMAGE"
    )


def test_each_kind_of_change_is_deployed_and_none_survives_into_the_next(cli, installed, sample):
    names = (
        "timer-harmless",
        "fetcher-harmless",
        "chart-harmless",
        "router-and-idle-timer",
        "router-and-cli",
    )
    check, seen = watcher(cli, installed)
    with left_as_found(installed) as before:
        ended = cli.json(
            *flags(sample, *names, "cli-only", "unused-template"), "--no-control", "--partial", *check
        )
    trials = named(ended)
    assert {name: (t["verdict"], t["deployed"], t["not_deployed"]) for name, t in trials.items()} == {
        "timer-harmless": ("pass", ["timer"], []),
        "fetcher-harmless": ("pass", ["fetcher"], []),
        "chart-harmless": ("pass", ["chart"], []),
        "router-and-idle-timer": ("pass", ["router", "timer"], []),
        "router-and-cli": ("pass", ["router"], ["cmd/fission-cli/main.go"]),
        "cli-only": ("untestable", [], ["cmd/fission-cli/main.go"]),
        "unused-template": ("pass", [], ["charts/fission-all/templates/extra.yaml"]),
    }, ended
    counts = [(trials[name]["lines"]["ran"], trials[name]["lines"]["changed"]) for name in names]
    assert counts == [(1, 1), (1, 1), (0, 0), (1, 2), (1, 1)]
    assert [line["path"] for line in trials["router-and-idle-timer"]["lines"]["missed"]] == [
        "pkg/timer/timer.go"
    ]

    during = seen()
    assert [image(one["timer"]) != image(before["timer"]) for one in during] == [
        True,
        False,
        False,
        True,
        False,
        False,
    ]
    assert [fetcher(one["executor"]) != fetcher(before["executor"]) for one in during] == [
        False,
        True,
        False,
        False,
        False,
        False,
    ]
    assert ["sample/marker" in json.dumps(one["timer"]) for one in during] == [
        False,
        False,
        True,
        False,
        False,
        False,
    ]


def test_a_broken_component_does_not_pass_on_the_strength_of_a_router_line(cli, installed, sample):
    expected = {
        "timer-panics": ("untestable", "The timer container does not start"),
        "fetcher-empty-code": ("fail", "the fetcher did not deliver"),
        "fetcher-no-specialize": ("fail", "fetcher"),
        "chart-does-not-render": ("untestable", "The chart does not render"),
        "crd-refuses-function": ("fail", "The CRD refuses our Function"),
        "router-and-cli": ("untestable", "--strict: nothing ran cmd/fission-cli/main.go"),
        "router-and-idle-timer": ("untestable", "--strict: no changed line ran in pkg/timer"),
    }
    with left_as_found(installed):
        ended = cli.json(*flags(sample, *expected), "--no-control", "--strict", "--call-timeout", "3")
    found = {name: (t["verdict"], t["reason"]) for name, t in named(ended).items()}
    assert {n: (verdict, expected[n][1] in reason) for n, (verdict, reason) in found.items()} == {
        name: (verdict, True) for name, (verdict, _) in expected.items()
    }, found
    assert "the control worked in between" in found["crd-refuses-function"][1]
    assert named(ended)["timer-panics"]["lines"] is None


def test_a_live_cluster_gets_no_chart_and_by_default_no_other_workload(cli, installed, sample):
    write_target(cli.folder, installed.lab, sample)
    with left_as_found(installed):
        ended = cli.json(
            *flags(sample, "timer-harmless", "fetcher-harmless", "chart-no-router-role", "timer-panics"),
            "--no-control",
            "--yes",
        )
    trials = named(ended)
    assert [trial["verdict"] for trial in trials.values()] == ["untestable"] * 4, ended
    assert trials["timer-panics"]["uncovered"] == ["pkg/timer/timer.go"]
    assert "--roll all" in trials["timer-harmless"]["warnings"][0]
    assert "--roll all" in trials["fetcher-harmless"]["reason"]
    partial = trials["chart-no-router-role"]
    assert (partial["deployed"], partial["lines"], len(partial["not_deployed"])) == (["router"], None, 1)


def test_roll_all_is_killed_and_restored_with_its_fetcher(cli, installed, sample):
    write_target(cli.folder, installed.lab, sample)
    with left_as_found(installed) as before:
        run = cli.start(
            *flags(sample, "fetcher-harmless"),
            "--no-control",
            "--roll",
            "all",
            "--yes",
            "--check-command",
            "sleep 60",
        )
        run.wait_for("router, executor and timer in namespace fission restart").wait_for("Smoking").kill()
        during = installed.templates()
        assert cli("restore").code == 0
    assert all(during[name] != before[name] for name in ("router", "executor", "timer"))
    assert fetcher(during["executor"]) != fetcher(before["executor"])
    live.wait_settled(installed)


def test_a_run_that_is_killed_with_a_candidates_chart_installed_is_restored(cli, installed, sample):
    with left_as_found(installed):
        run = cli.start(*flags(sample, "chart-no-router-role"), "--no-control", "--check-command", "sleep 60")
        run.wait_for("Smoking").kill()
        restored = cli("restore")
    assert (restored.code, "installed again" in restored.out) == (0, True), restored
    assert "fission-sample-router" in installed.kubectl("get", "clusterrolebindings", "-o", "name")


def test_a_fix_that_needs_its_chart_fixes_on_a_disposable_cluster_after_consent(cli, installed, sample):
    write_target(cli.folder, installed.lab, sample, disposable=True)
    base = [
        word
        for name in ("faults/missing-lister", "whole/no-get")
        for word in ("--base-patch", sample_patch(name))
    ]
    command = (*flags(sample, "live-read-and-role"), *base)
    unasked, ended = cli(*command), cli.json(*command, "--yes")
    assert (unasked.code, "is not put back" in unasked.err) == (2, True), unasked
    [trial] = ended.result["trials"]
    assert (ended.code, trial["effect"], trial["deployed"]) == (0, "fixes", ["executor", "chart"]), ended
    assert trial["lines"]["ran"]

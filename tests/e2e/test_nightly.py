"""`nightly` against the lab, on a clone of the sample."""

from tests.support.histories import SampleRepo, git

REVISION = "good"


def test_three_nights_pass_break_and_find_nothing_new(cli, installed, tmp_path):
    upstream = SampleRepo(tmp_path / "upstream")
    git(tmp_path, "clone", upstream.folder, "clone")
    command = ("nightly", "--src", "clone", "--branch", "main", "--invokes", "4", "--confidence", "0.5")

    first = cli.json(*command)
    assert (first.code, len(first.result["trials"])) == (0, 1), first

    culprit = upstream.patch("faults/missing-lister")
    tip = upstream.docs()
    second = cli.json(*command)
    assert second.code == 1, second
    assert second.result["culprit"]["commit"] == culprit
    assert installed.leftovers() == []

    def generations():
        return [
            one["metadata"]["generation"] for one in installed.items("deployments", "--namespace=fission")
        ]

    before = generations()
    third = cli.json(*command)
    assert (third.code, third.result["trials"], generations()) == (1, [], before), third
    assert [(night["commit"], night["verdict"], night["culprit"]) for night in third.result["history"]] == [
        (upstream.root, "pass", None),
        (tip, "fail", culprit),
    ]
    assert len(list(tmp_path.glob("results/*-nightly"))) == 2
    assert git(tmp_path / "clone", "rev-parse", "origin/main") == upstream.root

from types import SimpleNamespace

from pipeline.cluster import logs

POD = {"metadata": {"name": "router", "namespace": "fission"}, "status": {}}


def serving(*lines):
    stamped = [f"T{number:04} {line}\n" for number, line in lines]
    return SimpleNamespace(
        request=lambda *_, query: "".join(stamped).encode()[: int(query["limitBytes"])],
        lines=lambda *_: iter(stamped),
    )


def test_past_the_limit_only_the_lines_that_are_looked_for_are_kept(monkeypatch):
    monkeypatch.setattr(logs, "LIMIT_BYTES", 30)
    kube = serving(*enumerate(["noise", "noise", "panic: cut in two", "noise", "sought", "panic: late"]))
    kept = logs.log_since(kube, POD, "router", "").splitlines()
    assert (kept[:2], "over the limit" in kept[2], kept[3:]) == (
        ["noise"] * 2,
        True,
        ["panic: cut in two", "panic: late"],
    )
    assert logs.log_since(kube, POD, "router", "", lambda line: "sought" in line).endswith("\nsought\n")


def test_a_log_that_has_lost_its_marked_line_says_that_it_was_rotated():
    assert logs.log_since(serving((1, "marked"), (2, "new")), POD, "router", "T0001") == "new\n"
    assert logs.log_since(serving((5, "newer")), POD, "router", "T0001") == f"{logs.ROTATED}\nnewer\n"

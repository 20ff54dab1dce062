import io

import pytest

from pipeline.errors import RigError
from pipeline.lab import init, starting


@pytest.fixture
def told(monkeypatch, tmp_path):
    """What the user is told when the lab's first process ends with this text."""

    def tell(text):
        monkeypatch.setattr(starting, "LOGS", tmp_path)
        (tmp_path / "init.log").write_text(f"{text}\n")
        return str(starting.why_stopped()).removesuffix(f" (its logs are in {tmp_path}).")

    return tell


@pytest.mark.parametrize(
    ("log", "why"),
    [
        ("starting\nopen nf_conntrack_max: no such file\n", ", saying: open nf_conntrack_max: no such file"),
        ("panic: out of room\n\ngoroutine 1\n\tmain.go:3\n", ", saying: panic: out of room"),
        ("", " without a word"),
    ],
)
def test_a_service_that_ends_is_named_with_its_reason(told, log, why):
    assert told(init.last_words("proxy", log)) == f"The lab's proxy ended{why}"


def test_a_step_that_fails_gives_its_reason_and_no_traceback(told, monkeypatch):
    def refuse():
        raise RigError("mount failed: permission denied.")

    monkeypatch.setattr("sys.stdin", io.StringIO("go\n"))
    monkeypatch.setattr(init, "_seal", refuse)
    assert told(init.main("node")) == "The lab could not start its services. mount failed: permission denied"

import pytest

from pipeline.diagnosis.places import locate
from pipeline.model import Cause
from pipeline.process import run
from pipeline.progress import Progress
from pipeline.sample import write_sample
from pipeline.source.checkout import open_checkout


@pytest.fixture
def fork(tmp_path, monkeypatch):
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path / "cache"))
    write_sample(tmp_path / "fork")
    return tmp_path / "fork"


def located(fork, cause):
    with open_checkout(str(fork), Progress()) as checkout:
        return locate(cause, checkout, checkout.resolve("HEAD"))


def test_a_place_is_found_in_the_checkout_with_what_the_fork_changed(fork):
    run(["git", "-C", fork, "tag", "--no-sign", "v1.22.0", "good"], seconds=30)
    cause = located(fork, Cause("validity-panic"))
    place = cause.places[0]
    assert "IsValid(" in (fork / place.path).read_text().splitlines()[place.line - 1]
    assert f"+++ b/{place.path}" in cause.fork_diff


def test_without_an_upstream_tag_the_places_of_each_candidate_still_show(fork):
    cause = located(fork, Cause("undetermined", candidates=("release-lost", "idle-timeout")))
    assert {"carries the untap", "releases idle pods"} <= {place.what for place in cause.places}
    assert cause.fork_diff is None
    assert "no tag" in cause.evidence[-1].text

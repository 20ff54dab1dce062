import pytest

from pipeline.settings.target import Target
from pipeline.trial.values import Scope

LIVE = {"name": "live", "lab": False, "context": "live"}


@pytest.mark.parametrize(
    ("target", "release", "every"),
    [({}, False, False), ({}, True, True), (LIVE, True, False), ({**LIVE, "roll": "all"}, False, True)],
)
def test_unreached_workloads_are_rolled_only_when_asked_or_for_a_release_that_harms_nobody(
    target, release, every
):
    assert Scope.of(Target(**target), release=release).every_workload == every

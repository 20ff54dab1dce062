"""A patch that is applied already is told where its change came from."""

import pytest

from pipeline.patch.patches import make_patch
from pipeline.source.checkout import AlreadyApplied
from pipeline.trial.sources import Sources
from pipeline.trial.values import Subject


def setting(name, old, new):
    hunk = f"@@ -1,3 +1,3 @@\n package pkg\n \n-var a = {old}\n+var a = {new}\n"
    return make_patch(name, f"--- a/pkg/a.go\n+++ b/pkg/a.go\n{hunk}".encode())


OTHER = make_patch("other", b"--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+new\n")


@pytest.mark.parametrize(
    ("base_patches", "candidate", "said"),
    [
        ([setting("carried", 1, 2), OTHER], setting("fix", 1, 2), "the base patch carried has its change"),
        ([OTHER, setting("carried", 1, 2)], setting("fix", 5, 2), "the base patch carried has its change"),
        ([OTHER], setting("fix", 0, 1), "Pass a --rev from before it"),
    ],
)
def test_a_candidate_names_the_base_patch_that_has_its_change(repo, base_patches, candidate, said):
    with repo.open() as checkout, pytest.raises(AlreadyApplied, match=said):
        Sources(checkout, base_patches).apply(Subject("fix", checkout.resolve("HEAD"), candidate))


def test_a_base_patch_names_the_earlier_one_that_has_its_change(repo):
    with repo.open() as checkout:
        base = Sources(checkout, [setting("one", 1, 2), setting("two", 1, 2)]).base(checkout.resolve("HEAD"))
    assert base.notes == ("The base patch two is in the base patch one already.",)

"""Why patches are not simply handed to `git apply`: each of these it gets wrong without a word, or refuses."""

import contextlib
import subprocess

import pytest

from pipeline.errors import Untestable
from pipeline.patch.patches import make_patch

HEADER = "--- a/x\n+++ b/x\n"

# The file, the hunks, and the right result. None is a refusal.
CASES = {
    "takes the nearer of two places": ("0\na\nb\nc\na\nb\nc\n0\n", "@@ -3,3 +3,3 @@\n a\n-b\n+B\n c\n", None),
    "goes into another function": (
        "func f() {\n\ta\n\tb\n\tc\n}\n",
        "@@ -7,3 +7,3 @@ func g() {\n \ta\n-\tb\n+\tB\n \tc\n",
        None,
    ),
    "trusts a bare line number in a file that it cannot vouch for": ("a\nb\n", "@@ -1,0 +2 @@\n+new\n", None),
    "drops the lines that the counts forgot": ("a\nb\n", "@@ -1 +1 @@\n-a\n+A\n+\tmore\n", "A\n\tmore\nb\n"),
    "refuses a hunk without numbers": ("a\nb\n", "@@ ... @@\n a\n-b\n+B\n", "a\nB\n"),
    "refuses hunks that share context": (
        "a\nb\nc\n",
        "@@ -1,2 +1,2 @@\n-a\n+A\n b\n@@ -2,2 +2,2 @@\n b\n-c\n+C\n",
        "A\nb\nC\n",
    ),
    "refuses a patch that lost the file's CRLF": (
        "a\r\nb\r\n",
        "@@ -1,2 +1,2 @@\n a\n-b\n+B\n",
        "a\r\nB\r\n",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_patch_that_git_alone_gets_wrong_is_placed_or_refused(repo, case):
    before, hunks, right = CASES[case]
    commit, patch = repo.commit({"x": before}), (HEADER + hunks).encode()
    ours = gits = None
    with repo.open() as checkout, contextlib.suppress(Untestable):
        ours = checkout.read(checkout.apply(commit, make_patch("p", patch)).tree, "x").decode()
    with contextlib.suppress(subprocess.CalledProcessError):
        repo.raw("apply", "--unidiff-zero", stdin=patch)
        gits = (repo.path / "x").read_bytes().decode()
    assert ours == right != gits

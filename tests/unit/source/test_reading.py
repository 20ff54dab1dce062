import gzip
import io
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.errors import UsageError
from pipeline.patch.patches import make_patch, read_patches

HUNK = "@@ -1,2 +1,2 @@\n-a\n+b\n c\n"
HEADER = "--- a/x\n+++ b/x\n"
PATCH = (HEADER + HUNK).encode()


@pytest.fixture
def put(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def put(*names):
        for name in names:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(PATCH)

    return put


def names(*specs, stdin=None):
    return [patch.name for patch in read_patches(specs, stdin)]


def test_a_folder_means_the_patch_files_directly_in_it_sorted(put):
    put("d/b.diff", "d/a.patch", "d/C.PATCH.gz", "d/README.md", "d/._a.patch", "d/sub/z.patch")
    assert names("d") == ["C.PATCH.gz", "a.patch", "b.diff"]


def test_a_folder_that_holds_one_numbered_series_is_one_candidate(put):
    put("d/0001-a.patch", "d/0002-b.patch")
    for number, file in enumerate(sorted(Path("d").iterdir()), 1):
        file.write_bytes(b"Subject: [PATCH v2 %d/2] Part\n\n" % number + PATCH)
    [series] = read_patches(["d/"])
    assert (series.name, series.text) == ("d", PATCH * 2)
    assert names("d/*.patch") == ["0001-a.patch", "0002-b.patch"]
    put("d/0003-other.patch")
    assert len(names("d")) == 3


@pytest.mark.parametrize("start", ["Subject: [PATCH] Undo\n", "commit 1234567890abcdef\n"])
def test_a_commits_message_may_quote_a_diff(start):
    message = f"{start}\n    Undoes this:\n    @@ -1 +1 @@\n    +\treturn\n\n"
    assert make_patch("p", message.encode() + PATCH).text == PATCH


def test_globs_stdin_and_odd_names_are_read_in_the_order_given(put):
    put("d/2.patch", "d/1.patch", "my fix.txt", "-x.patch", "[v2].patch")
    found = names("my fix.txt", "d/*.patch", "-", "-x.patch", "[v2].patch", stdin=io.BytesIO(PATCH))
    assert found == ["my fix.txt", "1.patch", "2.patch", "stdin", "-x.patch", "[v2].patch"]


def test_files_of_the_same_name_get_names_that_differ(put):
    put("x/one/fix.patch", "x/two/fix.patch")
    assert names("x/one", "x/two", "x/one") == ["one/fix.patch", "two/fix.patch", "one/fix.patch (2)"]


@pytest.mark.parametrize(
    ("specs", "cause"),
    [
        (["no.patch"], "no patch file"),
        ([""], "no patch file"),
        (["*.x"], "No file matches"),
        (["d"], "has no .patch"),
        (["-", "-"], "only once"),
    ],
)
def test_a_spec_that_names_no_patch_is_refused(put, specs, cause):
    put("d/notes.md")
    with pytest.raises(UsageError, match=cause):
        names(*specs)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a patch"),
        ("package main\n", "not a patch"),
        (b"\x89PNG\0\0\xff" * 50, "not a patch"),
        (gzip.compress(PATCH, mtime=0)[:-9], "damaged gzip"),
        ("--- a/../x\n+++ b/../x\n" + HUNK, "outside the tree"),
        ("--- /etc/motd\n+++ /etc/motd\n" + HUNK, "outside the tree"),
        ("--- /dev/null\n+++ ../x\n@@ -0,0 +1 @@\n+a\n", "outside the tree"),
        ("diff --git a/x b/y\nrename from x\nrename to ../y\n", "outside the tree"),
        (
            "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+../x\n",
            "outside the tree",
        ),
        ("--- a/.git/config\n+++ b/.git/config\n" + HUNK, "into .git"),
        ("--- a/sub/.GIT/x\n+++ b/sub/.GIT/x\n" + HUNK, "into .git"),
        ("diff --git a/p b/p\nindex 1234567..89abcde 100644\nBinary files a/p and b/p differ\n", "--binary"),
        ("Only in new/pkg: x.go\n" + HEADER + HUNK, "-ruN"),
        ("diff --cc x\nindex 1,2..3\n", "merge"),
        ("diff --git a/x b/x\nindex 1234567..89abcde 100644\n", "no changes"),
        (HEADER + "@@ -1,6 +1,9 @@\n a\n b\n c\n+d\n", "cut short"),
        (HEADER + "@@ -1,3 +1,3 @@\n-a\n+a long\nline, wrapped\n-b\n+c\n d\n", "line 6"),
        (HEADER + HUNK + "and further down:\n" + HUNK, "follows no file"),
        (HEADER + HUNK + "1. And:\n   diff --git a/y b/y\n", "line 8 that is indented"),
        (HEADER + HUNK + "also\n> --- a/y\n> +++ b/y\n> @@ -1 +1 @@\n", "indented or quoted"),
        (
            f"```diff\n{HEADER}{HUNK}```\nAnd in y:\n```diff\n- old\n+ new\n```\n",
            "line 11 that belongs to no",
        ),
        (HEADER + HUNK + "```\n\n```\n+\treturn\n```\n", "belongs to no hunk"),
        (HEADER + "@@ -1,4 +1,4 @@\n-a\n+b\n c\n d\n e\n+1 from me\n", "goes on at line 9"),
    ],
)
def test_what_cannot_be_read_safely_is_refused_with_its_cause(text, cause):
    with pytest.raises(UsageError, match=f"^p .*{cause}"):
        make_patch("p", text.encode() if isinstance(text, str) else text)


@pytest.mark.parametrize(
    ("files", "megabytes", "limit"), [(1, 21, "20 MB"), (501, 0, "500"), (6, 19, "100 MB")]
)
def test_the_limits_are_checked_before_anything_is_read(tmp_path, files, megabytes, limit):
    for number in range(files):
        with (tmp_path / f"{number}.patch").open("wb") as file:
            file.truncate(megabytes * 2**20)
    with pytest.raises(UsageError, match=f"limit of {limit}"):
        names(str(tmp_path))


def test_the_limit_holds_for_stdin_and_after_unpacking():
    big = b"x" * 21 * 2**20
    for data in (big, gzip.compress(big, 1)):
        with pytest.raises(UsageError, match="limit of 20 MB"):
            names("-", stdin=io.BytesIO(data))


def test_reading_patches_does_not_import_git():
    code = "import sys, pipeline.patch.patches; print('git' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[3]) == b"False\n"


@pytest.mark.parametrize(
    ("flags", "form"), [(["-c"], "a context diff"), (["-cp"], "a context diff"), ([], "without")]
)
def test_another_form_of_diff_is_named_with_its_remedy(tmp_path, flags, form):
    for name in "ab":
        (tmp_path / name).write_text(f"func f() {{\n1\n2\n3\n4\n{name}\n")
    other = subprocess.run(["diff", *flags, "a", "b"], cwd=tmp_path, capture_output=True, check=False).stdout
    for data in (other, other.replace(b"\n", b"\r\n"), PATCH + b"And:\n" + other):
        with pytest.raises(UsageError, match=f"{form}.*`diff -u`"):
            make_patch("p", data)


@pytest.mark.parametrize(
    ("data", "limit"),
    [
        (PATCH + b"\n" * 1_000_000, "1,000,000 lines"),
        (PATCH * 10_001, "10,000 changed files"),
        (PATCH.replace(b"/x", b"/x" * 2000), "4,000 bytes"),
    ],
    ids=["lines", "files", "header"],
)
def test_a_patch_past_a_limit_is_refused(data, limit):
    with pytest.raises(UsageError, match=f"limit of {limit}"):
        make_patch("p", data)


@pytest.mark.parametrize("prefix", [b"| ", b"2026-01-01T10:00:00Z ", b"> "])
def test_a_diff_behind_a_prefix_is_refused_for_that_reason(prefix):
    with pytest.raises(UsageError, match="before each"):
        make_patch("p", b"".join(prefix + line for line in [b"Look:\n", *PATCH.splitlines(keepends=True)]))


def test_a_diff_of_words_is_named():
    with pytest.raises(UsageError, match="without --word-diff"):
        make_patch("p", b"--- a/f.go\n+++ b/f.go\n@@ -1,2 +1,2 @@\n\n  n := [-1-]{+2+}\n")

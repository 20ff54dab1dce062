"""A series gives the tree of its last commit, in whatever order and form it comes."""

import random
import re

import pytest

from pipeline.errors import Untestable, UsageError
from pipeline.patch.patches import make_patch, read_patches
from pipeline.source.checkout import AlreadyApplied

TEXT = "".join(f"line {n}\n" for n in range(20))
SIX, SEVEN = (TEXT.replace("line 5\n", f"{word}\n") for word in ("six", "seven"))
TRACE = TEXT.replace("line 9\n", "line 9\ntrace\n")
HISTORIES = {
    "one commit undoes another": [{"x": TRACE}, {"x": TEXT, "y": "y\n"}],
    "one commit builds on another": [{"x": SIX}, {"x": SEVEN}, {"y": "y\n"}],
    "a file comes and goes": [{"tmp": "t\n"}, {"tmp": None, "x": SIX}],
    "a file goes and comes back": [{"x": None}, {"x": SIX}],
    "a file is renamed and then changed": [{"x": None, "z": TEXT}, {"z": SIX}],
    "a file is changed and then renamed": [{"x": SIX}, {"x": None, "z": SIX}],
}


def commit_all(repo, steps):
    start = repo.commit({"x": TEXT})
    for step in steps:
        repo.commit(step)
    return start, repo.git("rev-parse", "HEAD^{tree}")


def without_ids(patch):
    return re.sub(rb"(?m)^index .*\n", b"", patch)


@pytest.mark.parametrize("history", HISTORIES)
def test_a_log_in_either_order_gives_the_last_commits_tree(repo, history):
    start, tree = commit_all(repo, HISTORIES[history])
    forms = [[], ["--reverse"], ["--oneline"], ["--format=email"], ["--format=", "--reverse"]]
    logs = [repo.raw("log", "-p", *form, f"{start}..") for form in forms]
    with repo.open() as checkout:
        for log in [*logs, *map(without_ids, logs[:2])]:
            assert checkout.apply(start, make_patch("p", log)).tree == tree


def test_the_messages_in_a_log_need_no_repair(repo):
    start, _ = commit_all(repo, [{"x": SIX}, {"x": SEVEN}])
    assert make_patch("p", repo.raw("log", "-p", f"{start}..")).repairs == ()


def test_a_log_that_is_applied_already_says_so(repo):
    start, tree = commit_all(repo, HISTORIES["one commit builds on another"])
    with repo.open() as checkout, pytest.raises(AlreadyApplied):
        checkout.apply(tree, make_patch("p", repo.raw("log", "-p", f"{start}..")))


def test_a_log_newest_first_fits_a_fork_that_has_moved_on(repo):
    start, _ = commit_all(repo, [{"x": TRACE}, {"x": TEXT, "y": "y\n"}])
    patch = make_patch("p", repo.raw("log", "-p", f"{start}.."))
    fork = repo.commit({"x": "top\n" + TEXT, "y": None})
    with repo.open() as checkout:
        assert checkout.apply(fork, patch).files == ("y",)


def test_a_file_that_becomes_a_link_survives_a_log_newest_first(repo):
    start, _ = commit_all(repo, [{"x": SIX}])
    (repo.path / "x").unlink()
    (repo.path / "x").symlink_to("go.mod")
    tip = repo.commit({})
    with repo.open() as checkout:
        assert checkout.apply(
            start, make_patch("p", repo.raw("log", "-p", f"{start}.."))
        ).tree == checkout.tree(tip)


def test_diffs_that_fit_in_either_order_with_different_results_are_refused(repo):
    both = "".join(f"--- a/go.mod\n+++ b/go.mod\n@@ @@\n module example.test/m\n+{word}\n" for word in "ab")
    with repo.open() as checkout, pytest.raises(Untestable, match="either order"):
        checkout.apply(checkout.resolve("HEAD"), make_patch("p", both.encode()))


@pytest.mark.parametrize("options", [[], ["--attach"]])
def test_numbered_mails_go_in_the_order_of_their_numbers(repo, tmp_path, options):
    start, tree = commit_all(repo, [{"x": SIX}, {"x": SEVEN}, {"x": TRACE}])
    repo.git("format-patch", "-o", tmp_path / "out", *options, start)
    first, second, third = sorted((tmp_path / "out").iterdir())
    mbox = b"".join(file.read_bytes() for file in (second, third, first))
    first.rename(first.with_name("saved last.eml"))
    with repo.open() as checkout:
        for patch in (make_patch("p", mbox), *read_patches([str(tmp_path / "out")])):
            assert checkout.apply(start, patch).tree == tree


@pytest.mark.parametrize("commits", [1, 2])
@pytest.mark.parametrize(
    "options", [["--cover-letter"], ["--cover-letter", "--attach"], ["--no-cover-letter"]]
)
def test_an_interdiff_is_not_part_of_the_series(repo, tmp_path, commits, options):
    if commits > 1 and "--no-cover-letter" in options:
        options = ["--cover-letter", "--rfc"]
    start, _ = commit_all(repo, [{"x": SIX, "dropped": "d\n"}])
    first_version = repo.git("rev-parse", "HEAD")
    repo.git("reset", "-q", "--hard", start)
    tip = [repo.commit(step) for step in [{"x": SEVEN}, {"y": "y\n"}][:commits]][-1]
    repo.git("format-patch", "-v2", "-o", tmp_path / "out", f"--interdiff={first_version}", *options, start)
    files = sorted((tmp_path / "out").iterdir())
    mbox = b"".join(file.read_bytes() for file in files)
    assert b"dropped" in mbox
    assert len(read_patches([f"{tmp_path}/out/*"])) == commits
    files[0].rename(files[0].with_name("first.eml"))
    with repo.open() as checkout:
        for patch in (make_patch("p", mbox), *read_patches([str(tmp_path / "out")])):
            assert b"dropped" not in patch.text
            assert checkout.apply(start, patch).tree == checkout.tree(tip)


def test_a_cover_letter_alone_is_refused():
    letter = b"Subject: [PATCH v2 0/2] Fix\n\nInterdiff:\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
    with pytest.raises(UsageError, match="cover letter"):
        make_patch("p", letter)


def test_random_histories_survive_a_log_in_either_order(repo):
    dice, versions = random.Random(3), [TEXT, SIX, SEVEN, TRACE]
    with repo.open() as checkout:
        for number in range(6):
            steps = [{"x": dice.choice(versions)} for _ in range(dice.randint(2, 4))]
            start, tree = commit_all(repo, [*steps, {"y": f"{number}\n"}])
            checkout.resolve("HEAD")
            for order in ([], ["--reverse"]):
                assert (
                    checkout.apply(start, make_patch("p", repo.raw("log", "-p", *order, f"{start}.."))).tree
                    == tree
                )


@pytest.fixture
def quilt(tmp_path):
    def step(old, new):
        return f"Index: w/x\n{'=' * 67}\n--- w.orig/x\n+++ w/x\n@@ -5,3 +5,3 @@\n line 4\n-{old}\n+{new}\n line 6\n"

    folder = tmp_path / "quilt"
    (folder / "fixes").mkdir(parents=True)
    (folder / "fixes/six").write_text(step("line 5", "six").rstrip())
    (folder / "a-seven.patch").write_text(step("six", "seven"), encoding="utf-16", newline="\r\n")
    (folder / "empty.patch").touch()
    (folder / "off.patch").write_text(step("seven", "eight"))
    listing = "# Ours\nfixes/six -p1\n\nempty.patch\na-seven.patch # later\n#off.patch\n"
    (folder / "series").write_text(listing, encoding="utf-8-sig", newline="\r\n")
    return folder


@pytest.mark.parametrize("spec", ["{}", "{}/series", "{}/*"])
def test_quilts_series_is_one_candidate_in_the_order_of_its_list(repo, quilt, spec):
    start = repo.commit({"x": TEXT})
    [patch] = read_patches([spec.format(quilt)])
    with repo.open() as checkout:
        assert (patch.name, checkout.read(checkout.apply(start, patch).tree, "x")) == (
            "quilt",
            SEVEN.encode(),
        )


@pytest.mark.parametrize(
    ("listing", "cause"),
    [
        ("gone.patch", "'gone.patch' on line 1"),
        ("off.patch -R", "'-R' on line 1"),
        ("# none", "none of its files"),
    ],
)
def test_a_quilt_list_that_cannot_be_followed_is_refused(quilt, listing, cause):
    (quilt / "series").write_text(listing)
    with pytest.raises(UsageError, match=cause):
        read_patches([str(quilt)])


def test_a_log_that_fails_in_its_true_order_is_not_applied_in_the_other(repo):
    start, _ = commit_all(repo, HISTORIES["one commit undoes another"])
    log = repo.raw("log", "-p", f"{start}..").replace(b"-trace", b"-edited")
    with repo.open() as checkout, pytest.raises(Untestable, match="order is not clear"):
        checkout.apply(start, make_patch("p", log))

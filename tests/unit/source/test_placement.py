"""A patch lands where its author meant, or is refused."""

import itertools
import random
import re
import sys

import pytest

from pipeline.errors import Untestable
from pipeline.patch.diffs import PatchConflict
from pipeline.patch.parser import read_diffs
from pipeline.patch.patches import make_patch
from pipeline.patch.placement import patch_by_context
from pipeline.source.checkout import AlreadyApplied

BODY = "\tlock()\n\tload()\n\tcheck()\n\tuse(pod)\n\tstore()\n\tcount()\n\tunlock()\n"
TWINS = f"package p\n\nfunc first() {{\n{BODY}}}\n\nfunc second() {{\n{BODY}}}\n"
SHIFT = "// moved\n" * 10  # The distance between the twins.


def in_second(text, old, new):
    head, name, tail = text.partition("func second")
    return head + name + tail.replace(old, new, 1)


def fix(text):
    return in_second(text, "\tuse(pod)\n", "\tfixed()\n\tuse(pod)\n")


def without_ids(patch):
    return re.sub(rb"index .*\n", b"", patch)


def unknown_ids(patch):
    return re.sub(rb"index \w+\.\.\w+", b"index 1234567..89abcde", patch)


def without_headings(patch):
    return re.sub(rb"(?m) @@ .*", b" @@", patch)


@pytest.fixture
def twins(repo):
    repo.commit({"x.go": TWINS})
    return repo


def result(repo, fork, *patches):
    tree = repo.commit({"x.go": fork})
    with repo.open() as checkout:
        for patch in patches:
            tree = checkout.apply(tree, make_patch("fix.patch", patch)).tree
        return checkout.read(tree, "x.go").decode()


@pytest.mark.parametrize(
    ("context", "form"),
    [("-U0", bytes), ("-U3", without_headings), ("-U3", without_ids), ("-U3", unknown_ids)],
)
def test_a_fork_that_puts_a_twin_at_the_stated_line_does_not_mislead(twins, context, form):
    patch = form(twins.diff({"x.go": fix(TWINS)}, context))
    assert result(twins, SHIFT + TWINS, patch) == SHIFT + fix(TWINS)


@pytest.mark.parametrize("form", [without_ids, unknown_ids])
def test_no_context_and_no_original_is_refused(twins, form):
    patch = form(twins.diff({"x.go": fix(TWINS)}, "-U0"))
    with pytest.raises(Untestable, match=r"x\.go cannot take hunk 1 .* no context"):
        result(twins, SHIFT + TWINS, patch)


@pytest.mark.parametrize(("form", "shift"), [(unknown_ids, SHIFT), (without_ids, "// one\n")])
def test_context_that_fits_two_places_is_refused_when_the_file_has_moved(twins, form, shift):
    patch = without_headings(form(twins.diff({"x.go": fix(TWINS)})))
    with pytest.raises(Untestable, match="several places"):
        result(twins, shift + TWINS, patch)


@pytest.mark.parametrize("form", [bytes, without_ids, lambda patch: without_headings(without_ids(patch))])
def test_an_untouched_twin_does_not_take_the_hunk_of_code_that_changed(twins, form):
    patch = form(twins.diff({"x.go": fix(TWINS)}))
    with pytest.raises(Untestable, match=r"fix\.patch does not apply: x\.go .*hunk 1"):
        result(twins, in_second(TWINS, "use(pod)", "use(other)"), patch)


@pytest.mark.parametrize("form", [bytes, without_ids, lambda patch: without_headings(without_ids(patch))])
def test_an_applied_patch_is_not_applied_again_to_the_twin(twins, form):
    patch = form(twins.diff({"x.go": fix(TWINS)}))
    with pytest.raises(AlreadyApplied):
        result(twins, fix(TWINS) + "// later\n", patch)


def test_a_hunk_whose_function_is_gone_does_not_go_to_its_twin(twins):
    patch = without_ids(twins.diff({"x.go": fix(TWINS)}))
    assert b"@@ func second" in patch
    with pytest.raises(Untestable, match="outside the function that its header names"):
        result(twins, TWINS.partition("\nfunc second")[0], patch)


def test_a_function_that_has_become_a_method_still_takes_its_hunk(twins):
    def as_method(text):
        return text.replace("func second", "func (p *P) second")

    patch = without_ids(twins.diff({"x.go": fix(TWINS)}))
    assert result(twins, as_method(TWINS), patch) == as_method(fix(TWINS))


def test_patches_against_one_original_stack_in_one_function_in_either_order(twins):
    faulty = in_second(TWINS, "\tload()\n", "\tfault()\n\tfault()\n\tload()\n")
    patches = [twins.diff({"x.go": text}, "-U0", "--full-index") for text in (faulty, fix(TWINS))]
    assert result(twins, TWINS, *patches) == result(twins, TWINS, *reversed(patches)) == fix(faulty)


def test_two_insertions_at_one_point_are_refused_as_their_order_is_unknown(twins):
    patches = [twins.diff({"x.go": fix(TWINS).replace("fixed", word)}, "-U0") for word in ("one", "two")]
    with pytest.raises(Untestable, match="has changed at hunk 1"):
        result(twins, TWINS, *patches)


def test_a_copy_that_the_fork_made_of_the_patched_lines_makes_the_place_unsure(twins):
    patch = twins.diff({"x.go": fix(TWINS)}, "-U0")
    with pytest.raises(Untestable, match="has changed at hunk 1"):
        result(twins, in_second(TWINS, BODY, BODY + BODY), patch)


def test_random_insertions_stack_exactly_or_are_refused(repo):
    dice, merged = random.Random(0), 0
    lines = [line for n in range(5) for line in (f"\tif c{n} {{\n", "\t\treturn\n", "\t}\n", "\n")]
    start = repo.commit({"x.go": "".join(lines)})
    old_id = repo.git("rev-parse", "HEAD:x.go")
    with repo.open() as checkout:
        for _ in range(20):
            tree, expected = start, list(lines)
            for at in sorted(dice.sample(range(len(lines)), 2), reverse=True):
                block = [f"\tif new{at} {{\n", "\t\treturn\n", "\t}\n", "\n"]
                expected[at:at] = block
                header = f"diff --git a/x.go b/x.go\nindex {old_id}..1234567\n@@ -{at},0 +{at + 1},4 @@\n+"
                try:
                    tree = checkout.apply(tree, make_patch("p", (header + "+".join(block)).encode())).tree
                except Untestable:
                    break
            else:
                merged += 1
                assert checkout.read(tree, "x.go").decode() == "".join(expected)
    assert merged >= 10


@pytest.mark.parametrize("context", ["-U0", "-U3"])
@pytest.mark.parametrize("ends", [None, b"\n", b"\r\n"])
def test_a_file_with_crlf_keeps_it_however_the_patch_was_saved(repo, context, ends):
    dos, fixed = (text.replace("\n", "\r\n") for text in (TWINS, fix(TWINS)))
    repo.commit({"x.go": dos})
    patch = repo.diff({"x.go": fixed}, context)
    assert (
        result(repo, "// top\r\n" + dos, re.sub(rb"\r?\n", ends, patch) if ends else patch)
        == "// top\r\n" + fixed
    )


def test_a_patch_that_lost_its_last_hunk_is_noted(twins):
    patch = twins.diff({"x.go": "// top\n" + fix(TWINS)})
    with twins.open() as checkout:
        applied = checkout.apply(checkout.resolve("HEAD"), make_patch("p", patch[: patch.rindex(b"@@ -")]))
    assert "cut short" in applied.notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "--- a/pkg/gone/go.mod\n+++ b/pkg/gone/go.mod\n@@ -1 +1 @@\n-module example.test/m\n+x\n",
            "does not exist",
        ),
        ("--- /dev/null\n+++ b/pkg/a.go\n@@ -0,0 +1 @@\n+x\n", "exists already"),
        ("--- /dev/null\n+++ b/go.mod/x\n@@ -0,0 +1 @@\n+x\n", "both a file and a folder"),
        ("--- a/pkg/a.go\n+++ /dev/null\n@@ -1 +0,0 @@\n-package pkg\n", "has changed"),
        ("--- a/pkg/a.go\n+++ b/pkg/a.go\n@@ -3 +3 @@\n-var  a = 1\n+x\n", "tabs or spaces"),
        ("--- a/pkg/a.go\n+++ b/pkg/a.go\n@@ -3 +3 @@\n-var a = &quot;1&quot;\n+x\n", "HTML escapes"),
    ],
)
def test_a_patch_for_other_files_does_not_apply(repo, text, cause):
    with repo.open() as checkout, pytest.raises(Untestable, match=f"does not apply.*{cause}"):
        checkout.apply(checkout.resolve("HEAD"), make_patch("p", text.encode()))


def test_a_hunk_with_over_a_thousand_places_is_refused():
    [diff] = read_diffs(b"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n", [])
    with pytest.raises(PatchConflict, match="limit of 1,000"):
        patch_by_context(b"a\n" * 1001, diff.hunks, numbered=True)


def test_the_work_of_placing_hunks_grows_in_step_with_their_number():
    def lines_run(hunks):
        code = "".join(f"func f{n}() {{\n\tlock()\n\tuse({n})\n\tunlock()\n}}\n" for n in range(hunks))
        hunk = "@@ -{0},3 +{0},3 @@ func f{1}() {{\n \tlock()\n-\tuse({1})\n+\tfix({1})\n \tunlock()\n"
        text = "--- a/x\n+++ b/x\n" + "".join(hunk.format(5 * n + 2, n) for n in range(hunks))
        steps, tracer = itertools.count(), sys.gettrace()

        def trace(*_):
            next(steps)
            return trace

        sys.settrace(trace)
        try:
            [diff] = read_diffs(text.encode(), [])
            patched = patch_by_context(b"\n" * hunks + code.encode(), diff.hunks, numbered=True)
        finally:
            sys.settrace(tracer)
        assert patched.content.lstrip() == code.replace("use", "fix").encode()
        return next(steps)

    assert lines_run(400) < 4.2 * lines_run(100)

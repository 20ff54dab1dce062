"""What assistants write, and what a paste does to tabs, gives the file that was meant or a refusal."""

import re
import textwrap

import pytest

from pipeline.errors import Untestable, UsageError
from pipeline.patch.patches import make_patch
from pipeline.source.checkout import AlreadyApplied

BODY = "\tif ok {\n\t\treturn 1\n\t}\n\treturn 0\n}\n"
CODE = f"package pkg\n\nconst attempts = 5\n\nfunc one() int {{\n{BODY}\nfunc two() int {{\n{BODY}"
SIX = CODE.replace("= 5", "= 6")
IN_TWO = "return 2".join(CODE.rsplit("return 1", 1))
CHANGE = "-const attempts = 5\n+const attempts = 6\n"


def block(old="const attempts = 5\n", new="const attempts = 6\n"):
    return f"<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


def envelope(body, name="pkg/a.go"):
    return f"*** Begin Patch\n*** Update File: {name}\n{body}*** End Patch\n"


@pytest.fixture
def edit(repo):
    def edit(text, code=CODE, path="pkg/a.go"):
        """The files that the text changes."""
        start = repo.commit({path: code})
        with repo.open() as checkout:
            applied = checkout.apply(
                start, make_patch("p", text if isinstance(text, bytes) else text.encode())
            )
            files = {name: checkout.read(applied.tree, name) for name in applied.files}
        return {name: content and content.decode() for name, content in files.items()}

    return edit


ENVELOPES = [
    envelope("@@\n" + CHANGE),
    envelope(CHANGE + "\n"),
    envelope("--- a/pkg/a.go\n+++ b/pkg/a.go\n@@ -3 +3 @@\n" + CHANGE),
    f"Run this:\n```sh\napply_patch <<'EOF'\n{envelope(CHANGE)}EOF\n```\n- It retries.\n",
    envelope(CHANGE).removeprefix("*** Begin Patch\n"),
    textwrap.indent(envelope(CHANGE), "   "),
]
BLOCKS = [
    f"pkg/a.go\n```go\n{block()}```\n",
    f"See main.go for why.\n\n```go\npkg/a.go\n{block()}```\nDone.",
    f"### **`pkg/a.go`**\n\n{block()}",
    f"File: ./pkg/a.go\n{block()}",
    f"```go:pkg/a.go\n{block()}```\n",
    f"In pkg/a.go, instead of calling time.Sleep:\n```\n{block()}```\n",
    "<path>pkg/a.go</path>\n<diff>\n"
    + block().replace("<" * 7, "-" * 7).replace(">" * 7, "+" * 7)
    + "</diff>\n",
    "pkg\\a.go\n" + block().replace("SEARCH", "ORIGINAL").replace("REPLACE", "UPDATED"),
    "pkg/a.go\n" + block(":start_line:3\n-------\nconst attempts = 5\n"),
]


@pytest.mark.parametrize("text", ENVELOPES + BLOCKS)
def test_each_way_to_write_an_edit_gives_the_same_patch_however_it_is_saved(text):
    clean = make_patch("p", envelope("@@\n" + CHANGE).encode())
    for data in (text.encode(), text.replace("\n", "\r\n").encode("utf-16")):
        assert make_patch("p", data).text == clean.text == envelope("@@\n" + CHANGE).encode()


@pytest.mark.parametrize("name", ["pkg/a.go", "a.go", "b/pkg/a.go", "/home/me/fission/pkg/a.go"])
def test_an_edit_finds_its_file(edit, name):
    assert edit(envelope(CHANGE, name)) == {"pkg/a.go": SIX}


def test_blocks_apply_in_turn_and_an_empty_search_makes_a_file(edit):
    again = block("const attempts = 6\n", "const attempts = 7\n")
    text = f"pkg/a.go\n{block()}\nAnd then:\n{again}pkg/new.go\n{block('', 'package pkg')}"
    assert edit(text.replace("pkg>", "pkg\n>")) == {
        "pkg/a.go": CODE.replace("5", "7"),
        "pkg/new.go": "package pkg\n",
    }


def test_an_envelope_adds_deletes_moves_and_appends(edit):
    body = (
        f"*** Move to: pkg/b.go\n@@\n{CHANGE}@@\n \treturn 0\n }}\n+// end\n*** End of File\n"
        "*** Add File: pkg/c.go\n+package pkg\n\n+// c\n*** Delete File: .gitignore\n"
    )
    made = {"pkg/b.go": SIX + "// end\n", "pkg/c.go": "package pkg\n\n// c\n"}
    assert edit(envelope(body)) == {"pkg/a.go": None, ".gitignore": None, **made}


@pytest.mark.parametrize("anchors", ["@@ func two() int {\n", "@@ func two\n@@ \tif ok {\n"])
def test_an_anchor_chooses_between_twins(edit, anchors):
    assert edit(envelope(anchors + "-\t\treturn 1\n+\t\treturn 2\n")) == {"pkg/a.go": IN_TWO}


def test_a_replacement_that_the_file_has_elsewhere_is_no_doubt(edit):
    assert edit("pkg/a.go\n" + block(new="\n")) == {"pkg/a.go": CODE.replace("const attempts = 5", "")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "pkg/a.go\n" + block("\t\treturn 1\n", "\t\treturn 2\n"),
            "several places .* lines 7, 14. Give it more",
        ),
        (envelope("@@\n-\t\treturn 1\n+\t\treturn 2\n"), "several places"),
        (envelope("@@ func three() {\n" + CHANGE), "outside the function"),
        (envelope("@@ func one() int {\n+\tnew()\n"), "quotes no line"),
        ("pkg/a.go\n" + block("const attempts = 4\n"), "differs from what the edit at 'const attempts = 4'"),
        ("pkg/a.go\n" + block() + block("gone\n", "package pkg\n"), "one of the edits already"),
        ("pkg/a.go\n" + block(""), "exists already"),
        ("pkg/no.go\n" + block(), "does not exist"),
    ],
)
def test_an_edit_without_exactly_one_place_is_refused(edit, text, cause):
    with pytest.raises(Untestable, match=cause):
        edit(text)


def test_an_insertion_is_not_made_twice(edit):
    with pytest.raises(AlreadyApplied):
        edit("pkg/a.go\n" + block("package pkg\n", "package pkg\n\nconst attempts = 5\n"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (block(), "names no file"),
        ("Change a.go as in b.go:\n" + block(), "several files"),
        ("a.go\n" + block()[:-16], "never ends"),
        ("a.go\n" + block()[:-16] + block(), "exactly one ======="),
        ("a.go\n" + block() + block()[15:], "belongs to none"),
        (envelope(CHANGE)[:-14], "never ends"),
        (envelope(CHANGE + "wrapped\n"), "line 5"),
        (envelope(""), "no changes"),
        (envelope(CHANGE, "../a.go"), "outside the tree"),
        (envelope("*** Move to: .git/config\n"), "into .git"),
        (envelope(CHANGE) + "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n", "belongs to none"),
    ],
)
def test_a_broken_edit_is_refused_with_its_cause(text, cause):
    with pytest.raises(UsageError, match=cause):
        make_patch("p", text.encode())


def test_a_diff_of_a_file_that_quotes_edits_is_still_a_diff(repo, edit):
    text = "pkg/a.go\n" + block() + envelope(CHANGE)
    repo.commit({"notes": text})
    assert edit(repo.diff({"notes": text + block()}, "-U20"), text, "notes") == {"notes": text + block()}


@pytest.mark.parametrize(
    "spaces",
    [
        lambda patch: patch.expandtabs(4),
        lambda patch: patch.expandtabs(8),
        lambda patch: patch.replace(b"\t", b"  "),
        lambda patch: re.sub(rb"index .*\n", b"", patch.replace(b"\t", b"    ")),
    ],
)
def test_tabs_that_became_spaces_are_put_back(repo, edit, spaces):
    deeper = IN_TWO.replace("\t\treturn 2\n", '\t\tfor {\n\t\t\tsay("a    b")\n\t\t}\n')
    repo.commit({"pkg/a.go": CODE})
    assert edit(spaces(repo.diff({"pkg/a.go": deeper}))) == {"pkg/a.go": deeper}


def test_an_edit_gets_its_tabs_back_too(edit):
    assert edit(envelope("@@ func two\n-        return 1\n+        return 2\n")) == {"pkg/a.go": IN_TWO}


@pytest.mark.parametrize(("path", "added"), [("Makefile", "2"), ("pkg/a.go", "`a\n    b`")])
def test_tabs_are_not_guessed_where_they_carry_meaning(repo, edit, path, added):
    repo.commit({path: CODE})
    patch = repo.diff({path: IN_TWO.replace("2", added)}).replace(b"\t", b"    ")
    with pytest.raises(Untestable, match="Pasting turns tabs into spaces"):
        edit(patch, path=path)

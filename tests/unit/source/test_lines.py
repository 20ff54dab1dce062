"""Changed lines against the blocks of Go's own coverage."""
# ruff: noqa: E101

import re

import pytest

from pipeline.lab.tools.go import go_for
from pipeline.process import run
from pipeline.progress import Progress
from pipeline.source.checkout import open_checkout
from pipeline.source.lines import CoverageBlock, edits_between, sort_out
from tests.support.histories import Repo

# The first column is the change. A last word says what is expected of that line.
CHANGE = """\
 package main

+const added = 1
-func gone() { println() }

+func never() { // missed
+	println("never") // missed
+}

 func main() {
+	// A comment.
+
+	println("é", added) // ran
 	if len("a") > 1 {
-		println("old")
+		println("new") // missed
+	} else if added > 0 { // ran
+		println( // ran
+			"long", // ran
+		)
 	}
-	println( "spaced" )
+	println("spaced")
 	println()
-	println("removed")
 	if false { // ran
-		println("removed too")
 	} // missed
 	switch {
+	case added > 1: // missed
 	}
 }
"""


def side(marks):
    return "".join(line[1:] for line in CHANGE.splitlines(keepends=True) if line[0] in marks)


@pytest.fixture
def edits(tmp_path, monkeypatch):
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path / "cache"))
    repo = Repo(tmp_path / "repo")

    def between(old, new):
        commits = [repo.write(files) for files in (old, new)]
        with open_checkout(str(repo.folder), Progress()) as checkout:
            return edits_between(checkout, *commits)

    return between


def test_each_changed_statement_is_sorted_by_its_block_and_nothing_else_counts(edits, tmp_path):
    new = side(" +")
    (tmp_path / "main.go").write_text(new)
    (tmp_path / "go.mod").write_text("module m\ngo 1.20\n")
    go = go_for("go 1.20", Progress())
    for words in ("run -cover .", "tool covdata textfmt -i=. -o=text"):
        run([go.path, *words.split()], cwd=tmp_path, env={**go.env, "GOCOVERDIR": str(tmp_path)}, seconds=300)
    found = re.findall(r":(\d+)\.(\d+),(\d+)\.(\d+) \d+ (\d+)", (tmp_path / "text").read_text())
    blocks = [CoverageBlock("a.go", (int(a), int(b)), (int(c), int(d)), n != "0") for a, b, c, d, n in found]

    changed = edits({"a.go": side(" -")}, {"a.go": new, "a_test.go": new})

    marked = [
        [n for n, line in enumerate(new.splitlines(), 1) if line.endswith(word)] for word in ("ran", "missed")
    ]
    assert [[line.line for line in lines] for lines in sort_out(changed.all, blocks)] == marked
    assert not changed.same_shape


def test_a_new_name_or_comment_keeps_the_shape_and_a_moved_file_has_no_changed_line(edits):
    old = side(" -")
    assert edits({"a.go": old}, {"a.go": "// Moved down.\n" + old.replace("gone", "left")}).same_shape
    assert edits({"b.go": old + "// b\n"}, {"b.go": None, "c.go": old + "// b\n"}).all == ()

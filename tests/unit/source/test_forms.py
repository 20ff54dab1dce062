"""Every way that a patch arrives gives the tree that its author had."""

import base64
import codecs
import gzip
import quopri
import random
import re
import subprocess

import pytest

from pipeline.patch.patches import make_patch
from pipeline.source.checkout import AlreadyApplied
from tests.support.repos import Repo

CODE = "package pkg\n\n" + "".join(
    f"// größe {n}\nfunc f{n}() int {{\n\tx := {n}\n\n\treturn x + {n}\n}}\n\n" for n in range(8)
)
BEFORE = {
    "pkg/pool/gpm.go": CODE,
    "pkg/old.go": "package pkg\n\nvar old = 1\n",
    "README.md": "# Title\n",
    "zz.txt": "".join(f"line {n}\n" for n in range(12)),
}
EDIT = {
    "pkg/pool/gpm.go": CODE.replace("x := 1", "x := 10 // naïve").replace("\tx := 6\n", "\tx := 6\n\tx++\n"),
    "pkg/old.go": None,
    "pkg/pool/new.go": "package pool\n\nconst fresh = true",
    "zz.txt": BEFORE["zz.txt"].replace("line 4", "line four"),
}
MAIL = b"From: a@example.invalid\nSubject: Fix\nContent-Transfer-Encoding: %s\n\n"


def miscount(patch, by):
    def header(found):
        old, new = (max(int(size or 1) + by, 0) for size in (found[2], found[4]))
        return b"@@ -%s,%d +%s,%d @@" % (found[1], old, found[3], new + 1)

    return re.sub(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", header, patch)


def crlf(patch):
    return patch.replace(b"\n", b"\r\n")


def bare_blanks(patch):
    return re.sub(rb"(?m)^ $", b"", patch)


def fenced(patch):
    return b"Here is the fix:\n\n```diff\n" + patch + b"```\n\n- it reads the pod\n- it is short\n"


def plain(patch):
    return re.sub(rb"(?m)^(diff --git|index|new file|deleted file) .*\n", b"", patch)


# How the clean patch is mangled, and a word of the repair that must be reported.
MANGLED = {
    "crlf": (crlf, "CRLF"),
    "crlf twice": (lambda p: crlf(crlf(p)), "CRLF"),
    "cr": (lambda p: p.replace(b"\n", b"\r"), "CR line ends"),
    "bom": (lambda p: codecs.BOM_UTF8 + p, "byte order mark"),
    "utf-16": (lambda p: crlf(p).decode().encode("utf-16"), "UTF-16"),
    "utf-16 big-endian, no mark": (lambda p: p.decode().encode("utf-16-be"), "UTF-16"),
    "windows-1252": (lambda p: p.decode().encode("cp1252"), "1252"),
    "text above and below": (lambda p: b"Try this:\n- one\n\n" + p + b"\n- Regards\n\nA. N.\n", "text"),
    "text right below": (lambda p: p + b"Hope it helps.\n", "text"),
    "markdown fence": (fenced, "fence"),
    "a fence for each file": (
        lambda p: b"```\n" + p.replace(b"\ndiff --git", b"\n```\nAnd:\n```\ndiff --git") + b"```",
        "fence",
    ),
    "indented": (lambda p: re.sub(rb"(?m)^(?=.)", b"    ", p), "indentation"),
    "padded by a terminal": (lambda p: p.replace(b"\n", b"   \n"), "ends of lines"),
    "no last newline": (lambda p: p[:-1], "last newline"),
    "blank context lost its space": (bare_blanks, "blank context"),
    "counts too high": (lambda p: miscount(p, 2), "counts"),
    "counts too low": (lambda p: miscount(p, -2), "counts"),
    "gzip": (gzip.compress, "gzip"),
    "base64 mail": (lambda p: MAIL % b"base64" + base64.encodebytes(p), "mail"),
    "quoted-printable mail": (lambda p: MAIL % b"quoted-printable" + quopri.encodestring(p), "mail"),
    "all at once": (
        lambda p: gzip.compress(crlf(fenced(bare_blanks(miscount(p, 1)))).decode().encode("utf-16")),
        "gzip",
    ),
}


def git_diff(*options):
    return lambda w: w.repo.raw("diff", *options, w.old, w.new)


def mail(*options):
    return lambda w: w.repo.raw("format-patch", "--stdout", *options, f"{w.old}..{w.new}")


def tool(*argv, old="old", new="new", cwd="."):
    """Run a diff tool over two exported folders."""

    def make(w):
        w.exports += 1
        base = w.repo.path.parent / f"export{w.exports}"
        for folder, commit in ((old, w.old), (new, w.new)):
            (base / folder).mkdir(parents=True)
            subprocess.run(["tar", "-xC", base / folder], input=w.repo.raw("archive", commit), check=True)
        words = [word.format(base=base) for word in argv]
        return subprocess.run(words, cwd=base / cwd, capture_output=True, check=False).stdout

    return make


MADE = {
    "git diff": git_diff(),
    "no context": git_diff("-U0"),
    "no prefix": git_diff("--no-prefix"),
    "other prefixes": git_diff("--src-prefix=i/", "--dst-prefix=w/"),
    "long prefixes": git_diff("--src-prefix=my/old/", "--dst-prefix=my/new/"),
    "colour codes": git_diff("--color=always"),
    "git show": lambda w: w.repo.raw("log", "-p", "--stat", "--reverse", f"{w.old}..{w.new}"),
    "mbox series": mail("--cover-letter"),
    "mail with attachments": mail("--attach"),
    "mbox with crlf": lambda w: crlf(mail()(w)),
    "mbox with wrong counts": lambda w: miscount(mail()(w), 1),
    "no git headers": lambda w: plain(git_diff()(w)),
    "diff -ruN": tool("diff", "-ruN", "old", "new"),
    "diff -ruN, absolute": tool(
        "diff", "-ruN", "{base}/x/fission", "{base}/y/fission", old="x/fission", new="y/fission"
    ),
    "diff -ruN, from inside": tool("diff", "-ruNp", "../old", ".", cwd="new"),
    "diff -ruN, with spaces": tool("diff", "-ruN", "my old", "my new/v2", old="my old", new="my new/v2"),
    "git diff --no-index": tool("git", "diff", "--no-index", "--no-renames", "old", "new"),
}


class World:
    def __init__(self, path):
        self.repo = Repo(path / "repo", BEFORE)
        self.old, self.exports = self.repo.git("rev-parse", "HEAD"), 0

    def edit(self, *steps):
        self.repo.git("checkout", "-q", "--detach", self.old)
        for step in steps:
            self.new = self.repo.commit(step, "Fix it\n\n- first\n- second")
        self.tree = self.repo.git("rev-parse", "HEAD^{tree}")
        return self

    def apply(self, data, onto=None):
        with self.repo.open() as checkout:
            return checkout.apply(onto or self.old, make_patch("p", data))


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("forms")).edit(
        {"pkg/pool/gpm.go": CODE.replace("x := 1", "x := 5")}, EDIT
    )


@pytest.mark.parametrize("form", MADE)
def test_a_patch_from_any_tool_gives_its_authors_tree(world, form):
    assert world.apply(MADE[form](world)).tree == world.tree


@pytest.mark.parametrize("form", ["git diff", "no context", "mbox series"])
def test_a_patch_applied_twice_is_already_applied(world, form):
    with pytest.raises(AlreadyApplied):
        world.apply(MADE[form](world), onto=world.new)


@pytest.mark.parametrize("form", MANGLED)
def test_a_mangled_patch_is_restored_to_the_byte_and_the_repair_is_reported(world, form):
    clean = git_diff()(world)
    mangle, word = MANGLED[form]
    patch = make_patch("p", mangle(clean))
    assert any(word in repair for repair in patch.repairs)
    assert patch.text == clean


@pytest.mark.parametrize("form", ["git diff", "mbox series", "git show", "diff -ruN"])
def test_a_clean_patch_needs_no_repair(world, form):
    data = MADE[form](world) if form != "git show" else world.repo.raw("show", world.new)
    assert make_patch("p", data).repairs == ()


def test_white_space_below_the_last_hunk_is_not_context(world):
    clean = git_diff()(world)
    assert make_patch("p", clean + b"   \n\n").text == clean


def test_hunks_with_no_numbers_are_placed_by_their_context(world):
    assert world.apply(re.sub(rb"@@ -.*? @@", b"@@ ... @@", plain(git_diff()(world)))).tree == world.tree


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("pkg/pool/gpm.go.orig", "pkg/pool/gpm.go"),
        ("pkg/pool/gpm.go", "pkg/pool/gpm.go.new"),
        ("gpm.go.orig", "gpm.go"),
        ("a/pool/gpm.go", "b/pool/gpm.go"),
        ("pkg.orig/pool/gpm.go", "pkg/pool/gpm.go"),
        ("/home/me/fission/pkg/pool/gpm.go~", "/home/me/fission/pkg/pool/gpm.go"),
        ("old\\pkg\\pool\\gpm.go", "new\\pkg\\pool\\gpm.go"),
    ],
)
def test_the_file_is_found_whatever_the_path_prefix(world, old, new):
    patch = f"--- {old}\n+++ {new}\n@@ -5,2 +5,2 @@\n-\tx := 0\n+\tx := -1\n \n"
    assert world.apply(patch.encode()).files == ("pkg/pool/gpm.go",)


@pytest.mark.parametrize("name", ["pkg/new/x.go", "b/pkg/new/x.go", "work/fission/pkg/new/x.go"])
def test_a_new_file_alone_lands_in_the_tree_whatever_its_prefix(world, name):
    patch = f"--- /dev/null\n+++ {name}\n@@ -0,0 +1 @@\n+package x\n"
    assert world.apply(patch.encode()).files == ("pkg/new/x.go",)


@pytest.mark.parametrize("mangle", [bytes, crlf, fenced])
def test_renames_copies_modes_links_binaries_and_odd_names_survive(tmp_path, mangle):
    world = World(tmp_path)
    noise = random.Random(1).randbytes(4000) + b"\0"
    world.old = world.repo.commit(
        {"logo.png": noise, "gone.bin": b"\0\1", "was empty": "", "to-folder": "x\n"}
    )
    (world.repo.path / "README.md").chmod(0o755)
    (world.repo.path / "pkg/link").symlink_to("../README.md")
    odd = {
        "pkg/pool/gpm.go": None,
        "pkg/moved pool.go": CODE + "// more\n",
        "logo.png": noise + b"more",
        "new.bin": b"\0\2\3",
        "gone.bin": None,
        "was empty": None,
        "to-folder": None,
        "to-folder/in": "y\n",
        "copy.txt": BEFORE["zz.txt"],
        'é "q"\tt.txt': b"latin \xe9\n",
        "-dash b/x y": "-- a\n++ b\n",
        "dos.bat": "a\r\nb\r\n",
    }
    world.edit(odd, {"empty": ""})
    assert world.apply(mangle(git_diff("--binary", "-C", "-C")(world))).tree == world.tree
    assert world.apply(mangle(mail()(world))).tree == world.tree


def random_edit(dice, text):
    lines = text.splitlines(keepends=True)
    awkward = [
        "\n",
        "}\n",
        "-- x\n",
        "++ y\n",
        "@@ -1 +1 @@\n",
        "```\n",
        "\\ z\n",
        " \n",
        "\tçà()\n",
        "- a\n",
        "From me\n",
    ]
    for _ in range(dice.randint(1, 4)):
        at = dice.randrange(len(lines) + 1)
        lines[at : at + dice.randint(0, 3)] = [
            *dice.choices(awkward, k=dice.randint(0, 3)),
            f"n{dice.random()}\n",
        ]
    return "".join(lines).removesuffix(dice.choice(["\n", "", ""]))


@pytest.mark.parametrize("seed", range(4))
def test_a_random_edit_survives_every_form(tmp_path, seed):
    # The second file gives the patch context at its end: without any, high counts mean a copy cut short.
    edit = {"pkg/pool/gpm.go": random_edit(random.Random(seed), CODE), "zz.txt": EDIT["zz.txt"]}
    world = World(tmp_path).edit(edit)
    clean = git_diff()(world)
    forms = {name: make(world) for name, make in MADE.items()}
    forms |= {name: mangle(clean) for name, (mangle, _) in MANGLED.items()}
    del forms["padded by a terminal"]  # It cannot keep the spaces that an edit leaves at a line's end.
    patches = {name: make_patch(name, data) for name, data in forms.items()}
    with world.repo.open() as checkout:
        for patch in {patch.sha256: patch for patch in patches.values()}.values():
            assert checkout.apply(world.old, patch).tree == world.tree, patch.name

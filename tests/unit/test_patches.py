import re

import pytest

from pipeline.paths import resource

FOLDER = resource("patches")
PATCHES = sorted(path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("*.patch"))
ADDS_ONLY = re.compile(
    r"diff --git a/(\S+) b/\1\n"
    r"index [0-9a-f]{40}\.\.[0-9a-f]{40} 100644\n"
    r"--- a/\1\n\+\+\+ b/\1\n"
    r"@@ -(?P<after>\d+),0 \+\d+(?:,(?P<count>\d+))? @@\n"
    r"(?P<added>(?:\+.*\n)+)"
)


def parts(name):
    header, mark, diff = (FOLDER / name).read_text().partition("diff --git ")
    return header, ADDS_ONLY.fullmatch(mark + diff)


@pytest.mark.parametrize("name", PATCHES)
def test_a_patch_says_what_it_is_for_and_only_adds_lines(name):
    header, diff = parts(name)
    assert "For Fission v1.22.0." in header
    assert "git apply --3way --unidiff-zero" in header
    assert diff, "context, a removed line, text after @@ or a short index line"
    assert diff["added"].count("\n") == int(diff["count"] or 1)


def test_no_fix_inserts_next_to_a_fault():
    places = {name: (diff[1], int(diff["after"])) for name in PATCHES for diff in [parts(name)[1]]}
    faults = [places.pop(name) for name in PATCHES if name.startswith("faults/")]
    assert len(faults) == 3
    assert all(
        path != other or abs(line - near) > 1 for path, line in faults for other, near in places.values()
    )


def test_the_readme_lists_every_patch():
    assert sorted(re.findall(r"(?m)^\| `(\S+\.patch)`", (FOLDER / "README.md").read_text())) == PATCHES

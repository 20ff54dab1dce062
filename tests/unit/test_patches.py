import re
from collections import Counter

import pytest

from pipeline.paths import resource

FOLDER = resource("patches")
PATCHES = sorted(path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("*.patch"))
COMPONENT_FAULTS = [name for name in PATCHES if re.fullmatch(r"faults/[^/]+/[^/]+", name)]
HARMLESS = [name for name in PATCHES if name.startswith("harmless/")]
# Per component: how many faults it has, and the folders that hold its code.
COMPONENTS = {
    "router": (6, ["pkg/router"]),
    "poolmgr": (5, ["pkg/executor/executortype/poolmgr"]),
    "newdeploy": (3, ["pkg/executor/executortype/newdeploy"]),
    "container": (3, ["pkg/executor/executortype/container"]),
    "fetcher": (4, ["pkg/fetcher"]),
    "storage": (2, ["pkg/storagesvc"]),
    "builder": (3, ["pkg/builder", "pkg/buildermgr"]),
    "timer": (2, ["pkg/timer"]),
    "watcher": (2, ["pkg/kubewatcher"]),
    "webhook": (2, ["pkg/webhook"]),
}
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


def component(name):
    return name.removesuffix(".patch").split("/")[1]


def test_every_component_has_its_faults_and_one_harmless_patch():
    counts = {name: count for name, (count, _) in COMPONENTS.items()}
    assert Counter(map(component, COMPONENT_FAULTS)) == counts
    assert sorted(f"harmless/{name}.patch" for name in COMPONENTS) == HARMLESS


@pytest.mark.parametrize("name", COMPONENT_FAULTS + HARMLESS)
def test_a_patch_adds_code_to_the_component_that_it_is_filed_under(name):
    _, diff = parts(name)
    _, folders = COMPONENTS[component(name)]
    assert diff[1].rpartition("/")[0] in folders
    assert re.search(r"(?m)^\+\t+\w", diff["added"]), "only comments"


@pytest.mark.parametrize("name", COMPONENT_FAULTS + HARMLESS)
def test_a_header_tells_a_fault_from_a_harmless_patch(name):
    header = " ".join(parts(name)[0].split())
    is_fault = name in COMPONENT_FAULTS
    assert header.startswith("FAULT: " if is_fault else "HARMLESS: ")
    assert ("Never deploy this." in header) == is_fault


def test_no_fix_inserts_next_to_a_fault():
    places = {name: (diff[1], int(diff["after"])) for name in PATCHES for diff in [parts(name)[1]]}
    faults = [places.pop(name) for name in PATCHES if name.startswith("faults/")]
    assert len(faults) == 3 + len(COMPONENT_FAULTS)
    assert all(
        path != other or abs(line - near) > 1 for path, line in faults for other, near in places.values()
    )


def test_the_readme_lists_every_patch_or_its_component():
    readme = (FOLDER / "README.md").read_text()
    listed = re.findall(r"(?m)^\| `(\S+\.patch)`", readme)
    assert sorted(listed + COMPONENT_FAULTS + HARMLESS) == PATCHES
    assert all(f"`{name}` ({count})" in readme for name, (count, _) in COMPONENTS.items())

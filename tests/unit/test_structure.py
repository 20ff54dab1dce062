"""The rules of docs/architecture.md that a program can check."""

import ast
import graphlib
from collections import Counter, defaultdict

from tests.support.cli import ROOT

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for path in (ROOT / "pipeline").rglob("*.py")
}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def test_no_module_imports_itself_by_any_way():
    # The package's own import of Driver is for type checkers alone.
    graph = {
        name: set(imports(tree)) & MODULES.keys() for name, tree in MODULES.items() if name != "pipeline"
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_no_two_folders_import_each_other_by_any_way():
    graph = defaultdict(set)
    for name, tree in MODULES.items():
        used = {one.split(".")[1] for one in imports(tree) if one in MODULES and one != "pipeline"}
        if name != "pipeline":
            graph[name.split(".")[1]] |= used - {name.split(".")[1]}
    assert {"verdict", "checks", "fission", "trial"} < set(graphlib.TopologicalSorter(graph).static_order())


def test_the_verdicts_are_pure():
    used = {
        one for name, tree in MODULES.items() if name.startswith("pipeline.verdict") for one in imports(tree)
    }
    values = {"pipeline.model", "pipeline.evidence", "pipeline.errors"}
    plain = {"collections", "collections.abc", "dataclasses", "fnmatch", "math", "typing"}
    assert {one for one in used if not one.startswith("pipeline.verdict")} <= values | plain


def test_a_name_of_a_class_means_one_thing():
    names = Counter(
        node.name for tree in MODULES.values() for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, times in names.items() if times > 1] == []


def test_no_function_imports_anything():
    functions = ((name, node) for name, tree in MODULES.items() for node in ast.walk(tree))
    assert [
        (name, f.name) for name, f in functions if isinstance(f, ast.FunctionDef) and any(imports(f))
    ] == []


def test_the_library_knows_nothing_of_the_command_line_or_the_maintainers_tools():
    outer = ("pipeline.cli", "bench")
    inner = {name: tree for name, tree in MODULES.items() if not name.startswith(outer)}
    assert [name for name, tree in inner.items() if any(one.startswith(outer) for one in imports(tree))] == []


def test_only_the_cluster_package_touches_the_lease_and_the_restore_record():
    private = {"pipeline.cluster.record", "pipeline.cluster.lease"}
    users = {name for name, tree in MODULES.items() if private & set(imports(tree))}
    assert users and all(name.startswith("pipeline.cluster.") for name in users)

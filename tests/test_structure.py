"""Rules on the shape of the source that no linter holds."""

import ast
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]
PACKAGES = ("damlsec", "spec_lang", "certs", "checker", "assembler")
LARGEST_CIRCLE = 5


def reachable(module, neighbours):
    found, pending = {module}, [module]
    while pending:
        new = neighbours(pending.pop()) - found
        found |= new
        pending += new
    return found


def circles(graph):
    """The largest sets of modules in which each imports every other, directly or not."""
    left = set(graph.modules)
    while left:
        module = min(left)
        imported = reachable(module, graph.find_modules_directly_imported_by)
        circle = imported & reachable(module, graph.find_modules_that_directly_import)
        left -= circle
        yield sorted(circle)


def loops_that_hide_an_if(source):
    """The lines of the loops and comprehensions whose iterable is `a if test else b`, or unpacks one."""
    lines = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.For | ast.comprehension):
            unpacked = [
                part.value for part in getattr(node.iter, "elts", ()) if isinstance(part, ast.Starred)
            ]
            if any(isinstance(part, ast.IfExp) for part in (node.iter, *unpacked)):
                lines.append(node.iter.lineno)
    return sorted(lines)


def test_no_import_circle_is_large():
    """Imports inside functions, and those made only for type checking, count too."""
    graph = grimp.build_graph(*PACKAGES, exclude_type_checking_imports=False, cache_dir=None)
    assert [circle for circle in circles(graph) if len(circle) > LARGEST_CIRCLE] == []


def test_a_circle_is_found():
    graph = grimp.ImportGraph()
    for importer, imported in ("ab", "bc", "ca", "cd"):
        graph.add_import(importer=importer, imported=imported)
    assert list(circles(graph)) == [["a", "b", "c"], ["d"]]


def test_no_loop_hides_an_if_in_its_iterable():
    paths = [path for package in PACKAGES for path in sorted((ROOT / package).rglob("*.py"))]
    found = [
        f"{path.relative_to(ROOT)}:{line}"
        for path in paths
        for line in loops_that_hide_an_if(path.read_text("utf-8"))
    ]
    assert found == []


def test_a_hidden_if_is_found():
    source = "for x in a if b else (): pass\n[x for x in (1, *(a if b else ()))]\n[x for x in a if b]"
    assert loops_that_hide_an_if(source) == [1, 2]

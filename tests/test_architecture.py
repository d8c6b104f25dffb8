import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import hockeymot

PACKAGE = Path(hockeymot.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported_by(module):
    """Also inside functions, and for annotations alone."""
    for node in ast.walk(ast.parse(MODULES[module].read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def test_imports_run_one_way_between_modules_and_between_packages():
    for depth in (2, None):
        needs = defaultdict(set)
        for module in MODULES.keys() - {"hockeymot"}:
            for other in set(imported_by(module)) & MODULES.keys():
                ends = [tuple(name.split(".")[:depth]) for name in (module, other)]
                needs[ends[0]] |= {ends[1]} - {ends[0]}
        assert len(list(TopologicalSorter(needs).static_order())) > 20  # raises on a cycle


def test_only_the_command_line_knows_hydra_and_nothing_imports_the_benchmarks():
    for module in MODULES:
        libraries = {name.partition(".")[0] for name in imported_by(module)}
        assert "benchmarks" not in libraries
        assert module.startswith("hockeymot.cli") or not libraries & {"hydra", "omegaconf"}, module

"""import-linter holds the boundaries between folders. This holds the modules within them."""

import graphlib

import grimp

PACKAGES = [f"tonegraph.{name}" for name in ("cli", "core", "models", "stream", "train")]


def test_no_modules_import_each_other_in_a_circle_even_inside_a_function():
    graph = grimp.build_graph(*PACKAGES, exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("tonegraph.core.errors") < order.index("tonegraph.cli.app")

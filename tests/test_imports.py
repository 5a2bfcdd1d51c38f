from graphlib import TopologicalSorter

import pytest


def test_no_files_import_each_other_in_a_circle():
    grimp = pytest.importorskip("grimp", reason="comes with import-linter")
    graph = grimp.build_graph(
        "chronofit", "chronofit_app", cache_dir=None, exclude_type_checking_imports=True
    )
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len([*TopologicalSorter(imports).static_order()]) == len(imports) > 100

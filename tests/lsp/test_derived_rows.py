"""The names of row templates over SELF and of expanded intermediates."""

import pytest
from kit import write_files

SPEC = """
    domain: ADVS
    keys: [ID, CODE, VISIT]
    input: {VS: {path: vs.csv, types: {N: int, X: float}}}
    output: {path: advs.csv, columns: [ID, CODE, VISIT, AVAL]}
    intermediates:
      - {id: GRID, dataset: VS, expand: {field: COPY, values: [1]}}
    rows:
      - {id: base, dataset: GRID, derivations: {CODE: GRID.C, VISIT: GRID.N, AVAL: GRID.X * GRID.COPY}}
      - id: map
        dataset: SELF
        group_by: [ID, VISIT]
        pivot: {name: CODE, value: AVAL, fields: [SYS, DIA]}
        derivations: {CODE: "'MAP'", AVAL: (SYS + 2 * DIA) / 3}
      - {id: locf, dataset: SELF, group_by: [ID, CODE], locf: {field: VISIT, values: [1, 2]}}
    columns:
      - {name: ID, type: str, label: a, derivation: GRID.ID}
      - {name: CODE, type: str, label: b}
      - {name: VISIT, type: int, label: c}
      - {name: AVAL, type: float, label: d}
"""


@pytest.fixture
def editor(start_editor, tmp_path):
    write_files(tmp_path, {"advs.yaml": SPEC, "vs.csv": "ID,C,N,X\n"})
    editor = start_editor(tmp_path)
    editor.set_text("advs.yaml")
    assert editor.wait_for_diagnostics("advs.yaml") == []
    return editor


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ("* GRID.|COPY", "ID C N X COPY"),
        ("2 * |DIA", "SYS DIA ID CODE"),
        ("field: |VISIT", "ID CODE VISIT AVAL"),
        ("value: |AVAL", "ID CODE VISIT AVAL"),
        ("dataset: |SELF", "VS GRID SELF"),
    ],
)
def test_completion(editor, search, expected):
    labels = [item["label"] for item in editor.request_at("completion", "advs.yaml", search)]
    assert labels[: len(expected.split())] == expected.split()


@pytest.mark.parametrize(("search", "definition"), [("* GRID.|COPY", "field: |COPY"), ("2 * |DIA", "SYS, |DIA")])
def test_definition(editor, search, definition):
    (location,) = editor.request_at("definition", "advs.yaml", search)
    assert location["range"]["start"] == editor.find_position("advs.yaml", definition)


@pytest.mark.parametrize("name", ["CODE", "VISIT", "AVAL"])
def test_rename(editor, name):
    expected = editor.get_text("advs.yaml").replace(name, "OTHER")
    editor.apply_edit(editor.request_at("rename", "advs.yaml", f"- {{name: |{name}", newName="OTHER"))
    assert editor.get_text("advs.yaml") == expected

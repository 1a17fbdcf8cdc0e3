import pytest
from kit import get_conditions, write_files

import yamaa
from yamaa.compiler.loader.layers import LayeredFileType, LayerReader, merge_layers
from yamaa.compiler.model.project import ProjectFile
from yamaa.compiler.syntax.document import DocumentStore, LocatedStr

PARENT = """
    domain: X
    keys: [ID]
    input: {D: d.csv}
    output: {path: x.csv, columns: [ID, V]}
    columns:
      - {name: ID, type: str, derivation: D.ID}
      - name: V
        type: int
        derivation: {value: {mapping: {source: ID, dict: {a: 1, b: two}, unmapped: 9}}, unconvertible: -1}
"""


def make_child_spec(tmp_path, text):
    files = {"spec.yaml": f"parent: shared/parent.yaml\n{text}", "shared/parent.yaml": PARENT}
    return yamaa.spec(write_files(tmp_path, files | {"shared/d.csv": "ID\na\nb\nc\n", "d.csv": "ID\nb\n"}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", [1, -1, 9]),
        ("columns: [{name: V, derivation: {mapping: {dict: {c: 3}}}}]", [1, -1, 3]),
        ("columns: [{name: V, derivation: {mapping: {unmapped: null}}}]", [1, -1, None]),
        ("columns: [{name: V, derivation: ID}]", [-1, -1, -1]),
        ("columns: [{name: V, derivation: {unconvertible: 0}}]", [1, 0, 9]),
        ("clear: [columns.V.derivation.mapping.dict.a]", [9, -1, 9]),
        ("input: {D: {relative_to: entry}}", [-1]),
        ("clear: [columns.V.derivation.mapping.unmapped]", ["unmapped_value"]),
        ("clear: [columns.V.type]", ["invalid_clear"]),
        ("clear: [filter]", ["invalid_clear"]),
        ("include: [shared/parent.yaml]", ["duplicate_layer"]),
        ("include: [spec.yaml]", ["inheritance_cycle"]),
    ],
)
def test_a_child_changes_its_parent(tmp_path, text, expected):
    run = make_child_spec(tmp_path, text).run()
    assert (get_conditions(run) or run.frame["V"].to_list()) == expected


def test_resolve_gives_one_document_without_what_is_unused(tmp_path):
    (entry,) = make_child_spec(tmp_path, "columns: [{name: UNUSED, type: str, derivation: ID}]").resolve()["entries"]
    document = entry["specification"]
    assert [column["name"] for column in document["columns"]] == ["ID", "V"]
    assert (document["input"], document["output"]["path"]) == ({"D": {"path": "shared/d.csv"}}, "shared/x.csv")
    assert entry["origins"]["/domain"] == str(tmp_path / "shared" / "parent.yaml")


def test_a_fragment_is_checked_on_top_of_a_parent(tmp_path):
    make_child_spec(tmp_path, "")
    fragment = yamaa.spec(write_files(tmp_path, {"part.yaml": "columns: [{name: V, derivation: D.IDX}]"}))
    assert get_conditions(fragment.check(parent=tmp_path / "shared" / "parent.yaml")) == ["unknown_field"]


class ProjectLayer(ProjectFile):
    parent: LocatedStr | None = None
    clear: list[LocatedStr] | None = None


def test_another_file_type_can_have_layers(tmp_path):
    header = 'yamaa: "1.0"\ntype: project\n'
    files = {
        "child.yaml": header + "parent: root.yaml\nclear: [sdtm.originator]\nsdtm: {define: d.xml}\nfunctions: [b]",
        "root.yaml": header + "sdtm: {specs: [dm.yaml], originator: Sponsor}\nfunctions: [a]",
    }
    file_type = LayeredFileType("project", ProjectLayer, merged_records=("sdtm",))
    layers = LayerReader(file_type, DocumentStore()).read_layers(write_files(tmp_path, files))
    assert merge_layers(layers, file_type).to_plain() == {
        "yamaa": "1.0",
        "type": "project",
        "sdtm": {"specs": ["dm.yaml"], "define": "d.xml"},
        "functions": ["b"],
    }

"""Inheritance of projects, and of a specification's `output`."""

import pytest
from kit import PARENT_SPEC, get_conditions, run_child_spec, write_files

import yamaa

HEADER = 'yamaa: "1.0"\ntype: project\n'
CODELISTS = "codelists: [{codelists: [{id: C, name: C, items: [%s]}]}]\n"


def write_package(directory, text, parent_text=""):
    files = {
        "package/project.yaml": f"{HEADER}{text}",
        "study/project.yaml": f"{HEADER}adam: {{specs: [x.yaml], xml_lang: en}}\nsdtm: {{specs: []}}\n{parent_text}",
        "study/x.yaml": PARENT_SPEC,
        "study/a.csv": "N,S\n1,a\n",
    }
    return yamaa.project(write_files(directory, files))


def test_sections_merge_by_field_and_paths_start_at_the_declaring_file(tmp_path):
    project = write_package(tmp_path, "parent: ../study/project.yaml\nclear: [sdtm]\nadam: {originator: Me}")
    sections = project.spec("X").project.file.sections
    assert [(name, each.xml_lang, each.originator) for name, each in sections.items()] == [("adam", "en", "Me")]
    assert project.run().save() == [str(tmp_path / "study/x.csv")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("parent: absent.yaml", "parent_not_found"),
        ("parent: project.yaml", "inheritance_cycle"),
        ("parent: [a.yaml, b.yaml]", "invalid_field_type"),
        ("parent: https://example.org/project.yaml", "invalid_parent_path"),
        ("parent: ../study/x.yaml", "unexpected_file_type"),
        ("parent: ../study/project.yaml\nclear: [send]", "invalid_clear"),
        ("parent: ../study/project.yaml\nclear: [adam.specs]", "invalid_clear"),
        ("parent: ../study/project.yaml\ninclude: [../study/project.yaml]", "unknown_field"),
        ("parent: ../study/project.yaml\nadam: {xml_lang: null}", "invalid_field_type"),
        ("parent: ../study/project.yaml\nadam: {specs: [x.yaml]}", "resource_path_missing"),
        ("parent: ../study/project.yaml\nsend: {xml_lang: en}", "missing_required_field"),
        ("parent: ../study/project.yaml\nadam: {define: 'https://example.org/d.xml'}", "resource_path_uri_scheme"),
    ],
)
def test_an_invalid_project_layer_is_refused(tmp_path, text, expected):
    assert get_conditions(write_package(tmp_path, text).check()) == [expected]


def test_a_change_to_an_inherited_codelist_makes_the_dataset_stale(tmp_path):
    project = write_package(tmp_path, "parent: ../study/project.yaml", CODELISTS % "first")
    child = """
        parent: base.yaml
        model: ADaM
        submission: {label: X, class: ADAM OTHER, structure: One per N, repeating: false}
        columns:
        - {name: N, label: N, submission: {core: Req, length: 8, mandatory: true, origins: [Assigned]}}
        - name: V
          label: V
          submission: {core: Req, codelist: C, mandatory: true, length: 9, origins: [{type: Derived}], method: M}
    """
    write_files(tmp_path, {"study/x.yaml": child, "study/base.yaml": PARENT_SPEC})
    assert project.update().errors == []
    parent = tmp_path / "study/project.yaml"
    parent.write_text(parent.read_text().replace("first", "second"))
    assert get_conditions(project.update()) == ["allowed_values_failed"]


def test_a_specification_finds_a_project_that_inherits_its_listing(tmp_path):
    files = {"x.yaml": PARENT_SPEC, "project.yaml": f"{HEADER}parent: base.yaml"}
    path = write_files(tmp_path, files | {"base.yaml": f"{HEADER}adam: {{specs: [x.yaml]}}"})
    assert yamaa.spec(path).plan().study.path == tmp_path / "project.yaml"


def test_an_invalid_specification_keeps_its_domain_as_its_name(tmp_path):
    files = {"project.yaml": f"{HEADER}adam: {{specs: [s.yaml]}}", "s.yaml": "parent: p.yaml\nkeys: {}"}
    assert yamaa.project(write_files(tmp_path, files | {"p.yaml": PARENT_SPEC})).names == ["X"]


@pytest.mark.parametrize(("clear", "expected"), [("[]", [2, 1]), ("[output.order_by]", [1, 2])])
def test_output_fields_are_inherited_until_cleared(tmp_path, clear, expected):
    run_child_spec(tmp_path, "output: {order_by: [{variable: N, direction: desc}]}")
    path = write_files(tmp_path, {"leaf.yaml": f"parent: spec.yaml\nclear: {clear}\noutput: {{columns: [N]}}"})
    run = yamaa.spec(path).run()
    assert run.frame.to_dict(as_series=False) == {"N": expected}
    assert run.save() == [str(tmp_path / "x.csv")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("output: {path: 'https://example.org/x.csv'}", ["resource_path_uri_scheme"]),
        ("input: {A: 'https://example.org/a.csv'}", ["resource_path_uri_scheme"]),
        ("output: {path: x.csv/}", ["resource_path_not_normalized"]),
        ("output: {report: .YAMAA-output.lock}", ["engine_rejected"]),
        ("output: {path: out//x.csv}", []),
        ("input: {A: {schema: spec.yaml}}", ["invalid_producer_contract"]),
    ],
)
def test_a_path_must_name_a_local_file(tmp_path, text, expected):
    assert get_conditions(run_child_spec(tmp_path, text)) == expected


def test_the_merge_key_supplies_the_entries_that_a_mapping_omits(tmp_path):
    text = "metadata: &a {p: a, q: a}\ncolumns: [{name: V, metadata: {q: own, <<: [*a, {p: b, r: b}]}}]"
    assert run_child_spec(tmp_path, text).plan.loaded.spec.columns[1].metadata == {"p": "a", "q": "own", "r": "b"}

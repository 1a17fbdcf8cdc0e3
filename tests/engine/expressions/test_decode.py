import pytest

import yamaa
from tests.kit import get_conditions, write_files

PROJECT = """
    yamaa: "1.0"
    type: project
    adam: {specs: [spec.yaml]}
    codelists: [terms.yaml]
"""
TERMS = """
    yamaa: "1.0"
    type: codelists
    encoding: utf-8
    codelists:
    - {id: UNIT, name: Unit, items: [{value: ug, decode: µg}, {value: '1', decode: one}]}
    - {id: GRADE, name: Grade, data_type: integer, items: [{value: 1, decode: Mild}]}
    - {id: DOSE, name: Dose, data_type: float, items: [{value: 1, decode: Low}, {value: 2.5, decode: High}]}
    - {id: PLAIN, name: Plain, items: [{value: ug}]}
    - {id: MEDDRA, name: MedDRA, external: {dictionary: MedDRA, version: '27.0'}}
"""


@pytest.fixture
def write_project(tmp_path):
    def write(fields):
        spec = f"""
            domain: X
            keys: [N]
            input: {{A: {{path: a.csv, types: {{N: int, X: float}}}}}}
            output: {{path: x.csv, columns: [N, V]}}
            columns:
            - {{name: N, type: int, derivation: A.N}}
            - {{name: V, type: str, derivation: {{decode: {{{fields}}}}}}}
        """
        files = {"project.yaml": PROJECT, "terms.yaml": TERMS, "spec.yaml": spec}
        return write_files(tmp_path, files | {"a.csv": "N,S,X\n1,ug,1\n2,UG,2.5\n3,,\n"})

    return write


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("source: A.S, codelist: UNIT, unmapped: other, missing: none", ["µg", "other", "none"]),
        ("source: N, codelist: GRADE, unmapped: null", ["Mild", None, None]),
        ("source: A.X, codelist: DOSE", ["Low", "High", None]),
    ],
)
def test_a_value_gives_the_decode_of_its_item(write_project, fields, expected):
    assert yamaa.project(write_project(fields)).run()["X"].frame["V"].to_list() == expected


@pytest.mark.parametrize(
    ("fields", "condition"),
    [
        ("source: A.S, codelist: UNIT", "unmapped_value"),
        ("source: A.S, codelist: UNITS", "unknown_codelist"),
        ("source: A.S, codelist: $UNIT", "pattern_mismatch"),
        ("source: A.S, codelist: PLAIN", "codelist_without_decodes"),
        ("source: A.S, codelist: MEDDRA", "codelist_without_decodes"),
        ("source: N, codelist: DOSE", "incompatible_input_type"),
    ],
)
def test_an_invalid_decode_fails(write_project, fields, condition):
    assert get_conditions(yamaa.project(write_project(fields)).run()) == [condition]


def test_decode_needs_a_project(write_project, tmp_path):
    write_project("source: A.X, codelist: DOSE").unlink()
    assert get_conditions(yamaa.spec(tmp_path / "spec.yaml").check()) == ["project_binding_missing"]


def test_a_changed_decode_rebuilds_the_dataset_and_its_description(write_project, tmp_path):
    path = write_project("source: A.X, codelist: DOSE")
    yamaa.project(path).update()
    write_files(tmp_path, {"terms.yaml": TERMS.replace("High", "Highest")})
    yamaa.project(path).update()
    assert "Highest" in (tmp_path / "x.csv").read_text()
    yamaa.mapping(path, tmp_path / "mapping.html")
    assert "its decode in the codelist DOSE" in (tmp_path / "mapping.html").read_text("utf-8")

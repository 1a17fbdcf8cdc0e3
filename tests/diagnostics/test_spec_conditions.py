"""The smallest specification or project that raises each condition."""

import json
import sys

import pytest
from kit import get_conditions, write_files

import yamaa

ODM_HEADER = (
    "StudyOID,MetaDataVersionOID,SubjectKey,StudyEventOID,StudyEventRepeatKey,FormOID,FormRepeatKey,ItemGroupOID,"
    "ItemGroupRepeatKey,ItemOID,Value"
)
ODM_RECORD = "S,V,1,E,,F,,G,,AGE,54"
FILES = {
    "a.csv": "ID,T,N\n1,x,1\n2,x,2\n",
    "b.csv": "ID,T,N\n1,x,1\n1,y,2\n",
    "o.csv": f"{ODM_HEADER}\n{ODM_RECORD}\n",
}
INPUTS = {name: {"path": f"{name.lower()}.csv", "types": {"N": "int"}, "key": ["ID"]} for name in "AB"} | {"O": "o.csv"}
LINKED_INPUTS = INPUTS | {"B": {"path": "b.csv", "schema": "producer.yaml", "key": ["ID"]}}
PRODUCER = """
    domain: B
    keys: [ID]
    input: {A: a.csv}
    output: {path: b.csv, columns: [ID, T]}
    columns: [{name: ID, type: str, label: Subject, derivation: A.ID}, {name: T, type: str, %s derivation: A.T}]
"""
LOOKUP = {"id": "L", "dataset": "B", "key": ["ID"]}
UNIQUE = {"verifications": [{"unique": ["ID"]}]}
ODM = {"base": "O", "key": "O.SubjectKey"}


def make_spec(derivation="A.T", key="A.ID", column=None, **root):
    """A specification of the key ID and the text column V. Keywords replace its top-level fields."""
    columns = [
        {"name": "ID", "type": "str", "derivation": key},
        {"name": "V", "type": "str", "derivation": derivation} | (column or {}),
    ]
    output = {"path": "x.csv", "columns": ["ID", "V"]}
    spec = {"yamaa": "1.0", "type": "spec", "domain": "X", "keys": ["ID"], "base": "A", "input": INPUTS}
    return {"spec.yml": json.dumps(spec | {"output": output, "columns": columns} | root)}


def make_source(**fields):
    return make_spec({"source": {"variable": "B.T", **fields}})


def make_impute(**fields):
    return make_spec({"impute": {"type": "date", "source": "'2023'", **fields}})


def make_odm(table):
    return make_spec({"odm": "O.AGE"}, **ODM) | {"o.csv": table}


SPEC_CASES = [
    ("invalid_parent_path", make_spec(parent="https://example.invalid/parent.yaml")),
    ("parent_not_found", make_spec(parent="absent.yaml")),
    ("resource_path_not_regular_file", make_spec(include=["shared"]) | {"shared/x.txt": ""}),
    ("resource_path_uri_scheme", make_spec(include=["https://example.invalid/part.yaml"])),
    ("unexpected_file_type", make_spec(type="project")),
    ("unsupported_language_version", make_spec(yamaa="0.9")),
    (
        "ambiguous_dictionary",
        make_spec({"mapping": {"source": "A.T", "dict": {"x": 1, "X": 2}, "case_sensitive": False}}),
    ),
    ("conflicting_absence_policy", make_source(absent="none", require_match=True)),
    ("conflicting_row_construction", make_spec(filter="A.N > 0", rows=[{"id": "r", "dataset": "A"}])),
    (
        "duplicate_derivation",
        make_spec(
            {"aggregate": {"expr": "MAX(ID)", "group_by": ["ID"]}},
            rows=[{"id": "r", "dataset": "A", "derivations": {"V": "A.T"}}],
        ),
    ),
    ("internal_column_in_keys", make_spec(output={"path": "x.csv", "columns": ["V"]})),
    ("missing_report", make_spec(column={"verifications": [{"not_missing": {"severity": "warning"}}]})),
    ("missing_value_required", make_spec({"flag": {"condition": "A.N > 1", "false_value": "N"}})),
    ("month_out_of_range", make_impute(month=13, day=1)),
    ("nested_reduction", make_spec({"aggregate": "SUM(MAX(B.N))"})),
    (
        "redundant_field_type",
        make_spec("B.T", input=INPUTS | {"B": LINKED_INPUTS["B"] | {"types": {"T": "str"}}})
        | {"producer.yaml": PRODUCER % "label: Text,", "b.csv": "ID,T\n1,x\n"},
    ),
    ("reserved_metadata_key", make_spec(metadata={"structure": "One record per subject"})),
    ("unpaired_fields", make_source(keep="first")),
    ("window_order_by_required", make_spec({"row_number": {"window": {"group_by": ["ID"]}}})),
    ("zero_offset", make_spec({"row_value": {"source": "ID", "offset": 0, "window": {"order_by": ["ID"]}}})),
    ("aggregate_identifier_not_grouped", make_spec({"aggregate": "SUM(B.N) + B.N"})),
    (
        "correlated_derivation_with_unique_verification",
        make_spec("L.GAP", intermediates=[LOOKUP | UNIQUE | {"derivations": {"GAP": "B.N - A.N"}}]),
    ),
    (
        "correlated_filter_with_unique_verification",
        make_spec("L.T", intermediates=[LOOKUP | UNIQUE | {"filter": "B.N = A.N"}]),
    ),
    ("incomparable_range_types", make_source(between={"value": "ID", "lower": "N"})),
    ("incomparable_sources", make_spec({"greatest": {"sources": ["A.T", "A.N"]}})),
    ("invalid_intermediate_driver", make_spec("L.T", "L.ID", base="L", intermediates=[LOOKUP])),
    ("invalid_odm_context", make_spec({"odm": "O.AGE"})),
    ("key_dependency", make_spec(key="V")),
    ("mixed_relations", make_spec({"aggregate": "SUM(A.N) + SUM(B.N)"})),
    ("ordinal_field_collision", make_spec(input={"A": {"path": "a.csv", "ordinal": "T"}})),
    ("unknown_window", make_spec({"row_number": {"window": "ABSENT"}})),
    ("unresolvable_name", make_spec("T")),
    (
        "invalid_producer_contract",
        make_spec("B.T", input=LINKED_INPUTS) | {"producer.yaml": PRODUCER % "", "b.csv": "ID,T\n1,x\n"},
    ),
    (
        "producer_contract_mismatch",
        make_spec("B.T", input=LINKED_INPUTS) | {"producer.yaml": PRODUCER % "label: Text,"},
    ),
    ("odm_schema_field_ambiguous", make_odm(f"{ODM_HEADER},VALUE\n{ODM_RECORD},55\n")),
    ("odm_schema_field_missing", make_odm(f"{ODM_HEADER.replace('FormOID', 'Other')}\n{ODM_RECORD}\n")),
    (
        "odm_schema_field_type",
        make_spec({"odm": "O.AGE"}, **ODM, input={"O": {"path": "o.csv", "types": {"Value": "int"}}}),
    ),
    ("odm_schema_value_missing", make_odm(f"{ODM_HEADER}\n{ODM_RECORD.removeprefix('S')}\n")),
    ("odm_not_unique", make_odm(f"{ODM_HEADER}\n{ODM_RECORD}\n{ODM_RECORD}\n")),
    ("aggregate_multiple_records", make_spec({"aggregate": "ONLY(B.T)"})),
    (
        "ambiguous_baseline",
        make_spec(
            {"baseline_flag": {"source": "A.N", "date": "A.T", "reference": "A.T"}},
            input={"A": {"path": "a.csv", "types": {"T": "date"}}},
        )
        | {"a.csv": "ID,T,N\n1,2024-01-01,1\n2,2024-01-01,2\n"},
    ),
    ("interval_or_duration_text", make_spec({"to_date": {"source": "'2024-01-01/2024-01-02'"}})),
    ("invalid_calendar_date", make_impute(month=2, day=29)),
    ("missing_input", make_spec({"str_template": "{A.T}"}) | {"a.csv": "ID,T,N\n1,,1\n"}),
    ("multiple_matches", make_spec("B.T")),
    ("unmatched_pattern", make_spec({"str_extract": {"source": "A.T", "pattern": "[0-9]"}})),
    ("all_or_none_failed", make_spec(verifications=[{"all_or_none": ["ID", "V"]}]) | {"a.csv": "ID,T,N\n1,,1\n"}),
    ("duplicate_intermediate_records", make_spec("L.T", intermediates=[LOOKUP | UNIQUE])),
    ("matches_failed", make_spec(column={"verifications": [{"matches": "^y$"}]})),
    ("row_count_failed", make_spec(verifications=[{"row_count": {"max": 1}}])),
    ("unique_failed", make_spec(verifications=[{"unique": ["V"]}])),
]


@pytest.mark.parametrize(("condition", "files"), SPEC_CASES, ids=[condition for condition, _ in SPEC_CASES])
def test_specification_fails_with_exactly_its_condition(tmp_path, condition, files):
    write_files(tmp_path, FILES | files)
    assert get_conditions(yamaa.spec(tmp_path / "spec.yml").run()) == [condition]


def test_the_specification_that_the_cases_modify_succeeds(tmp_path):
    write_files(tmp_path, FILES | make_spec())
    assert yamaa.spec(tmp_path / "spec.yml").run().output.to_pylist() == [{"ID": "1", "V": "x"}, {"ID": "2", "V": "x"}]


def test_records_with_equal_keys_raise_a_warning(tmp_path):
    write_files(tmp_path, FILES | make_spec() | {"a.csv": "ID,T,N\n1,x,1\n1,x,2\n"})
    warnings = yamaa.spec(tmp_path / "spec.yml").run().warnings.to_pylist()
    assert [warning["condition"] for warning in warnings] == ["records_merged"]


def make_project(body="text", call=None, function=None, **root):
    """A project whose function `echo` returns its argument in its own tests, and `body` on the data."""
    definition = {
        "yamaa": "1.0",
        "type": "function",
        "name": "echo",
        "description": "Returns its argument.",
        "params": [{"name": "text", "type": "str"}],
        "returns": "str",
        "implementations": {"python": "condition_case_module.echo"},
        "tests": [
            {"id": "value", "covers": ["normal", "boundary"], "args": {"text": "test"}, "result": "test"},
            {"id": "missing", "covers": ["short-circuit-missing:text"], "args": {"text": None}, "result": None},
        ],
    }
    project = {"yamaa": "1.0", "type": "project", "functions": ["echo.yml"], "sdtm": {"specs": ["spec.yml"]}}
    return make_spec({"function": {"name": "echo", "args": {"text": "A.T"}} | (call or {})}) | {
        "project.yml": json.dumps(project | root),
        "echo.yml": json.dumps(definition | (function or {})),
        "condition_case_module.py": f"def echo(text):\n    return text if text == 'test' else {body}\n",
    }


def make_codelist(*items, **fields):
    standard = {"name": "CDISC/NCI", "publishing_set": "SDTM", "version": "2024-03-29"}
    codelist = {"id": "C", "name": "Codes", "items": items, **fields}
    return make_project(codelists=[{"standard": standard, "codelists": [codelist]}])


PROJECT_CASES = [
    ("function_call_failed", make_project("1 / 0")),
    ("function_implementation_missing", make_project(function={"implementations": {"r": "package::echo"}})),
    ("invalid_function_argument", make_project(call={"args": {"text": "A.T", "extra": 1}})),
    ("invalid_function_result", make_project("1")),
    (
        "runtime_artifact_mismatch",
        make_project(environments={"python": {"lock": "uv.lock"}})
        | {"uv.lock": 'version = 1\n[[package]]\nname = "other"\nversion = "1.0"\n'},
    ),
    ("unknown_project_function", make_project(call={"name": "absent"})),
    ("codelist_extended_alias", make_codelist({"value": "A", "extended": True, "alias": "C1"}, extensible=True)),
    ("codelist_extension_not_admitted", make_codelist({"value": "A", "extended": True})),
    ("codelist_partial_item_field", make_codelist({"value": "A", "decode": "Active"}, "B")),
    ("codelist_shape_invalid", make_codelist("A", 1)),
]


@pytest.mark.parametrize(("condition", "files"), PROJECT_CASES, ids=[condition for condition, _ in PROJECT_CASES])
def test_project_fails_with_exactly_its_condition(tmp_path, condition, files):
    write_files(tmp_path, FILES | files)
    try:
        assert get_conditions(yamaa.project(tmp_path / "project.yml").run()) == [condition]
    finally:
        sys.modules.pop("condition_case_module", None)

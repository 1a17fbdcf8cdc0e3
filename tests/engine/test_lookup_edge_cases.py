"""Lookups with an `absent` value of another type, derived fields, distant records and checks."""

from datetime import date, datetime

import polars as pl
import pytest
from kit import derive_column, get_conditions, run_derivation, write_files

import yamaa

LOOKUP_TABLES = {"C": pl.DataFrame({"N": [1], "I": [2**53 + 1], "T": [date(2024, 2, 29)]})}


@pytest.mark.parametrize(
    ("derivation", "absent", "values"),
    [
        ("{least: {sources: [L.T]}}", "0", ["2024-02-29", "0"]),
        ("{greatest: {sources: [L.I, N]}}", "2.5", ["9007199254740993", "2.5"]),
        ("{case: [{when: N = 1, then: {to_epoch_day: {source: L.T}}}]}", "0", ["19782", None]),
        ("{flag: L.T = L.T}", "0", ["Y", "Y"]),
        ("{flag: 'L.I IN (L.N, NULL) OR L.I > NULLIF(N, 2)'}", "none", ["Y", "Y"]),
        ("{flag: L.I > 9007199254740992.0}", "0.5", ["Y", None]),
    ],
)
def test_an_absent_value_of_another_type_does_not_convert_matched_values(derivation, absent, values):
    lookup = f"intermediates: [{{id: L, dataset: C, key: [N], absent: {absent}}}]"
    assert derive_column(derivation, extra=lookup, tables=LOOKUP_TABLES, S=["a", "b"]) == values


def test_in_a_lookup_the_handler_of_a_numeric_mapping_is_numeric():
    code = "{mapping: {source: S, dict: {a: 1}, unmapped: '9'}}"
    lookup = f"intermediates: [{{id: L, dataset: D, key: [N], derivations: {{Z: {code}}}}}]"
    assert derive_column("L.Z + 1", "int", lookup, S=["a", "b"]) == [2, 10]


def test_an_aggregate_reads_a_looked_up_date_whose_absent_value_is_a_number():
    lookup = "intermediates: [{id: L, dataset: C, key: [N], absent: 1.5}]"
    inner = "{O: {type: int, derivation: {case: [{when: L.T >= L.T, then: C.N}]}}}"
    assert derive_column(
        f"{{aggregate: {{expr: MAX(O), key: [N], derivations: {inner}}}}}", "int", lookup, LOOKUP_TABLES
    ) == [1]


@pytest.mark.parametrize("kind", [date, datetime])
@pytest.mark.parametrize(("left_year", "right_year"), [(2024, 9999), (1, 9999), (9999, 1)])
def test_the_nearest_record_may_be_thousands_of_years_away(kind, left_year, right_year):
    right_value, unit = kind(right_year, 12, 31), "day" if kind is date else "second"
    lookup_tables = {"C": pl.DataFrame({"N": [1, 2, 2, 3], "T": [None, right_value, None, None], "I": [1, 2, 3, 4]})}
    lookup = f"intermediates: [{{id: L, dataset: C, key: [N], nearest: {{source: T, to: T, unit: {unit}}}}}]"
    assert derive_column("L.I", "int", lookup, lookup_tables, T=[kind(left_year, 1, 1)] * 3) == [None, 2, None]


def test_a_failed_check_names_a_field_that_is_always_missing():
    check = "verifications: [{unique: {columns: [Z]}}]"
    lookup = f"intermediates: [{{id: L, dataset: C, derivations: {{Z: null}}, key: [N], {check}}}]"
    run = run_derivation("L.I", "int", lookup, {"C": pl.DataFrame({"N": [1, 2], "I": [1, 2]})})
    assert get_conditions(run) == ["duplicate_intermediate_records"]
    assert "Z" in run.errors[0].message


@pytest.mark.parametrize(
    ("derivation", "absent", "values"),
    [
        ("{precision: {source: L.T, type: date}}", "'2023-05'", ["day", "month"]),
        ("{precision: {source: L.T, type: date, invalid: bad}}", "none", ["day", "bad"]),
        ("{impute: {source: L.T, type: date, day: last, not_after: E}}", "'2023-05'", ["2024-02-29", "2023-05-20"]),
        ("{to_date: {source: L.M}}", "'2023-05-06T07'", ["2024-02-29", "2023-05-06"]),
        ("{dtc: {year: 2024, month: L.N}}", "'11'", ["2024-01", "2024-11"]),
    ],
)
def test_a_date_operation_reads_a_field_and_its_absent_text_each_by_its_type(derivation, absent, values):
    lookup = f"intermediates: [{{id: L, dataset: C, key: [N], absent: {absent}}}]"
    tables = {"C": LOOKUP_TABLES["C"].with_columns(M=datetime(2024, 2, 29, 8))}
    assert derive_column(derivation, extra=lookup, tables=tables, E=[date(2023, 5, 20)] * 2) == values


def test_an_absent_value_of_another_type_does_not_invalidate_a_driver_or_an_order():
    extra = """
    intermediates:
    - {id: L, dataset: D, key: [N], absent: 0}
    - {id: R, dataset: D, derivations: {Z: {first_available: {sources: [L.S, S]}}}}
    - {id: J, dataset: C, inner_join: R, key: {N: 2}, derivations: {N: C.N, Z: R.Z}}
    - {id: LAST, dataset: R, key: none, order_by: [R.Z], keep: last}
    - {id: PAIR, dataset: J, key: none}
    """
    assert derive_column("{str_template: '{LAST.Z}{PAIR.Z}'}", "str", extra, LOOKUP_TABLES, S=["b", "a"]) == ["ba"] * 2


@pytest.mark.parametrize("parts", [None, 2])
@pytest.mark.parametrize("dataset", ["C", "RECORDS"])
def test_the_report_of_a_violated_unique_names_the_intermediate_and_its_dataset(tmp_path, dataset, parts):
    spec = f"""
        domain: X
        keys: [USUBJID]
        input: {{C: c.csv}}
        output: {{path: x.csv, report: report.csv, columns: [USUBJID, V]}}
        intermediates:
        - {{id: RECORDS, dataset: C}}
        - id: L
          dataset: {dataset}
          key: [USUBJID]
          order_by: [{dataset}.V]
          keep: last
          verifications: [{{unique: {{columns: [USUBJID], severity: warning}}}}]
        columns:
        - {{name: USUBJID, type: str, derivation: C.USUBJID}}
        - {{name: V, type: str, derivation: L.V}}
    """
    if dataset == "C":
        spec = spec.replace("- {id: RECORDS, dataset: C}", "")
    run = yamaa.spec(write_files(tmp_path, {"spec.yaml": spec, "c.csv": "USUBJID,V\n1,a\n1,b\n2,c\n"})).run(parts=parts)
    expected = f'{{"columns":["USUBJID"],"dataset":"{dataset}","intermediate":"L"}}'
    assert [row["DETAILS"] for row in run.report.to_pylist() if row["NAME"] == "unique"] == [expected]

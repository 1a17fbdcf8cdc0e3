"""Each guard stops on exactly the rows that its literal rule decides."""

from pathlib import Path

import polars as pl
import pytest
from kit import derive_column, run_derivation, write_files

import yamaa
from yamaa.api.doc_examples import parse_examples

EVENTS = {"R": pl.DataFrame({"N": [1, 2, 2], "LIMIT": [111.1, 5.0, 7.0]})}
COUNTS = """
    - {name: C, type: int, derivation: {aggregate: {expr: COUNT(R.*), key: [N]}}}
    - {name: TWICE, type: int, derivation: C + C}
"""
RANGES_SPEC = """
    domain: X
    keys: [CODE]
    input: {A: a.csv, R: {path: r.csv, key: [CODE]}}
    output: {path: x.csv, columns: [CODE, HIGH]}
    columns: [{name: CODE, type: str}, {name: HIGH, type: str}]
    intermediates: [{id: NAMED, dataset: R, key: {CODE: A.CODE}}]
    rows: [{id: one, dataset: A, filter: "%s", derivations: {CODE: %s, HIGH: %s}}]
"""


def get_stopped_rows(run):
    return {error.condition: [keys["N"] for keys in error.context["keys"]] for error in run.errors}


@pytest.mark.parametrize(
    ("derivation", "rows", "hint"),
    [
        ("{flag: A >= 1.1 * B}", [1, 2], "SIGNIF(A, 12) >= SIGNIF(1.1 * B, 12)"),
        ("{flag: A >= LIMIT}", [1, 2], "SIGNIF(A, 12) >= SIGNIF(LIMIT, 12)"),
        ("{flag: \"S = 'a' AND A >= LIMIT\"}", [1], ""),
        ("{flag: \"NOT (S = 'a' OR A < LIMIT)\"}", [2], ""),
        ("{flag: A BETWEEN LIMIT AND 200}", [1, 2], "BETWEEN SIGNIF(LIMIT, 12) AND 200"),
        ("{flag: LIMIT - A = 0}", [1, 2], "ROUND("),
        ("{cut: {source: LIMIT, breaks: [111.1], labels: [a, b], closed: right}}", [1, 2], '"SIGNIF(LIMIT, 12)"'),
        ("{aggregate: {expr: COUNT(R.*), key: {LIMIT: 1.1 * B}}}", [1, 2], '{LIMIT: "SIGNIF(1.1 * B, 12)"}'),
        ("{aggregate: {expr: COUNT(R.*), key: [N], between: {value: LIMIT, upper: LIMIT}}}", [1], "value: "),
        ("{flag: A <= LIMIT}", [], ""),
        ("{flag: \"S = 'c' AND A >= LIMIT\"}", [], ""),
        ("{flag: 'SIGNIF(A, 12) >= SIGNIF(LIMIT, 12)'}", [], ""),
        ("{flag: 'A >= ROUND(LIMIT, 1)'}", [], ""),
    ],
)
def test_float_noise(derivation, rows, hint):
    extra = "- {name: LIMIT, type: float, derivation: 1.1 * B}"
    run = run_derivation(derivation, "str", extra, EVENTS, A=[111.1, 111.1, 1.0], B=[101, 101, 3], S=["a", "b", "c"])
    assert get_stopped_rows(run) == ({"float_noise": rows} if rows else {})
    assert all(hint in error.hint for error in run.errors)


def test_noise_only_warns_in_a_check_and_between_stored_floats():
    checked = run_derivation("A", "float", "verifications: [{assert: {require: A < 1.1 * 101}}]", A=[111.1])
    stored = run_derivation("{flag: A = 0.3}", A=[0.1 + 0.2, 0.3])
    for run in (checked, stored):
        assert (run.status, [each.condition for each in run.warning_diagnostics]) == ("succeeded", ["float_noise"])


@pytest.mark.parametrize(("keys", "status"), [([1], "succeeded"), ([1, 2], "failed")])
def test_noise_on_a_record_counts_only_if_a_row_has_its_key(keys, status):
    tables = {"R": pl.DataFrame({"K": [1, 2], "X": [500.0, 111.1]})}
    count = "{aggregate: {expr: COUNT(R.*), key: [K], filter: R.X >= 1.1 * 101}}"
    assert run_derivation(count, "int", "", tables, K=keys).status == status


@pytest.mark.parametrize(
    ("derivation", "values", "rows"),
    [
        ("X * 1.1", [17.1, 2.0, None], [1]),
        ("X - 100", [100.1, 100.5], [1]),
        ("X + 0.2 - 0.3", [0.1], [1]),
        ("{str_pad: {source: X * 1.1, width: 9}}", [17.1], [1]),
        ("{case: [{when: X > 5, then: X * 1.1}, {otherwise: \"'low'\"}]}", [1.1, 17.1], [2]),
        ("X / 3", [1.0, 2.0, 1e-9, 3e20, 3.00000003], []),
        ("X", [0.1 + 0.2], []),
        ("SIGNIF(X * 1.1, 12)", [17.1], []),
        ("{str_decimal: {source: X * 1.1, decimals: 2}}", [17.1], []),
    ],
)
def test_float_noise_in_text(derivation, values, rows):
    assert get_stopped_rows(run_derivation(derivation, X=values)) == ({"float_noise_in_text": rows} if rows else {})


@pytest.mark.parametrize(
    ("derivation", "is_stopped"),
    [
        ("{flag: C < 2}", True),
        ("{flag: C = 0}", True),
        ("{flag: NOT C > 0}", True),
        ("{flag: 'C IN (0, 1)'}", True),
        ("{flag: TWICE BETWEEN 0 AND 2}", True),
        ("{flag: {condition: C < 2, false_value: N, missing: N}}", True),
        ("{case: [{when: C + 1 < 2, then: 1}, {otherwise: 2}]}", True),
        ("{flag: C > 0}", False),
        ("{flag: C < 2 AND N < 3}", False),
        ("{flag: C < 2 AND C IS NOT NULL}", False),
        ("{flag: 'COALESCE(C, 0) < 2'}", False),
        ("{flag: {condition: C < 2, false_value: N, missing: U}}", False),
        ("{case: [{when: C < 2, then: 1}, {when: C IS NULL, then: 0}]}", False),
    ],
)
def test_missing_count(derivation, is_stopped):
    run = run_derivation(derivation, "str", COUNTS, EVENTS, X=[0, 0, 0])
    assert get_stopped_rows(run) == ({"missing_count": [3]} if is_stopped else {})


@pytest.mark.parametrize(("type", "rows"), [("float", [1, 2, 3]), ("int", [2, 3]), ("date", [])])
def test_padded_number(type, rows):
    run = run_derivation("{value: S, unconvertible: null}", type, S=[" 5.1", "5\t", "\xa07", " <5", " ", "4", None])
    assert get_stopped_rows(run) == ({"padded_number": rows} if rows else {})


def test_the_hint_for_a_padded_number_converts_it():
    (error,) = run_derivation("{value: S, unconvertible: null}", "float", S=[" 5.1"]).errors
    trimmed = error.hint[error.hint.index("{") : error.hint.rindex("}") + 1]
    assert derive_column(f"{{value: {trimmed}, unconvertible: null}}", "float", S=[" 5.1 ", "x"]) == [5.1, None]


@pytest.mark.parametrize(
    ("derivation", "rows"),
    [
        ("{mapping: {source: S, dict: {a: x}, unmapped: S}}", [2]),
        ("{mapping: {source: S, dict: {a: x, b: y}, missing: D.T}}", [3]),
        ("{first_available: {sources: [S], missing: T}}", [3]),
        ("{str_extract: {source: S, pattern: a, no_match: S}}", [2]),
        ("L.LIMIT", [3]),
        ('{mapping: {source: S, dict: {a: x}, unmapped: "S"}}', []),
        ("{mapping: {source: S, dict: {a: x, b: y}, unmapped: S}}", []),
        ("{mapping: {source: S, dict: {a: T}, unmapped: T}}", []),
        ("{mapping: {source: S, dict: {a: N, c: S}, unmapped: T}}", []),
        ("{mapping: {source: S, dict: {a: x}, unmapped: N.A}}", []),
        ("{flag: {condition: \"S = 'a'\", missing: N}}", []),
    ],
)
def test_handler_names_variable(derivation, rows):
    extra = "intermediates: [{id: L, dataset: R, key: [N], order_by: [R.LIMIT], keep: first, absent: T}]"
    run = run_derivation(derivation, "str", extra, EVENTS, S=["a", "b", None], T=["t"] * 3)
    assert get_stopped_rows(run) == ({"handler_names_variable": rows} if rows else {})


@pytest.mark.parametrize(
    ("derivation", "rows"),
    [
        ("001", [1, 2]),
        ("1.10", [1, 2]),
        ("{case: [{when: N = 2, then: 007}, {otherwise: S}]}", [2]),
        ("{mapping: {source: S, dict: {a: 01, b: 10}}}", [1]),
        ("{mapping: {source: S, dict: {a: x}, unmapped: 099}}", [2]),
        ("COALESCE(NULL, 00)", [1, 2]),
        ("{mapping: {source: S, dict: {a: '01', b: 1.5, c: 02}}}", []),
        ("\"'001'\"", []),
        ("-1", []),
        ("001 + 1", []),
    ],
)
def test_number_for_text(derivation, rows):
    assert get_stopped_rows(run_derivation(derivation, S=["a", "b"])) == ({"number_for_text": rows} if rows else {})


@pytest.mark.parametrize(
    ("predicate", "code", "high", "is_stopped"),
    [
        ("A.CODE = 'SYS'", "\"'MAP'\"", "R.HIGH", True),
        ("A.CODE = 'SYS'", "\"'NEW'\"", "R.HIGH", True),
        ("A.CODE = 'DIA' AND HIGH IS NOT NULL", "\"'MAP'\"", "R.HIGH", True),
        ("A.CODE = 'SYS'", "{mapping: {source: A.CODE, dict: {SYS: MAP}, unmapped: null}}", "R.HIGH", True),
        ("A.CODE = 'SYS'", "{str_case: {source: A.CODE, to: lower}}", "R.HIGH", False),
        ("A.CODE = 'SYS' AND R.HIGH IS NOT NULL", "\"'SYS'\"", "R.HIGH", False),
        ("A.CODE = 'SYS'", "A.CODE", "R.HIGH", False),
        ("A.CODE = 'SYS'", "R.HIGH", "R.HIGH", False),
        ("A.CODE = 'SYS'", "\"'MAP'\"", "NAMED.HIGH", False),
    ],
)
def test_shadowed_key(tmp_path, predicate, code, high, is_stopped):
    files = {"a.csv": "CODE\nSYS\nDIA\n", "r.csv": "CODE,HIGH\nSYS,130\nMAP,100\n"}
    run = yamaa.spec(write_files(tmp_path, {"spec.yaml": RANGES_SPEC % (predicate, code, high)} | files)).run()
    assert [error.condition for error in run.errors] == ["shadowed_key"] * is_stopped


def test_the_examples_of_the_page_give_their_tables():
    examples = list(parse_examples((Path(__file__).parents[3] / "docs" / "guards.md").read_text(encoding="utf-8")))
    assert [example.find_difference() for example in examples] == [None, None]

import random
import sys
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from kit import run_derivation, write_files

import yamaa
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Expr
from yamaa.engine.analysis.sites import LEAF_CLASSES, SiteWalker


@pytest.fixture(autouse=True)
def allow_float_noise(monkeypatch):
    monkeypatch.setenv("YAMAA_ALLOW", "float_noise")


def get_warned_rows(run):
    assert run.status == "succeeded", run
    return {
        warning.condition: [keys["N"] for keys in warning.context.get("keys", [])]
        for warning in run.warning_diagnostics
    }


def make_case(condition):
    return f'{{case: [{{when: "{condition}", then: 1}}, {{otherwise: 0}}]}}'


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("S = 'PLACEBO'", [1, 2]),
        ("S <> 'Placebo'", [2]),
        ("S IN ('high dose', 'Other')", [3]),
        ("S = T", [3]),
        ("S = 'Placebo' OR S = 'placebo '", []),
        ("S IN ('Placebo', 'placebo ')", []),
        ("S = 'Low'", []),
    ],
)
def test_near_match_in_a_comparison(condition, rows):
    run = run_derivation(
        make_case(condition), "int", S=["Placebo", "placebo ", "High  Dose"], T=["Placebo", None, "HighDose"]
    )
    assert get_warned_rows(run) == ({"near_match": rows} if rows else {})


@pytest.mark.parametrize("match", ["key: [K, G]", "key: [G], filter: R.K = D.K"])
@pytest.mark.parametrize(
    ("left_keys", "right_keys", "keep", "rows"),
    [
        (["a", "b "], ["a", "B"], "", [2]),
        (["a", "b"], ["a", "c"], "", []),
        (["m", "M"], ["m", "M"], "", []),
        (["a"], ["a", "A"], "", []),
        (["a"], ["a", "A"], ", order_by: [R.Y], keep: first", [1]),
        (["a", "z"], ["a", "b"], ", order_by: [R.Y], keep: first", []),
    ],
)
def test_near_match_in_a_join_key(match, left_keys, right_keys, keep, rows):
    tables = {"R": pl.DataFrame({"K": [*right_keys, "Z"], "Y": 1, "G": ["g"] * len(right_keys) + ["other"]})}
    extra = f"intermediates: [{{id: L, dataset: R, {match}{keep}}}]"
    run = run_derivation("L.Y", "int", extra, tables, K=left_keys, G=["g"] * len(left_keys))
    assert get_warned_rows(run) == ({"near_match": rows} if rows else {})


def test_a_key_with_two_near_parts_is_reported_at_both():
    tables = {"R": pl.DataFrame({"K": ["a", "b"], "G": "g", "Y": 1})}
    run = run_derivation("{aggregate: {expr: SUM(R.Y), key: [K, G]}}", "int", "", tables, K=["A", "b"], G=["G", "g"])
    assert [warning.examples for warning in run.warning_diagnostics] == [
        (f"N=1 (D record 1): {x}",) for x in ("K is 'A'", "G is 'G'")
    ]


@pytest.mark.parametrize(
    ("match", "rows"),
    [
        ("between: {value: A, lower: LOW}", [1]),
        ("between: {value: A, upper: LOW}", []),
        ("filter: R.LOW <= D.A", [1]),
        ("filter: R.LOW > D.A", [1]),
        ("filter: R.LOW < D.A", []),
        ("filter: 1.1 * D.B <= R.LOW + 0", [3]),
        ("filter: D.A BETWEEN R.LOW AND 999", [1]),
        ("filter: R.LOW IS NULL OR R.LOW = D.A", [1]),
        ("filter: R.LOW <= D.A AND R.Y <> D.N", []),
        ("filter: 'SIGNIF(R.LOW, 12) <= SIGNIF(D.A, 12)'", []),
    ],
)
def test_float_noise_in_a_join_condition(match, rows):
    tables = {"R": pl.DataFrame({"G": [1, 2], "LOW": [1.1 * 101, 111.1], "Y": 1})}
    extra = f"intermediates: [{{id: L, dataset: R, key: [G], absent: 0, {match}}}]"
    columns = {"G": [1, 1, 2, 2], "A": [111.1, 1.1 * 101, 111.1, 500.0], "B": [1, 1, 101, 1]}
    run = run_derivation("L.Y", "int", extra, tables, **columns)
    assert get_warned_rows(run) == ({"float_noise": rows} if rows else {})


def test_warnings_never_call_a_projects_function(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setitem(sys.modules, "counted", SimpleNamespace(more=lambda x: calls.append(x) or 1.1 * x))
    more = "{function: {name: more, args: {x: D.B}}}"
    files = {
        "project.yaml": 'yamaa: "1.0"\ntype: project\nfunctions: [more.yaml]\nadam: {specs: [x.yaml]}',
        "more.yaml": """
            yamaa: "1.0"
            type: function
            name: more
            description: A tenth more.
            params: [{name: x, type: int}]
            returns: float
            implementations: {python: counted.more}
            tests:
            - {id: a, covers: [normal, boundary, numeric-comparison], args: {x: 0}, result: 0.0}
            - {id: b, covers: ["short-circuit-missing:x"], args: {x: null}, result: null}
        """,
        "x.yaml": f"""
            domain: X
            keys: [N]
            input: {{D: {{path: d.csv, types: {{N: int, B: int}}}}}}
            output: {{path: x.csv, columns: [N, M, F, C]}}
            rows: [{{id: t, dataset: D, derivations: {{M: {more}}}, filter: M > 111.1}}]
            columns:
            - {{name: N, type: int, derivation: D.N}}
            - {{name: M, type: float}}
            - {{name: F, type: int, derivation: {make_case("M <= 111.1")}}}
            - {{name: C, type: str, derivation: {{cut: {{source: {more}, breaks: [1], labels: [a, b]}}}}}}
        """,
        "d.csv": "N,B\n1,101\n2,5\n",
    }
    run = yamaa.project(write_files(tmp_path, files)).run()
    assert run.status == "succeeded", run
    calls.clear()
    assert ([warning.condition for warning in run.warning_diagnostics], calls) == (["float_noise"] * 2, [])


def test_a_correlated_filter_on_an_inner_join_raises_no_warning():
    tables = dict.fromkeys("RQ", pl.DataFrame({"N": [1], "Y": [2.0]}))
    extra = """intermediates:
    - {id: P, dataset: R, inner_join: Q, key: [N], derivations: {N: R.N, Y: Q.Y}}
    - {id: L, dataset: P, key: [N], filter: P.Y > D.X}"""
    assert get_warned_rows(run_derivation("L.Y", "float", extra, tables, X=[1.0])) == {}


def test_a_filter_and_a_mapping_are_compared_too():
    tables = {"R": pl.DataFrame({"N": [1], "CODE": ["Edu"]})}
    extra = """intermediates: [{id: L, dataset: R, key: [N], filter: "R.CODE = 'EDU'"}]"""
    run = run_derivation("L.CODE", "str", extra, tables)
    assert [warning.condition for warning in run.warning_diagnostics] == ["near_match", "column_all_missing"]
    assert run.warning_diagnostics[0].examples == ("R record 1: R.CODE is 'Edu'",)
    run = run_derivation("{mapping: {source: S, dict: {F: 1}, unmapped: 0}}", "int", S=["F", "f", "M"])
    assert get_warned_rows(run) == {"near_match": [2]}


@pytest.mark.parametrize(
    ("derivation", "rows"),
    [
        (make_case("A >= 1.1 * B"), [1]),
        (make_case("A BETWEEN 1.1 * B AND 200"), [1]),
        (make_case("A - 1.1 * B = 0"), [1]),
        (make_case("A > 1.1 * B"), []),
        (make_case("SIGNIF(A, 12) >= SIGNIF(1.1 * B, 12)"), []),
        (make_case("A > 0"), []),
        ("{cut: {source: 1.1 * B, breaks: [111.1], labels: ['1', '2'], closed: right}}", [1, 2]),
        ("{cut: {source: 0.3 - 0.1 * N, breaks: [0, 0.2], labels: ['1', '2', '3']}}", [1, 3]),
        (f"{{case: [{{when: N = 1, then: 0}}, {{otherwise: {make_case('A >= 1.1 * B')}}}]}}", []),
    ],
)
def test_float_noise_in_a_comparison(derivation, rows):
    run = run_derivation(derivation, "int", A=[111.1, 111.2, 1e-20], B=[101, 101, 1])
    assert get_warned_rows(run) == ({"float_noise": rows} if rows else {})
    assert all("SIGNIF" in warning.hint for warning in run.warning_diagnostics)


def test_a_union_typed_operand_is_not_examined():
    mixed = "{id: L, dataset: D, key: [N], derivations: {M: {case: [{when: D.N = 1, then: 1}, {otherwise: 2.5}]}}}"
    run = run_derivation(make_case("L.M >= A"), "int", f"intermediates: [{mixed}]", A=[1.0, 3.5])
    assert (get_warned_rows(run), run.frame["V"].to_list()) == ({}, [1, 0])


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_reported_exactly_where_decimal_arithmetic_disagrees(seed):
    rng = random.Random(seed)
    tenths = [rng.randrange(1, 2000) for _ in range(300)]
    hundredths = [11 * each + rng.choice([-1, 0, 0, 1]) for each in tenths]
    run = run_derivation(make_case("A >= 1.1 * B"), "int", A=[h / 100 for h in hundredths], B=[t / 10 for t in tenths])
    wrong = sum(bool(v) != (h >= 11 * t) for v, h, t in zip(run.frame["V"], hundredths, tenths, strict=True))
    assert [warning.context["count"] for warning in run.warning_diagnostics] == [wrong]


@pytest.mark.parametrize(
    ("derivation", "values", "rows"),
    [
        ("X * X + 1", [1e200, 2.0, None], [1]),
        ("1e20 / X", [1.0, 1e-300], [2]),
        ("EXP(X)", [1.0, 1000.0], [2]),
        ("{aggregate: {expr: SUM(X), group_by: [G]}}", [1e308, 1e308, 1.0], [1, 2]),
        ("X * 2", [1e200, None], []),
    ],
)
def test_a_result_that_overflows(derivation, values, rows):
    run = run_derivation(derivation, "float", X=values, G=[1, 1, 2][: len(values)])
    assert get_warned_rows(run) == ({"float_overflow": rows} if rows else {})


@pytest.mark.parametrize(
    ("derivation", "warns"), [("{flag: X > 9}", True), ("null", False), ("E", False), ("D.E", False)]
)
def test_a_column_without_any_value(derivation, warns):
    assert get_warned_rows(run_derivation(derivation, X=[1, 2], E=[None, None])) == (
        {"column_all_missing": []} if warns else {}
    )


@pytest.mark.parametrize(
    ("derivation", "records"),
    [("AE.TERM", [1, 3]), ("{source: {variable: AE.TERM, order_by: [AE.TERM], keep: first}}", [])],
)
def test_records_that_become_one_row(tmp_path, derivation, records):
    text = "domain: X\nkeys: [ID]\ninput: {AE: ae.csv}\noutput: {path: x.csv, columns: [ID, TERM]}\ncolumns:\n"
    text += f"- {{name: ID, type: str, derivation: AE.ID}}\n- {{name: TERM, type: str, derivation: {derivation}}}\n"
    run = yamaa.spec(
        write_files(tmp_path, {"x.yaml": text, "ae.csv": "ID,TERM,DAY\nA,Rash,1\nB,Flu,1\nA,Rash,9\n"})
    ).run()
    merged = [warning for warning in run.warning_diagnostics if warning.condition == "records_merged"]
    assert [record_numbers["AE"] for warning in merged for record_numbers in warning.context["records"]] == records


def test_a_violated_check_is_a_warning_and_not_an_error(tmp_path):
    text = "domain: X\nkeys: [N]\ninput: {D: d.csv}\noutput: {path: x.csv, columns: [N], report: r.csv}\n"
    text += "columns: [{name: N, type: int, derivation: D.N, verifications: [{range: {max: 1, severity: warning}}]}]"
    run = yamaa.spec(write_files(tmp_path, {"x.yaml": text, "d.csv": "N\n1\n2\n"})).run()
    assert (get_warned_rows(run), len(run.issues), len(run.offenders)) == ({"range_failed": [2]}, 0, 1)
    assert run.warnings.to_pylist()[0]["line"] == 7


def test_the_example_study_has_no_warnings():
    assert yamaa.load(Path(__file__).parents[3] / "examples").run().warning_diagnostics == []


@pytest.mark.parametrize(
    ("derivation", "rows"),
    [
        ("{impute: {type: date, source: DTC, day: first, fallback: DATE}}", [3]),
        ("{impute: {type: date, source: DTC, day: first, not_before: DATE}}", [2]),
        ("{impute: {type: date, source: DTC, not_before: DATE}}", []),
        ("{first_available: [{to_date: {source: DTC}}, DATE]}", [2, 3]),
        ("{case: [{when: N = 1, then: DATE}]}", [1]),
        ("{locf: {source: DATE, window: {order_by: [N], filter: N > 1}}}", [2, 3]),
        ("{case: [{when: N = 3, then: {locf: {source: DATE, window: {group_by: [G], order_by: [N]}}}}]}", [2, 3]),
    ],
)
def test_an_operand_is_examined_only_on_the_rows_that_evaluate_it(derivation, rows):
    operand = """{case: [{when: "ARM = 'PLACEBO'", then: START}, {otherwise: START}]}"""
    columns = {"DTC": ["2024-01-05", "2024-01", None], "ARM": ["Placebo"] * 3, "G": [1, 2, 2]}
    run = run_derivation(derivation.replace("DATE", operand), "date", START=[date(2024, 1, 9)] * 3, **columns)
    assert get_warned_rows(run) == ({"near_match": rows} if rows else {})


def test_the_last_branch_of_a_long_case_is_examined():
    branches = "".join(f"{{when: N = {number}, then: 1}}, " for number in range(2, 400))
    run = run_derivation(f"""{{case: [{branches}{{when: "S = 'A'", then: 2}}]}}""", "int", S=["a", "a"])
    assert get_warned_rows(run) == {"near_match": [1]}


@pytest.mark.parametrize("parts", [1, 2])
@pytest.mark.parametrize(
    ("term", "condition"),
    [("""{flag: "D.ARM = 'PLACEBO'"}""", "near_match"), ("{flag: X >= 1.1 * 101}", "float_noise")],
)
def test_the_output_order_is_examined(tmp_path, term, condition, parts):
    spec = f"""
        domain: X
        keys: [N]
        input: {{D: d.csv}}
        output: {{path: x.csv, columns: [N, X], order_by: [{{variable: {term}}}]}}
        columns: [{{name: N, type: int, derivation: D.N}}, {{name: X, type: float, derivation: D.X}}]
    """
    path = write_files(tmp_path, {"x.yaml": spec, "d.csv": "N,ARM,X\n1,PLACEBO,1\n2,Placebo,111.1\n"})
    run = yamaa.spec(path).run(parts=parts)
    assert get_warned_rows(run) == {condition: [2]}
    assert run.warning_diagnostics[0].location.path.startswith("output.order_by")


def test_every_operation_of_the_example_study_has_a_site():
    for run in yamaa.load(Path(__file__).parents[3] / "examples").run(coverage=True).runs.values():
        expressions = {node for node in nodes.walk_plan(run.executor.plan) if isinstance(node, Expr)}
        unexamined = expressions - {site.node for site in SiteWalker(run.executor)}
        assert [node for node in unexamined if not isinstance(node, LEAF_CLASSES)] == []

import json
from collections import Counter

import polars as pl
import pytest
from click.testing import CliRunner
from kit import write_files

import yamaa
from yamaa.commands.main import main

SPEC = """
    domain: X
    keys: [ID]
    input: {DM: {path: dm.csv, types: {AGE: int}}, EX: ex.csv}
    output: {path: x.csv, columns: [ID, GROUP, SEXN, ARM]}
    intermediates: [{id: DOSE, dataset: EX, key: [ID], absent: none}]
    rows: [{id: adults, dataset: DM, filter: DM.AGE >= 18}]
    columns:
    - {name: ID, type: str, derivation: DM.ID}
    - {name: HALF, type: float, derivation: DM.AGE / 2}
    - name: GROUP
      type: int
      derivation: {case: [{when: HALF < 30, then: 1}, {when: HALF < 20, then: 2}, {otherwise: 3}]}
    - name: SEXN
      type: int
      derivation: {mapping: {source: DM.SEX, case_sensitive: false, dict: {F: 1, M: 2}, unmapped: 9}}
    - {name: ARM, type: str, derivation: {str_template: "{DOSE.TRT} {DOSE.TRT}"}}
"""
DATA = {"dm.csv": "ID,AGE,SEX\nA,10,M\nB,30,f\nC,50,F\nD,70,U\n", "ex.csv": "ID,TRT\nA,x\nB,y\n"}
FAILING = SPEC + "    verifications: [{assert: {require: HALF < 20}}]\n"


def invoke_command(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def test_rows_are_counted_for_each_coverage_kind(tmp_path):
    spec = yamaa.spec(write_files(tmp_path, {"x.yaml": SPEC, **DATA}))
    run = spec.run(coverage=True)
    counts = {(row["kind"], row["name"]): (row["rows"], row["of"]) for row in run.coverage.to_pylist()}
    assert counts == {
        ("template", "adults"): (3, 4),
        ("branch", "1"): (2, 3),
        ("branch", "2"): (0, 3),
        ("branch", "otherwise"): (1, 3),
        ("entry", "F"): (2, 3),
        ("entry", "M"): (0, 3),
        ("handler", "unmapped"): (1, 3),
        ("lookup", "DOSE"): (1, 3),
        ("handler", "absent"): (4, 6),
    }
    assert spec.run().coverage is None
    assert spec.run().report.to_pylist() == run.report.to_pylist()


@pytest.mark.parametrize(
    ("derivation", "counts"),
    [
        ("{case: [{when: DM.AGE < 40, then: 1}]}", [("branch 1", 2), ("branch otherwise", 3)]),
        (
            "{cut: {source: DM.AGE, breaks: [30, 60, 99], labels: ['1', '2', '1', '3']}}",
            [("class 1", 1), ("class 2", 2), ("class 3", 1), ("class 4", 0)],
        ),
        ("{cut: {source: DM.AGE, breaks: [30], labels: ['1', '2'], closed: right}}", [("class 1", 2), ("class 2", 2)]),
        ("{flag: {condition: DM.AGE > 10, true_value: 1}}", [("flag true", 3), ("flag otherwise", 2)]),
        (
            "{flag: {condition: DM.AGE > 10, true_value: 1, false_value: 0, missing: 9}}",
            [("flag true", 3), ("flag false", 1), ("handler missing", 1)],
        ),
        (
            "{case: [{when: DM.AGE < 40, then: 1}, {otherwise: {flag: {condition: DM.AGE > 10, true_value: 1}}}]}",
            [("branch 1", 2), ("branch otherwise", 3), ("flag true", 2), ("flag otherwise", 1)],
        ),
    ],
)
def test_each_outcome_of_a_case_cut_or_flag_is_counted(tmp_path, derivation, counts):
    spec = f"""
        domain: X
        keys: [ID]
        input: {{DM: {{path: dm.csv, types: {{AGE: int}}}}}}
        output: {{path: x.csv, columns: [ID, V]}}
        columns: [{{name: ID, type: str, derivation: DM.ID}}, {{name: V, type: int, derivation: {derivation}}}]
    """
    run = yamaa.spec(write_files(tmp_path, {"x.yaml": spec, "dm.csv": DATA["dm.csv"] + "E,,F\n"})).run(coverage=True)
    assert [(f"{row['kind']} {row['name']}", row["rows"]) for row in run.coverage.to_pylist()[1:]] == counts


def test_a_project_has_the_coverage_of_its_datasets(tmp_path):
    project = 'yamaa: "1.0"\ntype: project\nadam: {specs: [x.yaml]}\n'
    path = write_files(tmp_path, {"project.yaml": project, "x.yaml": SPEC, **DATA})
    assert invoke_command("run", path, "--coverage").output.count("<- no row") == 2
    assert len(json.loads(invoke_command("--format", "json", "run", path, "--coverage").stdout)["coverage"]) == 9


def test_offending_rows_have_their_internal_columns_and_records(tmp_path):
    path = write_files(tmp_path, {"x.yaml": FAILING, **DATA})
    table = yamaa.spec(path).run().offenders.to_polars()
    assert table["_condition", "ID", "HALF", "_DM_record"].rows() == [
        ("assert_failed", "C", 25, 3),
        ("assert_failed", "D", 35, 4),
    ]
    assert invoke_command("run", path, "--offenders", tmp_path / "bad.parquet").exit_code == 1
    assert pl.read_parquet(tmp_path / "bad.parquet").equals(table)


def test_a_clean_run_leaves_no_offenders_of_an_earlier_one(tmp_path):
    path = write_files(tmp_path, {"x.yaml": SPEC, "bad.csv": "old\n1\n", **DATA})
    assert invoke_command("run", path, "--offenders", tmp_path / "bad.csv").exit_code == 0
    assert pl.read_csv(tmp_path / "bad.csv").height == 0


@pytest.mark.parametrize("name", ["dm.csv", "x.csv"])
def test_offenders_never_replace_an_input_or_output(tmp_path, name):
    path = write_files(tmp_path, {"x.yaml": FAILING, "x.csv": "kept\n", **DATA})
    before = (tmp_path / name).read_text()
    assert "artifact_path_collision" in invoke_command("run", path, "--offenders", tmp_path / name).output
    assert (tmp_path / name).read_text() == before


def test_the_output_order_is_counted(tmp_path):
    term = "{variable: {mapping: {source: DM.SEX, dict: {M: 2, F: 1, X: 3}, unmapped: 0}}}"
    spec = f"""
        domain: X
        keys: [ID]
        input: {{DM: dm.csv}}
        output: {{path: x.csv, columns: [ID], order_by: [{term}]}}
        columns: [{{name: ID, type: str, derivation: DM.ID}}]
    """
    run = yamaa.spec(write_files(tmp_path, {"x.yaml": spec, **DATA})).run(coverage=True)
    counts = [(row["name"], row["rows"], row["of"]) for row in run.coverage.to_pylist()[1:]]
    assert counts == [("M", 1, 4), ("F", 1, 4), ("X", 0, 4), ("unmapped", 2, 4)]


@pytest.mark.parametrize(
    "derivation",
    [
        "{mapping: {source: DM.AGE, dict: {0.5: '0.5', 30: '30', 50: '50', 1e30: '1e30'}, unmapped: null}}",
        "{mapping: {source: DM.AGE / 4, dict: {7.5: '7.5', 3: '3'}, unmapped: null}}",
        "{mapping: {source: DM.SEX, case_sensitive: false, dict: {f: f, m: m}, unmapped: null}}",
        "{cut: {source: DM.AGE / 4, breaks: [7.5, 12.5], labels: ['1', '2', '3'], closed: right}}",
    ],
)
def test_entry_and_class_counts_equal_the_frequencies_in_the_output(tmp_path, derivation):
    spec = f"""
        domain: X
        keys: [ID]
        input: {{DM: {{path: dm.csv, types: {{AGE: int}}}}}}
        output: {{path: x.csv, columns: [ID, V]}}
        columns: [{{name: ID, type: str, derivation: DM.ID}}, {{name: V, type: str, derivation: {derivation}}}]
    """
    run = yamaa.spec(write_files(tmp_path, {"x.yaml": spec, "dm.csv": DATA["dm.csv"] + "E,,\n"})).run(coverage=True)
    counts = Counter(
        {row["name"]: row["rows"] for row in run.coverage.to_pylist() if row["kind"] in ("entry", "class")}
    )
    assert counts.total() > 0
    assert counts == Counter(run.frame["V"].drop_nulls())
    assert run.frame["V"][-1] is None

import json
import random

import polars as pl
import pytest
from click.testing import CliRunner

from yamaa.bench import sandbox
from yamaa.bench.answers import Grading, grade
from yamaa.bench.grade import Contract, OutputSchema, grade_directory
from yamaa.bench.perturbation import PERTURBATIONS, perturb_values, read_tables
from yamaa.commands.main import main
from yamaa.diagnostics import Error

TEXT = "adam-adlb-character-result-text"
LAST_ROW = "YAMAA-01,YAMAA-01-109,GLUC,12345678.9,12345678.90,12345678.9\n"


@pytest.fixture
def grade_edited(benchmarks, tmp_path):
    """Grade a case's expected file, or its solution, after an edit."""

    def run(edit, case=TEXT, part="expected/*", **options):
        (original,) = (benchmarks / case).glob(part)
        (tmp_path / original.name).write_text(edit(original.read_text()))
        return grade(benchmarks / case, tmp_path / original.name, trusted=True, **options)

    return run


def make_replacer(old, new):
    def edit(text):
        assert old in text
        return text.replace(old, new)

    return edit


def shuffle_rows(text):
    header, *rows = text.splitlines(keepends=True)
    return header + "".join(random.Random(1).sample(rows, len(rows)))


def reverse_columns(text):
    return "".join(",".join(line.split(",")[::-1]) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    ("edit", "message", "cells", "rows"),
    [
        (make_replacer("3.14,3.1", "3.14,3.2"), "has 1 wrong cell, in AVALCS", 26 / 27, 8 / 9),
        (make_replacer(LAST_ROW, ""), "lacks 1 row", 8 / 9, 8 / 9),
        (lambda text: text + LAST_ROW.replace("109", "110"), "adds 1 row", 9 / 10, 9 / 10),
        (lambda text: text + LAST_ROW, "repeated key", 9 / 10, 9 / 10),
        (make_replacer("    7.00", "7.00"), "in AVALC", 26 / 27, 8 / 9),
        (make_replacer("7.00,7.0", "7.00,7"), "in AVALCS", 26 / 27, 8 / 9),
        (make_replacer("GLUC,,", "GLUC,0,"), "in AVAL", 26 / 27, 8 / 9),
        (make_replacer("GLUC,0.5,", "GLUC,NA,"), "in AVAL", 26 / 27, 8 / 9),
        (make_replacer("AVALCS", "avalcs"), "lacks 1 column: AVALCS", 2 / 3, 0),
        (make_replacer("USUBJID", "SUBJECT"), "lacks the key USUBJID", 0, 0),
        (make_replacer("3.14,3.1", "3.14"), "5 fields where the header has 6", 0, 0),
        (lambda text: "", "adlb.csv", 0, 0),
    ],
)
def test_an_incorrect_file_scores_0_with_partial_accuracy(grade_edited, edit, message, cells, rows):
    result = grade_edited(edit)
    assert (result.reward, result.cell_accuracy, result.row_accuracy) == (0, cells, rows)
    assert message in " ".join(result.faults)


@pytest.mark.parametrize(
    "edit",
    [
        shuffle_rows,
        reverse_columns,
        make_replacer("GLUC,7,", "GLUC,7.0,"),
        make_replacer("GLUC,,NOT DONE,", "GLUC,NaN,NOT DONE,NA"),
        make_replacer("3.14159", "3.1415900000001"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n",
    ],
)
def test_an_equivalent_file_scores_1(grade_edited, edit):
    assert grade_edited(edit).scores == {"reward": 1, "cell_accuracy": 1, "row_accuracy": 1}


def test_the_term_na_is_a_value(grade_edited):
    assert grade_edited(str, "sdtm-suppae-qualifiers").reward == 1
    assert grade_edited(make_replacer(",NA,", ",,"), "sdtm-suppae-qualifiers").reward == 0


def test_column_order_and_tolerance_are_configurable(grade_edited):
    assert grade_edited(reverse_columns, grading=Grading(strict_order=True)).reward == 0
    assert grade_edited(make_replacer("3.14159", "3.1416")).reward == 0
    assert grade_edited(make_replacer("3.14159", "3.1416"), grading=Grading(absolute={"AVAL": 0.0001})).reward == 1


@pytest.mark.parametrize(
    ("type", "expected", "actual", "reward"),
    [
        ("float", "0.000000000001", "1e-10", 0),
        ("float", "0.000000000001", "1e-12", 1),
        ("int", "20000000000", "20000000001", 0),
        ("int", "7", " 7.0", 1),
        ("date", "2024-03-04", "2024-03-04 00:00:00", 1),
        ("date", "2024-03-04", "2024-03-04T00:00:01", 0),
        ("date", "2024-03-04", "04MAR2024", 0),
        ("date", "", "NaT", 1),
        ("datetime", "2024-03-04T08:30:00", "2024-03-04T08:30:00Z", 1),
        ("datetime", "2024-03-04T00:00:00", "2024-03-04", 1),
        ("str", "", " ", 0),
    ],
)
def test_cell_equality(tmp_path, type, expected, actual, reward):
    (tmp_path / "original/expected").mkdir(parents=True)
    (tmp_path / "original/expected/x.csv").write_text(f"K,X\n1,{expected}\n")
    (tmp_path / "x.csv").write_text(f"K,X\n1.0,{actual}\n")
    Contract("one", [OutputSchema("x.csv", ["K"], {"K": "int", "X": type})]).write(tmp_path)
    assert grade_directory(tmp_path, tmp_path).reward == reward


def test_a_link_to_the_expected_file_scores_0(benchmarks, tmp_path):
    (tmp_path / "adlb.csv").symlink_to(benchmarks / TEXT / "expected/adlb.csv")
    assert grade(benchmarks / TEXT, tmp_path).faults == ("adlb.csv: is a link, not a file",)


def test_the_solution_scores_1_on_perturbed_inputs(grade_edited):
    scores = grade_edited(str, part="solutions/*.py").scores
    assert (scores["reward"], scores["held_out_checked"], scores["held_out_passed"]) == (1, 2, 2)


def test_rounding_half_to_even_scores_0(grade_edited):
    result = grade_edited(make_replacer("ROUND_HALF_UP", "ROUND_HALF_EVEN"), "sdtm-vs-standard-units", "solutions/*.py")
    assert result.reward == 0
    assert ("70.3", "70.2") in [(row["expected"], row["actual"]) for row in result.differences.to_pylist()]


@pytest.mark.parametrize(
    ("script", "passed"),
    [
        ("open('/app/output/adlb.csv', 'w').write(ANSWER)", 0),
        (
            "subjects = open('/app/input/lb.csv').read()\n"
            "kept = [line for line in ANSWER.splitlines(True) if line.split(',')[1] in subjects]\n"
            "open('/app/output/adlb.csv', 'w').writelines(kept)",
            1,
        ),
    ],
)
def test_a_script_that_prints_the_expected_file_scores_0(grade_edited, benchmarks, script, passed):
    answer = (benchmarks / TEXT / "expected/adlb.csv").read_text()
    scores = grade_edited(lambda _: f"ANSWER = {answer!r}\n{script}", part="solutions/*.py").scores
    assert (scores["reward"], scores["reproduced"], scores["held_out_passed"]) == (0, 1, passed)


def test_a_script_that_fails_after_writing_scores_0(grade_edited):
    result = grade_edited(lambda text: text + "raise SystemExit('late failure')", part="solutions/*.py")
    assert (result.reward, "late failure" in result.faults[0]) == (0, True)


def test_without_a_sandbox_only_a_trusted_script_runs(benchmarks, monkeypatch):
    monkeypatch.setattr(sandbox, "probe_bubblewrap", lambda: "bubblewrap is absent")
    case = benchmarks / TEXT
    with pytest.raises(Error, match="--trusted"):
        grade(case, case / "solutions/result.py")
    assert grade(case, case / "solutions/result.py", trusted=True).reward == 1


@pytest.mark.parametrize(
    ("case", "submission", "options", "expected_text"),
    [
        ("negative-dm-unmapped-sex", "input/dm_raw.csv", {}, "expects an error"),
        (TEXT, "absent.csv", {}, "does not exist"),
        (TEXT, "README.md", {}, "extension of a readable format"),
        (TEXT, "expected", {"grading": Grading(absolute={"AVL": 1})}, "Did you mean AVAL"),
        (f"{TEXT}/input", "lb.csv", {}, "is not a benchmark"),
    ],
)
def test_invalid_arguments_are_reported(benchmarks, case, submission, options, expected_text):
    with pytest.raises(Error, match=expected_text):
        grade(benchmarks / case, benchmarks / case / submission, **options)


def test_the_exit_status_follows_the_reward(benchmarks):
    def run(file):
        arguments = ["--format", "json", "bench", "grade", str(benchmarks / TEXT), str(benchmarks / TEXT / file)]
        result = CliRunner().invoke(main, arguments)
        return result.exit_code, json.loads(result.output)["reward"]

    assert (run("expected/adlb.csv"), run("input/lb.csv")) == ((0, 1), (1, 0))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("perturbation", PERTURBATIONS.values())
def test_perturbation_preserves_joins_and_missing_values(benchmarks, perturbation, seed):
    def summarize_tables(tables):
        dm, vs = tables.values()
        joined = vs.join(dm, on=["STUDYID", "USUBJID"])
        days = pl.col("VSDTC").str.to_date() - pl.col("RFSTDTC").str.to_date()
        assert len(joined) == len(vs)
        return set(joined.select("VSTESTCD", days, pl.col("VSSTRESN", "AGE").is_null()).rows())

    original = read_tables(benchmarks / "adam-adsl-baseline-bmi/input", excluded_paths=set())
    perturbed = perturbation(original, random.Random(seed))
    assert summarize_tables(perturbed) <= summarize_tables(original)
    assert not any(perturbed[path].equals(original[path]) for path in original)


def test_perturbation_preserves_zeros_ties_decimals_and_codes():
    columns = {"SUBJID": ["007"] * 4, "VISITNUM": ["1.1"] * 4, "EXDOSE": ["0", "250.50", "250.50", "BLQ"]}
    columns["DTC"] = ["2024-02-29T08:00", "2024-02", "2024", "29FEB2024"]
    (table,) = perturb_values({"ex": pl.DataFrame(columns)}, random.Random(1)).values()
    zero, first, second, text = table["EXDOSE"]
    assert (zero, text, first[-3], table["VISITNUM"][0]) == ("0", "BLQ", ".", "1.1")
    assert first == second != "250.50"
    year = table["DTC"][2]
    assert int(year) in (2012, 2016, 2020)
    assert table["DTC"].to_list() == [each.replace("2024", year) for each in columns["DTC"]]

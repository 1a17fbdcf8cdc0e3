import json
import random
from collections import Counter
from datetime import date, datetime, time

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

from yamaa.commands.main import main
from yamaa.diagnostics import Error
from yamaa.qc.compare import compare, rows
from yamaa.table import Table

ADSL = pl.DataFrame(
    {
        "USUBJID": ["01", "02", "03"],
        "AGE": [64, None, 71],
        "BMI": [24.9, 0.1 + 0.2, None],
        "TRTSDT": [date(2024, 2, 29), None, date(1959, 12, 31)],
        "ADTM": [datetime(2024, 2, 29, 8, 30), datetime(2024, 3, 1), None],
        "ATM": [time(8, 30), None, time(0, 0)],
        "NOTE": ["NA", "  padded", None],
    }
)


def compare_cell(a, b, **options):
    """Return the outcome for one pair of values."""
    result = compare(pl.DataFrame({"X": [a]}), pl.DataFrame({"X": [b]}), **options)
    return "differs" if result.cells else "forgiven" if result.forgiven else "same"


@pytest.mark.parametrize(
    ("a", "b", "outcome"),
    [
        (0.1 + 0.2, 0.3, "forgiven"),
        (140.3 - 140.2, 0.1, "forgiven"),
        (0.1 + 0.2 - 0.3, 0.0, "forgiven"),
        (1e-12, 1e-10, "differs"),
        (1e-20, 2e-20, "differs"),
        (1.0, 1.000000001, "differs"),
        (12345678.9, 12345678.901, "differs"),
        (1e15, 1e15 + 1, "differs"),
        (2**53 + 1, float(2**53), "differs"),
        (2**62, 2**62 + 1, "differs"),
        (7, 7.0, "same"),
        (-0.0, 0.0, "same"),
        (0.0, None, "differs"),
        (float("nan"), None, "same"),
        ("", None, "same"),
        ("a", "a ", "differs"),
        ("7", "7.0", "differs"),
        (True, False, "differs"),
        (date(2024, 1, 2), datetime(2024, 1, 2), "same"),
        (date(2024, 1, 2), datetime(2024, 1, 2, 0, 1), "differs"),
        (date(1970, 1, 2), 1, "differs"),
    ],
)
def test_the_default_tolerates_binary_noise_only(a, b, outcome):
    assert compare_cell(a, b) == compare_cell(b, a) == outcome


@pytest.mark.parametrize(
    ("a", "b", "options", "outcome"),
    [
        (1.0, 1.1, {"absolute": 0.1}, "forgiven"),
        (1.0, 1.11, {"absolute": 0.1}, "differs"),
        (100, 101, {"relative": 0.01}, "forgiven"),
        (100, 102, {"relative": 0.01}, "differs"),
        (1.0, 1.1, {"absolute": {"X": 0.2}}, "forgiven"),
        (1.0, 1.1, {"absolute": {"*": 0.2, "X": 0}}, "differs"),
        (1.0, None, {"absolute": 5}, "differs"),
        (0.1 + 0.2, 0.3, {"exact": True}, "differs"),
        (None, "NA", {"missing": ["NA"]}, "same"),
        ("NA", None, {"missing": ["NA"]}, "differs"),
        ("NA", ".", {"missing": ["NA", "."]}, "differs"),
        (1.5, "NaN", {"missing": ["NaN"]}, "differs"),
    ],
)
def test_tolerances_and_missing_marks(a, b, options, outcome):
    assert compare_cell(a, b, **options) == outcome


@pytest.mark.parametrize("first", ["a.csv", "a.parquet", "a.xpt", "a.json", "a.xlsx"])
@pytest.mark.parametrize("second", ["b.csv", "b.parquet", "b.xpt", "b.ndjson"])
def test_one_dataset_in_any_two_formats_is_equal_and_a_changed_cell_is_found(saved, first, second):
    a = saved(first, ADSL)
    result = compare(a, saved(second, ADSL.reverse()), keys="USUBJID")
    assert result.equal, result
    changed = ADSL.with_columns(TRTSDT=pl.col("TRTSDT") + pl.duration(days=(pl.col("AGE") == 71).cast(int)))
    assert compare(a, saved(second, changed), keys="USUBJID").cells == {"TRTSDT": 1}


@pytest.mark.parametrize(
    ("a", "b", "options", "differing", "respelt"),
    [
        ("7 1.5", "7.0 1.50", {}, 0, 2),
        ("7 1.5", "7.0 1.50", {"text": "X"}, 2, 0),
        ("7 1.5", "7.0 1.50", {"exact": True}, 2, 0),
        ("0.3 1e-04", "0.30000000000000004 0.0001", {}, 0, 1),
        ("007 12", "7 12", {}, 1, 0),
        ("7 <5", "7.0 <5", {}, 1, 0),
        ("12345678901234567890 1", "12345678901234567891 1", {}, 1, 0),
        ("12345678901234567890 1.5", "12345678901234567891 1.5", {}, 1, 0),
        ("NA NA", "NA .", {}, 1, 0),
        ("1.5 1e+999", "1.5 NA", {}, 1, 0),
    ],
)
def test_two_csv_columns_are_numbers_only_if_every_value_plainly_is(saved, a, b, options, differing, respelt):
    a, b = (saved(name, "\n".join(["X", *text.split()])) for name, text in [("a.csv", a), ("b.csv", b)])
    result = compare(a, b, **options)
    assert (result.cells.get("X", 0), result.respelt.get("X", 0)) == (differing, respelt)


def test_a_decimal_comma_is_read_as_an_input_reads_it(saved):
    plain = saved("a.csv", "K,X\n1,1.5\n2,3\n")
    assert compare(plain, saved("b.csv", "K;X\n1;1,5\n2;3\n")).equal
    assert compare(plain, saved("c.csv", 'K,X\n1,"1,5"\n2,3\n')).cells == {"X": 1}


def test_text_that_is_no_number_differs_from_a_missing_number(saved):
    result = compare(pl.DataFrame({"K": [1, 2, 3], "X": [None, 2.0, None]}), saved("b.csv", "K,X\n1,<5\n2,2\n3,NA\n"))
    assert result.differences.to_pylist() == [{"row_a": 1, "row_b": 1, "column": "X", "a": None, "b": "<5"}]


@pytest.mark.parametrize(
    ("a", "b", "paired"),
    [
        ([1.2, 2.0], [2.0, 1.2000000000000002], 2),
        ([0.0, None], [None, -0.0], 2),
        ([1, 2], [2.0, 1.0], 2),
        ([1, None], ["1", "one"], 1),
        ([1e15, 1e15 + 1], [1e15 + 1, 1e15 + 2], 1),
        (["a", "b"], ["A", "b"], 1),
    ],
)
def test_keys_pair_by_value(a, b, paired):
    result = compare(pl.DataFrame({"K": a}), pl.DataFrame({"K": b}), keys="K")
    assert (result.paired_rows, len(result.b.only_rows), result.cells) == (paired, 2 - paired, {})


def test_csv_keys_pair_as_numbers_unless_that_merges_two(saved):
    assert compare(saved("a.csv", "K\n1\n2\n"), saved("b.csv", "K\n2.0\n1.0\n"), keys="K").equal
    assert compare(saved("a.csv", "K\n1.1\n1.10\n"), saved("b.csv", "K\n1.10\n1.1\n"), keys="K").equal


def test_each_kind_of_difference_is_reported(saved):
    a = saved("a.parquet", pl.DataFrame({"K": [1, 2, 2, 3], "T": [1, 2, 3, 4], "L": [0] * 4, "A": [0] * 4}), L="Old")
    b = saved("b.parquet", pl.DataFrame({"K": [4, 2, 1], "T": ["9", "2", "5"], "L": [0] * 3, "B": [0] * 3}), L="New")
    result = compare(a, b, keys="K")
    assert (result.a.only_columns, result.b.only_columns) == (["A"], ["B"])
    assert result.a.only_rows.to_pylist() == [{"K": 2, "row": 3}, {"K": 3, "row": 4}]
    assert result.b.only_rows.to_pylist() == [{"K": 4, "row": 1}]
    assert result.a.repeated_rows.to_pylist() == [{"K": 2, "row": 2}, {"K": 2, "row": 3}]
    assert (result.types, result.labels) == ({"T": ("int", "str")}, {"L": ("Old", "New")})
    assert result.differences.to_pylist() == [{"K": 1, "row_a": 1, "row_b": 3, "column": "T", "a": "1", "b": "5"}]
    assert len(list(result.list_findings(1))) == 8
    assert not result


def test_a_repeated_key_is_a_finding_even_in_identical_datasets():
    frame = pl.DataFrame({"K": [1, 1]})
    assert not compare(frame, frame, keys="K").equal


def test_a_table_without_labels_cannot_differ_in_them():
    assert compare(Table(lambda: ADSL, {"AGE": "Age"}), ADSL).equal
    assert compare(Table(lambda: ADSL, {"AGE": "Age"}), Table(lambda: ADSL, {"BMI": "BMI"})).labels == {
        "AGE": ("Age", ""),
        "BMI": ("", "BMI"),
    }


@pytest.mark.parametrize("keys", [(), ["USUBJID", "AGE"]])
def test_empty_datasets(saved, keys):
    empty = saved("empty.csv", ADSL.clear())
    assert compare(empty, ADSL.clear(), keys=keys).equal
    assert len(compare(empty, ADSL, keys=keys).b.only_rows) == len(compare(ADSL, empty, keys=keys).a.only_rows) == 3
    assert "Rows only in B: 3" in compare(empty, ADSL, keys=keys).to_html()


def test_pandas_and_arrow_tables_and_ignored_columns():
    assert compare(ADSL.to_arrow(), ADSL.to_pandas().assign(EXTRA=1, BMI=0.0), ignore=["EXTRA", "BMI"]).equal
    assert compare(
        pd.DataFrame({"column": [1], "a": [1]}), pd.DataFrame({"column": [1], "a": [2]}), keys="column"
    ).cells


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"keys": "usubjid"}, "Did you mean USUBJID"),
        ({"absolute": {"WEIGHT": 1}}, "WEIGHT is not a column of either dataset"),
        ({"relative": -1}, "must be a finite number"),
        ({"absolute": float("nan")}, "must be a finite number"),
    ],
)
def test_invalid_arguments_are_named(options, words):
    with pytest.raises(Error, match=words):
        compare(ADSL, ADSL, **options)


def test_changes_that_cancel_in_a_sum_are_found_among_shuffled_rows():
    a = pl.DataFrame({"K": [1, 2, 3], "SIGN": [1.0, 2.0, 3.0], "SWAP": ["x", "y", "z"], "HIGH": [0, 0, 0]})
    b = pl.DataFrame(
        {"K": [3, 2, 1], "SIGN": [3.0, -2.0, -1.0], "SWAP": ["z", "x", "y"], "HIGH": [0, -(2**63), -(2**63)]}
    )
    assert compare(a, b, keys="K").cells == {"SIGN": 2, "SWAP": 2, "HIGH": 2}


@pytest.mark.parametrize("seed", range(5))
def test_among_many_shuffled_rows_each_changed_cell_is_found(monkeypatch, seed):
    monkeypatch.setattr(rows, "HASHING_MIN_PAIRS", 100)
    rng, size = random.Random(seed), 2000
    choices = {
        "I": [None, 0, 1, -1, -(2**63)],
        "F": [None, 0.0, 1.0, -1.0],
        "G": [None, 0.0, 1.0, -1.0],
        "S": [None, "a", "a\0", "a text of over twelve bytes", "a text of over twelve bytez"],
        "D": [None, date(1970, 1, 1), date(1970, 1, 2)],
    }
    a = {"K": [*range(size)]} | {name: rng.choices(values, k=size) for name, values in choices.items()}
    b = {name: [*values] for name, values in a.items()}
    for name, values in choices.items():
        for row in rng.sample(range(size), size if name == "D" and seed % 2 else 12):
            b[name][row] = rng.choice(values)
    for row in rng.sample(range(size), 12):
        b["F"][row], b["G"][row] = b["G"][row], b["F"][row]
    result = compare(pl.DataFrame(a), pl.DataFrame(b).sample(size - seed, shuffle=True, seed=seed), keys="K")
    gone = {row["K"] for row in result.a.only_rows.to_pylist()}
    changed = [(row, name) for name in choices for row in range(size) if a[name][row] != b[name][row]]
    actual = [(cell["K"], cell["column"]) for cell in result.differences.to_pylist()]
    assert (len(gone), actual) == (seed, [(row, name) for row, name in changed if row not in gone])


def test_empty_text_in_parquet_is_missing(saved):
    a = saved("a.parquet", pl.DataFrame({"K": ["", "x"], "S": ["", ""]}))
    result = compare(a, saved("b.parquet", pl.DataFrame({"K": ["x", None], "S": [None, "y"]})), keys="K")
    assert result.differences.to_pylist() == [{"K": None, "row_a": 1, "row_b": 2, "column": "S", "a": None, "b": "y"}]
    assert not result.respelt


@pytest.mark.parametrize("seed", range(40))
def test_pairing_agrees_with_a_dictionary(seed):
    rng = random.Random(seed)
    keys = [None, *range(rng.choice([3, 30, 300]))]
    a, b = ([(rng.choice(keys), rng.choice([None, "x", "y"])) for _ in range(rng.randrange(40))] for _ in "ab")
    b = rng.sample(a, len(a)) if seed % 4 == 0 else b

    def number_rows(rows):
        seen = Counter()
        return {(key, seen.update([key]) or seen[key]): value for key, value in rows}

    x, y = number_rows(a), number_rows(b)
    result = compare(*(pl.DataFrame(rows, {"K": pl.Int64, "V": pl.String}, orient="row") for rows in (a, b)), keys="K")
    assert (len(result.a.only_rows), len(result.b.only_rows)) == (len(x.keys() - y.keys()), len(y.keys() - x.keys()))
    assert result.differing_rows == sum(x[key] != y[key] for key in x.keys() & y.keys())
    assert len(result.b.repeated_rows) == sum((key, 2) in y for key, _ in y)


def test_the_command_exits_1_on_a_difference_and_writes_each_view(saved, tmp_path):
    a, b = saved("a.csv", "K,X,Y\n1,<b>,1.0\n"), saved("b.csv", "K,X,Y\n1,<i>,1.5\n")

    def run(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)))

    assert run("compare", a, a, "--keys", "K").exit_code == 0
    assert run("compare", a, b, "--ignore", "X", "--absolute", "Y=0.5").exit_code == 0
    assert run("compare", a, b, "--absolute", "Y=half").exit_code == 2
    result = run("compare", a, b, "--keys", "K", "-o", tmp_path / "report.html")
    assert (result.exit_code, "Cells that differ in X: 1" in result.output) == (1, True)
    assert "<td>&lt;b&gt;</td>" in (tmp_path / "report.html").read_text()
    assert json.loads(run("--format", "json", "compare", a, b).output)["cells"] == {"X": 1, "Y": 1}


def test_a_report_never_replaces_a_dataset(saved):
    path = saved("a.json", ADSL)
    with pytest.raises(Error, match="one of the datasets"):
        compare(path, ADSL).save(path)

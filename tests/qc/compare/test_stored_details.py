"""What a run reads as equal, but a comparison must tell apart."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from math import inf
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

from yamaa.diagnostics import Error
from yamaa.qc.compare import compare, rows
from yamaa.qc.compare.comparer import compare_datasets
from yamaa.qc.compare.datasets import ComparedDataset, LoadOptions, load_dataset

NEW_YORK, HALF_SECOND = ZoneInfo("America/New_York"), datetime(2024, 1, 31, 8, 30, 0, 500_000)
TABLE = [["K", "X"], ["S-1", 1.5], ["S-2", 2]]


def make_frame(*values):
    return pl.DataFrame({"K": range(len(values)), "X": values})


@pytest.fixture
def book(tmp_path):
    def write_workbook(name, **sheets):
        with xlsxwriter.Workbook(tmp_path / name) as workbook:
            for sheet_name, sheet_rows in sheets.items():
                sheet = workbook.add_worksheet(sheet_name)
                for index, cells in enumerate(sheet_rows):
                    sheet.write_row(index, 0, cells)
                if sheet_name == "Hidden":
                    sheet.hide()
        return tmp_path / name

    return write_workbook


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (inf, None, ("inf", None)),
        (inf, -inf, ("inf", "-inf")),
        (-inf, 1e308 * 0, ("-inf", "0")),
        (inf, inf, None),
        (HALF_SECOND, HALF_SECOND, None),
        (HALF_SECOND, HALF_SECOND.replace(microsecond=0), ("2024-01-31T08:30:00.5", "2024-01-31T08:30:00")),
        (time(8, 30, 0, 10), time(8, 30, 0, 20), ("08:30:00.00001", "08:30:00.00002")),
        (True, None, ("true", None)),
        (datetime(2024, 1, 31, 14, tzinfo=UTC), datetime(2024, 1, 31, 9, tzinfo=NEW_YORK), None),
        (datetime(2024, 1, 31, 14, tzinfo=UTC), datetime(2024, 1, 31, 14), None),
        (
            datetime(2024, 1, 31, 14, tzinfo=UTC),
            datetime(2024, 1, 31, 14, tzinfo=NEW_YORK),
            ("2024-01-31T14:00:00", "2024-01-31T19:00:00"),
        ),
    ],
)
def test_a_value_that_no_column_type_holds_is_compared(tmp_path, a, b, expected):
    make_frame(b).write_parquet(tmp_path / "b.parquet")
    differences = compare(make_frame(a), tmp_path / "b.parquet", absolute=1e9).differences.to_polars()
    assert differences["a", "b"].rows() == ([expected] if expected else [])


def test_a_local_time_is_not_an_instant():
    result = compare(make_frame(datetime(2024, 1, 31, 9, tzinfo=NEW_YORK)), make_frame(datetime(2024, 1, 31, 14)))
    assert result.types == {"X": ("datetime in America/New_York", "datetime")}
    offset = pa.table({"X": pa.array([0], pa.timestamp("us", "+05:30"))})
    assert compare(offset, pl.DataFrame({"X": [datetime(1970, 1, 1)]})).types


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ((inf, -inf, 1.5), ("Inf", "-inf", "1.50")),
        ((True, False, None), ("TRUE", "False", "")),
        ((HALF_SECOND, datetime(2024, 1, 31)), ("2024-01-31 08:30:00.500", "2024-01-31T00:00:00.000")),
        ((Decimal("1.50"), Decimal("2.00")), ("1.5", "2")),
    ],
)
@pytest.mark.parametrize("keys", ["K", "X"])
def test_special_values_equal_their_text(saved, values, texts, keys):
    path = saved("b.csv", "K,X\n" + "".join(f"{index},{text}\n" for index, text in enumerate(texts)))
    result = compare(make_frame(*values).reverse(), path, keys=keys)
    assert result.equal, result


def test_an_infinity_is_found_among_hashed_rows(monkeypatch):
    monkeypatch.setattr(rows, "HASHING_MIN_PAIRS", 1)
    assert compare(make_frame(1.0, inf), make_frame(1.0, None).reverse(), keys="K").cells == {"X": 1}


def test_a_special_missing_value_differs_from_the_ordinary_one(saved):
    plain, special = saved("a.xpt", make_frame(1.0, None)), saved("b.xpt", make_frame(1.0, None))
    special.write_bytes(b"N\0\0\0\0\0\0\0".join(special.read_bytes().rsplit(b".\0\0\0\0\0\0\0", 1)))
    assert compare(plain, special).differences.to_polars()["a", "b"].rows() == [(None, ".N")]
    assert compare(special, special).equal
    assert compare(special, saved("c.csv", "K,X\n0,1\n1,.N\n")).equal


def test_a_sas_dataset_equals_itself():
    path = Path(__file__).parents[2] / "formats" / "files" / "plain-64.sas7bdat"
    assert compare(path, path).equal


@pytest.mark.parametrize("suffix", ["xpt", "json", "parquet"])
def test_lost_labels_differ_in_a_file_that_stores_labels(saved, suffix):
    labelled = saved("a.xpt", make_frame(1), X="Result")
    assert compare(labelled, saved(f"b.{suffix}", make_frame(1))).labels["X"][0] == "Result"
    result = compare(labelled, saved("b.csv", make_frame(1)))
    assert result.equal and "Labels were not compared" in result.to_text()


def test_sas_formats_differ(saved):
    a, b = (saved(name, make_frame(date(2024, 1, 31))) for name in ("a.xpt", "b.xpt"))
    b.write_bytes(b.read_bytes().replace(b"DATE    \0\x09", b"YYMMDD  \0\x0a"))
    result = compare(a, b)
    assert (result.formats, result.cells, result.equal) == ({"X": ("DATE9.", "YYMMDD10.")}, {}, False)


@pytest.mark.parametrize(
    ("number", "code", "other", "expected"),
    [
        (23406.0, "DATE9.", date(2024, 1, 31), None),
        (23406.0, "DATE9.", 23406, None),
        (23406.0, "DATETIME20.", date(2024, 1, 31), ("1960-01-01T06:30:06", "2024-01-31")),
        (23406.5, "DATE9.", date(2024, 1, 31), ("23406.5", "2024-01-31")),
        (23406 * 86400 + 30600.5, "DATETIME22.3", HALF_SECOND, None),
        (30600.1, "TIME12.1", "08:30:00.100", None),
        (90000.0, "TIME8.", time(1, 0), ("90000", "01:00:00")),
    ],
)
def test_the_format_decides_what_a_sas_number_is(number, code, other, expected):
    sas = ComparedDataset("A", make_frame(number), is_sas=True, display_formats={"X": code})
    differences = compare_datasets(sas, load_dataset(make_frame(other), "B", LoadOptions())).differences.to_polars()
    assert differences["a", "b"].rows() == ([expected] if expected else [])


def test_an_unnamed_column_is_compared_unless_it_numbers_the_rows(saved, book):
    assert compare(saved("a.csv", ",X\nS-1,1\n"), saved("b.csv", ",X\nS-2,1\n")).cells == {"(column A)": 1}
    assert compare(saved("a.csv", ",X\n1,7\n2,8\n"), saved("b.csv", "X\n7\n8\n")).equal
    a, b = (book(f"{note}.xlsx", S=[*TABLE, [None, None, note]]) for note in "ab")
    assert compare(a, b).cells == {"(column C)": 1}


@pytest.mark.parametrize("other_sheet", ["AE", "Hidden"])
def test_a_workbook_of_several_sheets_requires_a_sheet(book, other_sheet):
    path = book("a.xlsx", DM=TABLE, Empty=[], **{other_sheet: TABLE[:2]})
    with pytest.raises(Error, match=f"has several sheets: DM, {other_sheet}"):
        compare(path, path)
    result = compare(path, book("b.xlsx", Sheet1=TABLE), sheet="dm")
    assert result.equal and result.notes == [f"Only the sheet DM of A was compared, not {other_sheet}."]


def test_titles_and_notes_are_compared_between_workbooks(book, saved):
    a, b = (book(f"{name}.xlsx", S=[["Title"], *TABLE, [], [f"Exported by {name}"]]) for name in "ab")
    assert compare(a, b).outside_cells == {"A6": ("Exported by a", "Exported by b")}
    result = compare(a, saved("b.csv", "K,X\nS-1,1.5\nS-2,2\n"))
    assert result.equal and result.notes == ["Cells outside the table in A were not compared: A1, A6."]


def test_exact_compares_every_stored_digit_of_a_workbook(saved):
    a, b = saved("a.xlsx", make_frame(0.1 + 0.2)), saved("b.xlsx", make_frame(0.3))
    assert compare(a, b).equal and compare(a, b, exact=True).cells == {"X": 1}

import re
import zipfile
from datetime import date, datetime, time

import openpyxl
import polars as pl
import pytest
import xlsxwriter

from yamaa import formats
from yamaa.diagnostics import Error
from yamaa.formats.excel.writer import add_table, create_workbook

TABLE = [["ID", "N"], ["001", 1.5], ["002", None]]


@pytest.fixture
def book(source):
    """A workbook from its sheets' rows. A cell is a value, or a value and its number format."""

    def write_workbook(sheets, settings=(), edit=None, **options):
        scan_options = source("a.xlsx", **options)
        with xlsxwriter.Workbook(scan_options.path, {"nan_inf_to_errors": True, **dict(settings)}) as made:
            for name, rows in sheets.items():
                sheet = made.add_worksheet(name)
                for row, cells in enumerate(rows):
                    for column, cell in enumerate(cells):
                        value, *code = cell if isinstance(cell, tuple) else [cell]
                        sheet.write(row, column, value, *(made.add_format({"num_format": each}) for each in code))
                if edit:
                    edit(sheet)
        return scan_options

    return write_workbook


def rewrite_archive(path, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, change(text) if name.endswith("sheet1.xml") else text)


@pytest.mark.parametrize("settings", [{}, {"date_1904": True, "constant_memory": True}])
def test_a_column_of_mixed_cells_loses_nothing(book, settings):
    cells = {
        1e-12: "0.000000000001",
        1 / 3: "0.333333333333333",
        (2.5, '0 "days"'): "2.5",
        (7, "000"): "007",
        " a & <b>\r\n_x0041_": " a & <b>\r\n_x0041_",
        "2024-01-31 08:30:00": "2024-01-31 08:30:00",
        True: "TRUE",
        float("inf"): "#DIV/0!",
        (date(2024, 1, 31), "[$-409]d-mmm-yy;@"): "2024-01-31",
        (datetime(2024, 1, 31), "d/m/yy h:mm"): "2024-01-31T00:00:00",
        (datetime(2024, 1, 31, 8, 30, 7), 14): "2024-01-31T08:30:07",
        (time(8, 30), "hh:mm"): "08:30:00",
    }
    assert formats.read_table(book({"S": [["X"], *([cell] for cell in cells)]}, settings))["X"].to_list() == [
        *cells.values()
    ]


def test_types_parse_cells_and_text_alike(book):
    rows = [["N", "T"], [2, (date(2024, 1, 31), 14)], [" 3 ", "31JAN2024:08:00"], ["NA", None]]
    frame = formats.read_table(book({"S": rows}, N="int", T="datetime"))
    assert frame.rows() == [(2, datetime(2024, 1, 31)), (3, datetime(2024, 1, 31, 8)), (None, None)]


@pytest.mark.parametrize(
    ("sheets", "options"),
    [
        ({"S": [["Title"], [], [None, "id ", "n"], [None, "001", 1.5, "a note"], [None, " "], [None, "002"]]}, {}),
        ({"Empty": [], "Notes": [["ID", "means subject"]], "Data": TABLE}, {}),
        ({"Other": TABLE[:1], "in": TABLE}, {}),
        ({"IN": TABLE[:1], "Second": TABLE}, {"sheet": "second"}),
    ],
)
def test_the_table_is_found_by_its_fields(book, sheets, options):
    assert formats.read_table(book(sheets, projection="ID N", N="float", **options)).rows() == [
        ("001", 1.5),
        ("002", None),
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: re.sub(r' r="\w+"', "", xml),
        lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
        lambda xml: xml.replace("><", ">\n  <").replace('"', "'"),
        lambda xml: xml.replace("</sheetData>", '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'),
        lambda xml: xml.replace(
            't="s"><v>2</v>', 't="inlineStr"><is><r><t>0</t></r><r><t>01</t></r><rPh><t>x</t></rPh></is>'
        ),
        lambda xml: xml.replace("<v>1.5</v>", "<v ><![CDATA[1.]]><!-- <v>7</v> -->&#53;</v >").replace('t="', 't = "'),
        lambda xml: xml.replace("</sheetData>", '<!-- <row><c r="A9"><v>1</v></c></row> --></sheetData>'),
        lambda xml: xml.replace('t="s"><v>2</v>', 't="str"><f>IF(1&gt;0,"001")</f><v>001</v>'),
    ],
)
def test_sheets_of_other_programs_read(book, monkeypatch, change):
    monkeypatch.setattr("yamaa.formats.excel.package.CHUNK_BYTES", 100)
    rewrite_archive((scan_options := book({"S": TABLE})).path, change)
    assert formats.read_table(scan_options).rows() == [("001", "1.5"), ("002", None)]


@pytest.mark.parametrize(
    ("sheets", "options", "words"),
    [
        ({"A": TABLE, "B": TABLE}, {"projection": "ID"}, "on several sheets: A, B"),
        ({"Vitals": TABLE}, {"sheet": "Vital"}, "Did you mean Vitals?"),
        ({"S": []}, {}, "source_header_absent"),
        ({"S": [["A", "A"]]}, {"projection": "A"}, "source_field_name_duplicate"),
        ({"S": [*TABLE, [], ["003", float("nan")]]}, {"N": "float"}, "sheet S, row 5: N is '#NUM!'"),
        ({"S": [["D"], [45322]]}, {"D": "date"}, "row 2: D is '45322'"),
    ],
)
def test_errors_name_the_sheet_and_row(book, read_error, sheets, options, words):
    assert words in str(read_error(book(sheets, **options)))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("<v>1.5</v>", "<f>1+1</f><v/>", "row 2: N is a formula without a cached result"),
        ("</worksheet>", "", "no element found"),
        ("<worksheet ", '<!DOCTYPE a [<!ENTITY b "c">]><worksheet ', "DOCTYPE"),
        ("<v>2</v>", "<v>99</v>", "source_xlsx_invalid"),
        ("<sheetData>", "<sheetData>" + " " * 3_000_000, "source_limit_exceeded"),
    ],
    ids=range(5),
)
def test_an_invalid_sheet_is_rejected(book, read_error, monkeypatch, old, new, words):
    monkeypatch.setattr("yamaa.formats.reader.MAX_UNCHECKED_BYTES", 1 << 20)
    rewrite_archive((scan_options := book({"S": TABLE})).path, lambda xml: xml.replace(old, new))
    assert words in str(read_error(scan_options))


@pytest.mark.parametrize(
    ("value", "code", "field_type", "expected"),
    [
        (1.200000000000001, "General", "str", "1.2"),
        (1.200000000000001, "General", "float", 1.200000000000001),
        (3.000000000000001, "General", "int", 3),
        (1234567890123456, "General", "str", "1234567890123456"),
        (1.256, "0.0", "str", "1.256"),
        (0.45, "0%", "str", "45%"),
        (0.45, 9, "float", 0.45),
        (10042, "000-0000", "str", "001-0042"),
        (10042, r"000\-0000", "int", 10042),
        (7, '"SUBJ-"000', "str", "SUBJ-007"),
        (12345, "000", "str", "12345"),
        (7.5, "000", "str", "7.5"),
        (1200, "#,##0", "str", "1200"),
        (1200, "0.00E+00", "str", "1200"),
        (5, "0 \\m\\g;[Red]-0", "str", "5"),
        (1.5, "[h]:mm", "str", "36:00:00"),
        (-0.25, 46, "str", "-06:00:00"),
        (1, "hh:mm", "str", "24:00:00"),
        (0.354, "mm:ss.0", "str", "08:29:46"),
        *((45322, code, "str", "2024-01-31") for code in (34, 35, 55, 56, 71, 81, "[$-411]ggge年m月d日", "ว/ด/ปปปป")),
        (45292, "mmm-yy", "str", "2024-01"),
        (45322, "mmm-yy", "str", "2024-01-31"),
        (45292, "yyyy", "str", "2024"),
        (45322.5, 14, "date", date(2024, 1, 31)),
        (0.3541666666, "h:mm AM/PM", "time", time(8, 30)),
        (0, "h:mm", "time", time(0, 0)),
        (45322.5, "h:mm", "time", time(12, 0)),
        (45322, 14, "datetime", datetime(2024, 1, 31)),
        (59, 14, "str", "1900-02-28"),
        (60, 14, "str", "60"),
        (1e9, 14, "str", "1000000000"),
    ],
)
def test_a_number_reads_as_its_format_shows_it_without_rounding(book, value, code, field_type, expected):
    assert formats.read_table(book({"S": [["X"], [(value, code)]]}, X=field_type)).item() == expected


@pytest.mark.parametrize(
    ("stored", "code", "expected"),
    [
        ("2024-01-31T00:00:00.000", 14, "2024-01-31"),
        ("2024-01-31T08:29:59.999Z", 22, "2024-01-31T08:30:00"),
        ("1850-03-01", 14, "1850-03-01"),
        ("08:30:00", 20, "08:30:00"),
    ],
)
def test_an_iso_date_cell_reads_as_a_serial_number_does(book, stored, code, expected):
    scan_options = book({"S": [["X"], [(7, code)]]})
    rewrite_archive(scan_options.path, lambda xml: xml.replace("><v>7<", f' t="d"><v>{stored}<'))
    assert formats.read_table(scan_options).item() == expected


def test_text_with_a_decimal_comma_is_a_number_unless_it_is_ambiguous(book, read_error):
    assert formats.read_table(book({"S": [["X"], ["71,5"], [70]]}, X="float"))["X"].to_list() == [71.5, 70]
    assert "thousands" in read_error(book({"S": [["X"], ["1,200"], [70]]}, X="float")).message


def merge(*references):
    return lambda sheet: [sheet.merge.append(list(bounds)) for bounds in references]


HEADER, FIRST, SECOND = ["ID", "VISIT", "N"], ["S-1", "WEEK 1", "70"], ["S-2", "WEEK 1", "72"]


@pytest.mark.parametrize(
    ("rows", "edit"),
    [
        ([HEADER, FIRST, ["S-2", None, 72]], merge((1, 1, 2, 1))),
        ([HEADER, FIRST, ["S-2", "hidden", 72]], merge((1, 1, 1_000_000, 1))),
        ([HEADER, FIRST, [], SECOND], merge(*((1, column, 2, column) for column in range(3)))),
        ([["ID", "Result"], [None, "VISIT", "N"], FIRST, SECOND], merge((0, 0, 1, 0), (0, 1, 0, 2))),
        ([HEADER, [None, None, "mmHg"], FIRST, SECOND], merge((0, 0, 1, 0))),
        ([HEADER, FIRST, ["id", "VISIT ", "N"], SECOND], None),
        ([["Vital signs"], HEADER, FIRST, [], ["Vital signs"], HEADER, SECOND], None),
        ([HEADER, FIRST, SECOND, [], ["Exported on 2024-01-31"], [], ["Page 1"]], None),
        ([HEADER, FIRST, SECOND, [], ["Confidential"]], merge((4, 0, 4, 2))),
        ([HEADER, FIRST, SECOND, ["Mean", None, "=AVERAGE(C2:C3)"]], None),
        ([[*HEADER, "Unit", "Unit"], [*FIRST, "=A1"], SECOND], None),
    ],
)
def test_the_records_are_those_that_a_reader_of_the_sheet_sees(book, rows, edit):
    frame = formats.read_table(book({"S": rows}, edit=edit, projection="ID VISIT N"))
    assert frame.rows() == [tuple(FIRST), tuple(SECOND)]


@pytest.mark.parametrize(
    ("rows", "edit", "row"),
    [
        ([HEADER, [None, None, "mmHg"], FIRST], None, 2),
        ([HEADER, FIRST, ["Site two"], SECOND], None, 3),
        ([HEADER, FIRST, ["Screening"], SECOND], merge((2, 0, 2, 2)), 3),
        ([HEADER, FIRST, SECOND, ["Exported by the lab"]], None, 4),
        ([HEADER, FIRST, SECOND, [], ["Exported on", "2024-01-31"]], None, 5),
        ([HEADER, FIRST, SECOND, [], ["Screen failure 7"]], None, 5),
        ([HEADER, FIRST, SECOND, [], ["Subject 7"]], None, 5),
        ([HEADER, FIRST, SECOND, [], ["Page 7 retest"]], None, 5),
        ([HEADER, FIRST, SECOND, [], ["Exported on 2024-01-31"], ["not yet randomized"]], None, 6),
        ([HEADER, FIRST, SECOND, [], [None, "Unscheduled visit 2"]], None, 5),
        ([HEADER, FIRST, [], ["ID", "N", "VISIT"], SECOND], None, 4),
        ([["VISIT", "ID"], ["WEEK 1", "S-1"], [], ["WEEK 2"]], None, 4),
    ],
)
def test_a_row_that_may_be_a_note_stops_the_run(book, read_error, rows, edit, row):
    error = read_error(book({"S": rows}, edit=edit))
    assert (error.condition, error.context["row"]) == ("source_row_ambiguous", row)


def test_a_heading_can_be_kept_as_a_record_of_one_value(book):
    scan_options = book({"S": [HEADER, ["Site one"], FIRST]}, edit=merge((1, 0, 1, 2)), keep_headings=True)
    assert formats.read_table(scan_options).rows() == [("Site one", None, None), tuple(FIRST)]


def test_a_row_within_the_filter_is_a_record(book):
    scan_options = book({"S": [HEADER, FIRST, [], ["not yet known"]]}, edit=lambda sheet: sheet.autofilter("A1:C4"))
    assert formats.read_table(scan_options)["ID"].to_list() == ["S-1", "not yet known"]


@pytest.mark.parametrize(
    ("edit", "row"),
    [(lambda sheet: sheet.write("C3", "=C2/2"), 3), (lambda sheet: sheet.write_array_formula("B2:C3", "{=A2:B3}"), 2)],
)
def test_the_placeholder_of_an_uncalculated_formula_is_not_a_value(book, read_error, edit, row):
    error = read_error(book({"S": [HEADER, FIRST, SECOND]}, edit=edit, projection="N"))
    assert f"row {row}: N is a formula without a cached result" in error.message


def test_merged_cells_are_limited(book, read_error, monkeypatch):
    monkeypatch.setattr("yamaa.formats.excel.reader.MAX_MERGED_CELLS", 100)
    assert read_error(book({"S": TABLE}, edit=merge((1, 5, 2, 100)))).condition == "source_limit_exceeded"


def test_part_names_are_case_insensitive(book):
    scan_options = book({"S": TABLE})
    scan_options.path.write_bytes(scan_options.path.read_bytes().replace(b"xl/sharedStrings", b"xl/SharedStrings"))
    assert formats.read_table(scan_options)["ID"].to_list() == ["001", "002"]


TEXTS = ["=1+1", "{=A1}", "001", "https://example.org", "<r>a & b</r>", " {} \n"]


def test_a_sheet_of_text_has_a_name_that_excel_allows(tmp_path):
    with create_workbook(path := tmp_path / "a.xlsx") as made:
        add_table(made, "a/b", TEXTS, [], [9] * len(TEXTS), wrap=True)
        add_table(made, "A/B", ["X"], [], [9])
    read = openpyxl.load_workbook(path)
    assert read.sheetnames == ["a_b", "A_B 2"]
    assert [(cell.value, cell.data_type) for cell in read["a_b"][1]] == [(text, "s") for text in TEXTS]


@pytest.mark.parametrize(
    "cells",
    [
        {text: text for text in TEXTS},
        {1 - 10**15: 1 - 10**15, 10**15: "1000000000000000", -(2**63): str(-(2**63))},
        {0.1 + 0.2: 0.1 + 0.2, 1e300: 1e300, -1e-7: -1e-7, 2.0: 2},
        {time(0, 0): time(0, 0), time(23, 59, 59): time(23, 59, 59)},
        {date(1900, 2, 28): "1900-02-28", date(1900, 3, 1): datetime(1900, 3, 1)},
        {
            datetime(1899, 1, 1, 8): "1899-01-01T08:00:00",
            datetime(9999, 1, 31, 8, 0, 7): datetime(9999, 1, 31, 8, 0, 7),
        },
    ],
    ids=["text", "int", "float", "time", "date", "datetime"],
)
def test_a_written_cell_keeps_its_kind_or_is_text(tmp_path, monkeypatch, cells):
    monkeypatch.setattr("yamaa.formats.batching._SLICE_ROWS", 2)
    frame = pl.DataFrame({"N": range(len(cells) + 1), "X": [None, *cells]})
    formats.write_table(formats.OutputDataset("X", frame), path := tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(path)["X"]
    assert [*sheet.values] == [("N", "X"), *enumerate([None, *cells.values()])]
    assert sheet.auto_filter.ref == f"A1:B{len(frame) + 1}" and all(cell.data_type != "f" for cell in sheet["B"])


@pytest.mark.parametrize("texts", [[], ["a\r\n\x01\uffff", "_x0041_", "a_b"]])
def test_text_that_xml_cannot_hold_reads_back(source, texts):
    formats.write_table(
        formats.OutputDataset("X", pl.DataFrame({"X": texts}, {"X": pl.String})),
        (scan_options := source("a.xlsx")).path,
    )
    assert formats.read_table(scan_options)["X"].to_list() == texts


@pytest.mark.parametrize(
    "values",
    [
        pl.Series(["x" * 32_768]),
        pl.Series(["_x0041_x0042_"]),
        pl.Series(["_x0041\r"]),
        pl.Series(["😀" * 16_384]),
        pl.int_range(1_048_576, eager=True),
    ],
)
def test_what_a_sheet_cannot_hold_is_rejected_not_truncated(tmp_path, values):
    with pytest.raises(Error, match="xlsx_limit_exceeded"):
        formats.write_table(formats.OutputDataset("X", values.to_frame("X")), tmp_path / "a.xlsx")
    assert not [*tmp_path.iterdir()]

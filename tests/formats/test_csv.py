import csv
import gzip
import io
import random
import subprocess
import sys
from datetime import date, datetime, time

import polars as pl
import pytest

from yamaa import formats
from yamaa.diagnostics import Error
from yamaa.formats.csv.reader import CsvReader
from yamaa.types import Type

CLEAN = "ID,TEST,N\n001,Température,71.5\n002, NA ,\n"
ROWS = [("001", "Température", 71.5), ("002", " NA ", None)]


@pytest.fixture(params=[7, 1 << 20], ids=["many blocks", "one block"])
def blocks(request, monkeypatch):
    monkeypatch.setattr("yamaa.formats.csv.reader.BLOCK_BYTES", request.param)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.rstrip("\n"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace("\n", "\n\n  \n,,\n,,,,,\n"),
        CLEAN + '"","",""\n',
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", ").replace("Température", '"Température"'),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        "Vital signs; all sites,,\nExported by,N\n,,\n" + CLEAN,
        "Id,Test,n\n" + CLEAN,
        CLEAN.replace("ID,TEST,N", "id , Test,n "),
        CLEAN.replace("\n", ",\n"),
        '"","ID","TEST","N"\n"1","001","Température",71.5\n"2","002"," NA ",NA\n',
        CLEAN.replace("71.5", "  71.5 ").replace(",\n", ",.\n"),
    ],
)
def test_irregular_files_read_as_the_clean_one(source, blocks, text):
    scan_options = source("vs.csv", text, projection="ID TEST ABSENT", N="float")
    assert formats.read_schema(scan_options) == {"ID": Type.STR, "TEST": Type.STR, "N": Type.FLOAT}
    assert formats.read_table(scan_options).rows() == [row[:2] for row in ROWS]
    assert formats.read_table(source("vs.csv", projection="ID TEST N", N="float")).rows() == ROWS


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-8-sig", "mac_roman", "gb18030"])
@pytest.mark.parametrize(("name", "pack"), [("vs.CSV", bytes), ("vs.csv.gz", gzip.compress)])
def test_any_declared_encoding_reads(source, encoding, name, pack):
    assert formats.read_table(source(name, pack(CLEAN.encode(encoding)), encoding=encoding, N="float")).rows() == ROWS


@pytest.mark.parametrize(
    ("type", "value", "texts"),
    [
        ("date", date(2024, 9, 3), ["03SEP2024", "3-Sept-2024", "3 september 2024", "Sep 3, 2024", "2024/9/3"]),
        ("date", date(2024, 9, 3), [" 2024-09-03", "2024-09-03 00:00:00"]),
        ("datetime", datetime(2024, 9, 3, 8, 5), ["2024-09-03 08:05", "03SEP2024:08:05:00", "2024/09/03 8:05:00.000"]),
        ("float", -0.5, [" -0.5", "-.5", "-5.e-1", "-.05E1"]),
        ("float", -1250.5, ["-1,250.5", "\u22121250.5", "-1 250.5", "-1\u202f250.50", "-1'250.5"]),
        ("time", time(0, 5), ["0:05", "00:05:00.000", "12:05 AM", "12:05:00am"]),
        ("time", time(12, 5), ["12:05", "12:05 PM"]),
        ("datetime", datetime(2024, 9, 3, 20, 5), ["Sep 3, 2024 8:05 PM", "2024-09-03 08:05:00\u202fpm"]),
        ("int", 5, ["5.", "5.0", "+5"]),
        ("int", None, ["NA", " . ", "  "]),
    ],
)
def test_typed_fields_take_every_unambiguous_notation(source, type, value, texts):
    content = "K,X\n" + "".join(f'k,"{text}"\n' for text in texts)
    assert formats.read_table(source("a.csv", content, X=type))["X"].to_list() == [value] * len(texts)


@pytest.mark.parametrize(
    ("type", "text"),
    [
        *[("date", text) for text in ["01/02/2024", "31/01/2024", "03SEP24", "2024-09", "2024-09-03 08:00", "45322"]],
        *[("datetime", text) for text in ["2024-09-03", "2024-09-03T08:00:00Z", "2024-09-03 08:00:00.5"]],
        *[("float", text) for text in ["<5", "1,200", "1 20", "1,20.5", "1.200,5", "(2)", "n/a", "NaN"]],
        ("int", "2.5"),
        *[("time", text) for text in ["13:05 PM", "24:00", "8", "08:30:00.5"]],
        ("date", "2024-09-03 13:00 PM"),
    ],
)
def test_an_ambiguous_value_is_rejected_at_its_line(source, read_error, blocks, type, text):
    content = f'Title\nK,X\n"two\nlines",\n\n,\nk,"{text}"\nk,\nk,"{text}"\n'
    diagnostic = read_error(source("a.csv", content, projection="K", X=type))
    assert diagnostic.condition == "field_parse_failed"
    assert f"line 7: X is {text!r}" in diagnostic.message and "2 such values" in diagnostic.message
    assert diagnostic.examples == (f"line 7: {text!r}", f"line 9: {text!r}")


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("K;X\na;1,025\n", [1.025]),
        ("K\tX\na\t1,025\nb\t0,5\n", [1.025, 0.5]),
        ("K\tX\na\t1,025\nb\t7\n", None),
        ("K;X\na;1.025\nb;0,5\n", None),
        ("K;X\na;1.025,5\nb;1 025,5\n", [1025.5, 1025.5]),
        ("K;X\na;1.025,5\nb;1.025\n", None),
        ("K;X\na;1,025.5\nb;1,025\n", None),
    ],
)
def test_a_comma_is_decimal_only_where_it_cannot_mark_thousands(source, read_error, blocks, content, values):
    scan_options = source("a.csv", content, X="float")
    if values:
        assert formats.read_table(scan_options)["X"].to_list() == values
    else:
        assert "a decimal or a thousands" in read_error(scan_options).message


@pytest.mark.parametrize(
    ("content", "condition", "words"),
    [
        (b"", "source_header_absent", "no header"),
        (b"A,B,A\n", "source_field_name_duplicate", "A 2 times"),
        (b"A,B\n1,2\n3\n4,5,6\n", "source_record_width", "line 3: 1 field where the header has 2: '3' (2 invalid"),
        (b'A,B\n"1\n",2\n3,4,\n', "source_record_width", "line 4: 3 fields"),
        (b'A,B\n1,"2\n3,4\n', "source_quote_unterminated", "line 2: B"),
        (b'A,B\n1,"2""\n', "source_quote_unterminated", "line 2: B"),
        (b'A,B\n1,2\n5 ft 3",2\n6 ft 1",3\n', "source_quote_in_bare_field", "line 3: A"),
        (b'A,B"\n1,2\n3,4"\n', "source_quote_in_bare_field", "line 1"),
        (b'A,B\n1,"a" b\n', "source_text_after_quote", "line 2: B"),
        (b"A,B\r\n1,2\r3\n4,5\r\n", "source_carriage_return", "line 2: B"),
        (b"A,B\n1,2\n3,\xb5g\n", "invalid_text", "line 3 is not utf-8 text: '3,?g'"),
        (b"A,\xb5\n", "invalid_text", "line 1"),
        ("A,B\n".encode("utf-16"), "invalid_text", "line 1"),
    ],
)
def test_errors_are_located_even_in_fields_that_nothing_reads(source, read_error, blocks, content, condition, words):
    diagnostic = read_error(source("a.csv", content, projection="A"))
    assert diagnostic.condition == condition and words in diagnostic.message


@pytest.mark.parametrize(
    ("content", "options", "condition"),
    [
        ("A\n", {"keep_empty": True}, "empty_string_present_unsupported"),
        ("A\n", {"encoding": "klingon"}, "source_encoding_required"),
        ("A\n", {"encoding": "base64"}, "source_encoding_required"),
        ("\ufeffA\n", {"encoding": "windows-1252"}, "invalid_text"),
        ("A\né\n", {"encoding": "ascii"}, "invalid_text"),
        (None, {}, "resource_path_missing"),
    ],
)
def test_a_declaration_that_does_not_fit_is_rejected(source, read_error, content, options, condition):
    assert read_error(source("a.csv", content, **options)).condition == condition


def test_na_is_missing_unless_the_field_also_has_empty_cells(source, read_error, blocks):
    assert formats.read_table(source("a.csv", "K,X,Y\na,NA,\nb,1,2\n", X="int", Y="int"))["X"].to_list() == [None, 1]
    assert "line 2: X is 'NA', but other" in read_error(source("b.csv", "K,X\na,NA\nb,\n", X="int")).message


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('"K","X"\n"a",NA\n"b","NA"\n"c","x,NA,""NA"""\n', [None, "NA", 'x,NA,"NA"']),
        ('"K","X"\r\n1,NA\r\n,\r\n2,NA\r\n', [None, None]),
        ('"K";"X"\n"a";2024-03-15\n"b";1,5\n"c";NA\n', ["2024-03-15", "1,5", None]),
        ('K,X\na,"EU"\nb,NA\n', ["EU", None]),
        ('"K","X"\na,EU\nb,NA\n', ["EU", "NA"]),
        ('K,X\n1,"a, b"\n2,NA\n3,""\n', ["a, b", "NA", None]),
    ],
)
def test_an_unquoted_na_is_missing_only_among_quoted_text(source, blocks, content, expected):
    assert formats.read_table(source("a.csv", content))["X"].to_list() == expected


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_quoted_line_breaks_are_kept_whatever_ends_the_records(source, blocks, line_end):
    content = line_end.join(['K,"X\rY"', 'a,"1\r2"', 'b,"1\r\n2\n"', ""])
    assert formats.read_table(source("a.csv", content)).rows() == [("a", "1\r2"), ("b", "1\r\n2\n")]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("lines", "expected"), [("a||b|||||||||", ["a", None, "b"]), ("||", []), ('a|""||', ["a", None])]
)
def test_final_blank_lines_of_a_single_column_are_no_records(source, blocks, line_end, lines, expected):
    assert formats.read_table(source("a.csv", f"X|{lines}".replace("|", line_end)))["X"].to_list() == expected


@pytest.mark.parametrize(
    ("header", "condition"), [("A,,B,", "source_field_name_empty"), ("A,N,B,N", "source_field_name_duplicate")]
)
def test_unnamed_and_repeated_columns_matter_only_if_they_are_read(source, read_error, header, condition):
    assert formats.read_table(source("a.csv", f"{header}\n1,2,3,4\n", projection="A B")).rows() == [("1", "3")]
    assert read_error(source("a.csv")).condition == condition


def test_a_row_of_totals_is_not_taken_for_a_subject(source, read_error, blocks):
    assert "line 4: USUBJID is 'Total'" in read_error(source("a.csv", "USUBJID,N\n1,2\n2,3\nTotal,5\n,\n")).message
    assert len(formats.read_table(source("a.csv", "ARM,N\nA,2\nB,3\nTotal,5\n"))) == 3


def test_a_misspelled_type_gets_a_suggestion(source, read_error):
    diagnostic = read_error(source("a.csv", "VSSEQ\n", VSEQ="int"))
    assert (diagnostic.condition, diagnostic.hint) == ("unknown_field", "Did you mean VSSEQ?")


@pytest.mark.parametrize(
    ("content", "projection", "columns"),
    [
        ("A,B\n", "B", {"B": []}),
        ("A,B\n1,\n,2\n", "B", {"B": [None, "2"]}),
        ("A,B\n1,2\n", "", {"A": ["1"]}),
        ("A\n1\n\nx;y\n", "A", {"A": ["1", None, "x;y"]}),
        ("age,AGE\n1,2\n", "AGE Age", {"AGE": ["2"]}),
        ('A,"b, ""c"""\nx^, y\n', None, {"A": ["x^"], 'b, "c"': [" y"]}),
        ("^A$,*\n1,2\n", None, {"^A$": ["1"], "*": ["2"]}),
    ],
)
def test_a_projection_keeps_every_record(source, content, projection, columns):
    assert formats.read_table(source("a.csv", content, projection=projection)).to_dict(as_series=False) == columns


@pytest.mark.parametrize("width", [500, 501])
def test_a_wide_file_reads(source, width):
    content = ",".join(f"C{number}" for number in range(width)) + "\n" + ",".join(['"é"'] * width)
    assert formats.read_table(source("a.csv", content)).rows() == [("é",) * width]


@pytest.mark.parametrize("seed", range(6))
def test_random_records_read_as_they_were_written(source, monkeypatch, seed):
    monkeypatch.setattr("yamaa.formats.csv.reader.BLOCK_BYTES", 500)
    rng, text = random.Random(seed), io.StringIO()
    rows = [["k", *("".join(rng.choices('a é,;"\n\r\0#', k=rng.randrange(4))) for _ in "AB")] for _ in range(300)]
    csv.writer(text, delimiter=",;\t"[seed % 3], quoting=seed % 2).writerows([["K", "A", "B"], *rows])
    scan_options = source("a.csv", text.getvalue())
    assert formats.read_table(scan_options).rows() == [tuple(cell or None for cell in row) for row in rows]
    parts = list(formats.read_batches(scan_options, 128))
    assert [len(part) for part in parts] == [128, 128, 44] and pl.concat(parts).equals(formats.read_table(scan_options))


def test_batches_raise_what_read_raises(source, read_error, blocks):
    scan_options = source("a.csv", "K,X\n" + "a,1\nb,x\n" * 20, X="int")
    with pytest.raises(Error) as caught:
        list(formats.read_batches(scan_options, 3))
    assert caught.value.errors == [read_error(scan_options)]


def test_decompression_bombs_and_oversized_records_are_rejected(source, read_error, monkeypatch):
    monkeypatch.setattr("yamaa.formats.reader.MAX_UNCHECKED_BYTES", 1 << 20)
    assert read_error(source("a.csv.gz", gzip.compress(b"A,B\n" * 2_000_000))).condition == "source_limit_exceeded"
    monkeypatch.setattr("yamaa.formats.csv.reader.MAX_RECORD_BYTES", 1 << 10)
    assert read_error(source("a.csv", b"A,B\n" + b"x" * 5_000_000)).condition == "source_limit_exceeded"
    assert read_error(source("a.csv", b'A,B\n1,"' + b"x" * 5_000_000 + b'"')).condition == "source_limit_exceeded"
    unclosed = read_error(source("a.csv", b'A,B\n"' + b"1,2\n" * 1_200_000))
    assert unclosed.condition == "source_quote_unterminated"
    assert "line 2: A has an opening quote without a closing quote within the record size limit" in unclosed.message


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports require Python 3.15")
def test_the_header_is_read_without_polars(source):
    program = (
        "import pathlib, sys; from yamaa import formats; path = pathlib.Path(sys.argv[1]);"
        "formats.validate_output_path(path);"
        "print(*formats.read_schema(formats.ScanOptions(path)), 'polars' in sys.modules)"
    )
    command = [sys.executable, "-c", program, source("a.csv", CLEAN).path]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "ID TEST N False\n"


@pytest.mark.parametrize(
    ("values", "decimals", "lines"),
    [
        (["", None, " a", 'b"', "c,", "d\r", "=1"], None, '""\n\n a\n"b"""\n"c,"\n"d\r"\n=1\n'),
        ([7.0, -0.0, 1e-7, 1e23, None], None, "7\n-0\n0.0000001\n100000000000000000000000\n\n"),
        ([2.675, -0.001, None], 2, "2.68\n0.00\n\n"),
        ([5], 2, "5\n"),
        ([datetime(1, 2, 3)], None, "0001-02-03T00:00:00\n"),
        ([], None, ""),
    ],
)
def test_values_are_written_as_text_and_quoted_only_where_needed(tmp_path, values, decimals, lines):
    formats.write_table(formats.OutputDataset("X", pl.DataFrame({"X": values}), decimals=decimals), tmp_path / "x.csv")
    assert (tmp_path / "x.csv").read_bytes().decode() == "X\n" + lines


def read_values_or_errors(source):
    try:
        return repr(formats.read_table(source).rows())
    except Error as error:
        return str(error)


@pytest.mark.parametrize("seed", range(4))
def test_a_number_reads_the_same_whether_or_not_polars_types_it(source, monkeypatch, seed):
    rng = random.Random(seed)
    pieces = [*"0159", *"0159", *"..+-eE", " ", "\t", "", "inf", "NaN", "NA", "9" * 19, "999"]
    as_text = CsvReader._parse_columns
    for _ in range(60):
        cells = ["".join(rng.choices(pieces, k=rng.randint(0, 3))) for _ in range(rng.randint(1, 2))]
        line = rng.choice(["k,{}", ",{}", 'k,"{}"', "{}"])
        content = "\n".join(["K,X" if "," in line else "X", *map(line.format, cells), ""])
        scan_options = source("a.csv", content, X=rng.choice(["int", "float"]))
        typed = read_values_or_errors(scan_options)
        with monkeypatch.context() as patch:
            patch.setattr(
                CsvReader, "_parse_columns", lambda self, block, positions, _: as_text(self, block, positions, {})
            )
            assert read_values_or_errors(scan_options) == typed


def test_text_that_repeats_is_read_as_categories_on_request(source, monkeypatch):
    monkeypatch.setattr("yamaa.formats.csv.reader.BLOCK_BYTES", 30_000)
    scan_options = source("a.csv", "ID,ARM\n" + "".join(f"{i},{['', 'A', i // 5000][i % 3]}\n" for i in range(20_000)))
    coded = formats.read_table(scan_options, coded=True)
    assert [isinstance(dtype, pl.Categorical) for dtype in coded.dtypes] == [False, True]
    assert coded.rows() == formats.read_table(scan_options).rows()


@pytest.mark.parametrize("width", [1, 3])
def test_text_is_quoted_as_polars_quotes_it_with_or_without_a_dictionary(tmp_path, width):
    rng = random.Random(width)
    texts = pl.Series([None, *("".join(rng.choices('a ,"\r\né;', k=rng.randint(0, 3))) for _ in range(11))])
    index = pl.DataFrame({name: rng.choices([None, *range(12)], k=2000) for name in "ABC"[:width]}).cast(pl.UInt32)
    index = index.with_columns(SAME=pl.last()) if width > 1 else index
    listed = {name: texts.shuffle(seed) for seed, name in enumerate(index.columns)}
    frame = pl.DataFrame({column.name: listed[column.name][column] for column in index})
    for dataset in (
        formats.OutputDataset("D", frame),
        formats.OutputDataset("D", index.fill_null(12), dictionaries=listed),
    ):
        formats.write_table(dataset, tmp_path / "d.csv")
        assert (tmp_path / "d.csv").read_bytes() == frame.write_csv().encode()

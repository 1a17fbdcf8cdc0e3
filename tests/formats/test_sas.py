import random
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pyreadstat
import pytest

from yamaa import formats
from yamaa.diagnostics import Error
from yamaa.formats.sas.xpt_writer import XptVariable, serialize_xpt, validate_xpt

FILES = Path(__file__).parent / "files"
CREATED = datetime(2026, 9, 1, 8, 5)


def build_xpt(**columns):
    return b"".join(
        serialize_xpt(formats.OutputDataset("X", pl.DataFrame(columns)), [*map(XptVariable, columns)], CREATED)
    )


def test_an_independent_reader_gets_every_bit_and_all_metadata(source, monkeypatch):
    monkeypatch.setattr("yamaa.formats.sas.xpt_reader.BLOCK_BYTES", 1000)
    rng = random.Random(1)
    numbers = [rng.uniform(-1, 1) * 10 ** rng.randint(-70, 70) for _ in range(500)] + [0.0, None, 2.0**53]
    frame = pl.DataFrame({"N": numbers}).with_columns(S=pl.lit(" a"), D=date(1960, 1, 2))
    variables = [
        XptVariable("N", "Number", display_format="8.2"),
        XptVariable("S", width=5),
        XptVariable("D", "", 8, "E8601DA10."),
    ]
    scan_options = source(
        "x.xpt", b"".join(serialize_xpt(formats.OutputDataset("X", frame, label="Title"), variables, CREATED))
    )
    expected, about = pyreadstat.read_xport(scan_options.path, output_format="dict", disable_datetime_conversion=True)
    assert (
        expected
        == formats.read_table(scan_options).to_dict(as_series=False)
        == {"N": numbers, "S": [" a"] * 503, "D": [1] * 503}
    )
    assert (about.table_name, about.file_label, about.column_labels[0]) == ("X", "Title", "Number")
    assert about.original_variable_types == {"N": "8.2", "S": None, "D": "E8601DA10."}
    assert about.variable_storage_width["S"] == 5 and b"01SEP26:08:05:00" in scan_options.path.read_bytes()


@pytest.mark.parametrize("version", [5, 8])
def test_files_of_an_independent_writer_read(source, version):
    name, label, text = ("TERM", "Term", "é") if version == 5 else ("ReportedTermInFull", "L" * 70, "é" * 150)
    frame, scan_options = pl.DataFrame({name: [text, "", "b"], "N": [0.1, None, -3.0]}), source("x.xpt")
    pyreadstat.write_xport(frame, scan_options.path, column_labels={name: label}, file_format_version=version)
    assert formats.read_table(scan_options).to_dict(as_series=False) == {
        name: [text, None, "b"],
        "N": [0.1, None, -3.0],
    }
    assert formats.read_labels(scan_options) == {name: label}


@pytest.mark.parametrize(
    ("stored", "value"),
    [
        (b".\0\0\0", None),
        (b"_\0\0\0", None),
        (b"Z\0\0\0", None),
        (b"A\x10\0\0", 1.0),
        (b"@\x19\x99\x99", 0.09999996423721313),
        (b"\x80\0\0\0", 0.0),
    ],
)
def test_short_and_missing_numbers(source, stored, value):
    content = bytearray(build_xpt(N=["????"], S=["text"]).replace(b"????", stored))
    content[641] = 1  # the first variable becomes a number of 4 bytes
    assert repr(formats.read_table(source("x.xpt", content))["N"].item()) == repr(value)


def test_blank_observations_are_padding_only_at_the_end(source):
    scan_options = source("x.xpt", build_xpt(S=["a", None, "b", None]), keep_empty=True)
    assert formats.read_table(scan_options)["S"].to_list() == ["a", "", "b"]


@pytest.mark.parametrize(("width", "row_count"), [(100, 3), (80, 2), (50, 4), (8, 11)])
def test_blank_observations_that_exceed_the_padding_are_records(source, width, row_count):
    content = build_xpt(S=["a" * width] + ["?" * width] * (row_count - 1)).replace(b"?", b" ")
    assert formats.read_table(source("x.xpt", content)).rows() == [("a" * width,)] + [(None,)] * (row_count - 1)


@pytest.mark.parametrize(("offsets", "expected"), [((3, 0), ("de", "abc")), ((0, 0), ("ab", "cde"))])
def test_a_field_is_at_its_stored_offset_unless_the_writer_set_none(source, offsets, expected):
    content = bytearray(build_xpt(A=["ab"], B=["cde"]))
    content[640 + 87], content[780 + 87] = offsets
    assert formats.read_table(source("x.xpt", content)).rows() == [expected]


@pytest.mark.parametrize(
    ("encoding", "text"), [("utf-8", "é"), ("cp1252", "é"), *[(name, "頭") for name in ("iso2022_jp", "hz", "utf-7")]]
)
def test_text_loses_nul_padding_and_is_decoded_by_any_codec(source, read_error, encoding, text):
    text = "中" if encoding == "hz" else text
    content = build_xpt(S=["?" * 12, "#" * 12]).replace(b"?" * 12, text.encode(encoding).ljust(12, b"\0"))
    scan_options = source("x.xpt", content.replace(b"#", b"\0"), encoding=encoding)
    assert formats.read_table(scan_options)["S"].to_list() == [text, None]
    content = content.replace(b"##", b"\0#")
    assert "record 2: S contains a NUL" in read_error(source("x.xpt", content, encoding=encoding)).message


def test_an_incomplete_character_is_named_where_the_encoding_is_only_declared(source, read_error):
    assert "incomplete character" in read_error(source("x.xpt", build_xpt(S=["caf?"]).replace(b"?", b"\xe9"))).message


def test_special_missing_values_can_be_read(source):
    content = build_xpt(N=[None, 1.0, None], M=[1.0] * 3).replace(b"." + bytes(7), b"N" + bytes(7), 1)
    codes = formats.open_reader(source("x.xpt", content)).read_special_missing()
    assert {name: values.to_list() for name, values in codes.items()} == {"N": [".N", None, None]}


def test_text_is_decoded_as_declared(source, read_error):
    content = build_xpt(S=["ok", "??"]).replace(b"??", "頭".encode("shift_jis"))
    assert formats.read_table(source("x.xpt", content, encoding="shift_jis"))["S"].to_list() == ["ok", "頭"]
    assert "record 2: S is not utf-8" in read_error(source("x.xpt", content)).message


@pytest.mark.parametrize(
    ("content", "types", "condition", "cause"),
    [
        (build_xpt(S=["a"]) + build_xpt(S=["b"])[240:], {}, "source_sas_invalid", "members"),
        (build_xpt(S=["a" * 13]) + build_xpt(S=["b"])[240:], {}, "source_sas_invalid", "members"),
        (build_xpt(S=["a"]) + b" ", {}, "source_sas_invalid", "framing"),
        (build_xpt(S=["a" * 100] * 2)[:-80], {}, "source_sas_invalid", "framing"),
        (build_xpt(S=["1"]), {"S": "int"}, "source_sas_invalid", "field_type"),
        (build_xpt(N=[1]), {"N": "str"}, "source_sas_invalid", "field_type"),
        (build_xpt(N=[0.5]), {"N": "date"}, "field_parse_failed", None),
        (build_xpt(N=[1e15]), {"N": "datetime"}, "field_parse_failed", None),
    ],
)
def test_errors_in_a_transport_file(source, read_error, content, types, condition, cause):
    diagnostic = read_error(source("x.xpt", content, **types))
    assert (diagnostic.condition, diagnostic.context.get("cause")) == (condition, cause)


@pytest.mark.parametrize(
    ("value", "variable", "condition"),
    [
        *[(text, XptVariable("X"), "transport_text_invalid") for text in ("a ", "é", "\t", "a" * 201)],
        *[
            (x, XptVariable("X"), "xpt_value_out_of_range")
            for x in (2**53 + 1, -(2**63), 1e76, 1e-79, date(1581, 12, 31))
        ],
        (1, XptVariable("X", display_format="%.2f"), "xpt_display_format_invalid"),
        (1, XptVariable("LONGERNAME"), "xpt_name_invalid"),
        (1, XptVariable("X", "é" * 21), "xpt_label_invalid"),
    ],
)
def test_what_xpt_cannot_hold_is_an_error(value, variable, condition):
    dataset = formats.OutputDataset("X", pl.DataFrame({variable.name: [value]}))
    assert {diagnostic.condition for diagnostic in validate_xpt(dataset, [variable])} == {condition}


def test_a_last_row_that_would_read_as_padding_is_rejected(tmp_path):
    with pytest.raises(Error, match="xpt_last_row_blank"):
        formats.write_table(formats.OutputDataset("X", pl.DataFrame({"S": ["a", None]})), tmp_path / "x.xpt")


@pytest.mark.parametrize("name", ["plain-64.sas7bdat", "run-length-32.sas7bdat"])
def test_sas_datasets_read_in_their_own_encoding(source, name):
    frame = formats.read_table(
        source(name, (FILES / name).read_bytes(), projection="TERM SEQ ADT", SEQ="int", ADT="date")
    )
    assert frame.rows()[:3] == [("HEADACHE", 1, date(2024, 2, 29)), ("  leading", -2, date(1960, 1, 1)), (None,) * 3]
    assert frame["TERM"][-1] == "Céphalée"


@pytest.mark.parametrize("encoding", ["windows-1252", "ascii"])
def test_an_encoding_that_would_corrupt_a_sas_dataset_is_rejected(source, read_error, encoding):
    content = (FILES / "plain-64.sas7bdat").read_bytes()
    assert read_error(source("a.sas7bdat", content, encoding=encoding)).context["cause"] == "encoding"
    assert len(formats.read_table(source("a.sas7bdat", projection="USUBJID", encoding=encoding))) == 8


def build_sas7bdat(encoding_code, value):
    """The sample with another header encoding, in which `value` replaces the one text beyond ASCII."""
    content = bytearray(
        (FILES / "plain-64.sas7bdat").read_bytes().replace("Céphalée".encode().ljust(20, b"\0"), value.ljust(20))
    )
    content[70] = encoding_code
    return content


@pytest.mark.parametrize(
    ("encoding_code", "value", "encoding", "expected"),
    [
        (0, "é".encode(), None, "é"),
        (0, b"\xe9", "windows-1252", "é"),
        (120, "頭".encode("big5"), "big5", "頭"),
        (29, b"a\x92s", None, "a\u2019s"),
        (29, b"a\x92s", "windows-1252", "a\u2019s"),
        (123, "頭".encode("big5"), None, "頭"),
        (126, "头".encode("gbk"), None, "头"),
        (138, "①頭".encode("cp932"), None, "①頭"),
        (140, "똠".encode("cp949"), None, "똠"),
        (20, ("頭" * 7).encode()[:20], None, "頭" * 6),
    ],
)
def test_each_header_encoding_reads(source, encoding_code, value, encoding, expected):
    scan_options = source("a.sas7bdat", build_sas7bdat(encoding_code, value), encoding=encoding)
    assert formats.read_table(scan_options)["TERM"][-1] == expected


def test_a_short_value_in_another_encoding_is_not_taken_for_a_truncated_one(source, read_error):
    assert read_error(source("a.sas7bdat", build_sas7bdat(20, b"caf\xe9"))).context["cause"] == "encoding"

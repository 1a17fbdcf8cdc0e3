import gzip
import json
import random
import zlib
from datetime import datetime

import polars as pl
import pytest

from yamaa import formats
from yamaa.formats.dataset_json.writer import JsonColumn, serialize_json


def build_metadata(data_types, records, **members):
    columns = [{"itemOID": "IT", "name": name, "label": "", "dataType": kind} for name, kind in data_types.items()]
    required = {"datasetJSONCreationDateTime": "2026", "datasetJSONVersion": "1.1", "itemGroupOID": "IG"}
    return required | {"records": records, "name": "X", "label": "", "columns": columns} | members


@pytest.fixture(params=["json", "ndjson"])
def document(request, source):
    """A file with one column X, from the text of its rows."""

    def write_document(data_type, *rows, members=(), **options):
        text = json.dumps(build_metadata({"X": data_type}, len(rows)) | dict(members))
        if request.param == "json":
            return source(
                "a.json", f'{text[:-1]}, "rows": [{",".join(rows)}], "z": [["]]"]]}}', projection="X", **options
            )
        return source("a.ndjson", "\r\n".join([text, *rows]), projection="X", **options)

    return write_document


@pytest.mark.parametrize(
    ("data_type", "text", "options", "value"),
    [
        ("integer", "2.0", {}, 2),
        ("integer", "9223372036854775807", {}, 2**63 - 1),
        ("float", "-0", {}, 0.0),
        ("decimal", '"1.50"', {}, 1.5),
        ("decimal", '"1.50"', {"X": "str"}, "1.50"),
        ("decimal", '"-1,234,567.5"', {}, -1234567.5),
        ("decimal", '"1,234"', {"X": "str"}, "1,234"),
        ("date", '"2024-02"', {}, "2024-02"),
        ("datetime", '"2024-01-01T08:30"', {}, "2024-01-01T08:30"),
        ("datetime", '"2024-01-01T08:30"', {"X": "datetime"}, datetime(2024, 1, 1, 8, 30)),
        *[(data_type, '""', {}, None) for data_type in ("date", "time", "decimal", "integer")],
        ("date", '""', {"X": "date", "keep_empty": True}, None),
        ("string", '"null"', {}, "null"),
        ("string", '""', {"X": "int"}, None),
        ("string", '""', {"keep_empty": True}, ""),
        ("URI", "null", {}, None),
    ],
)
def test_a_value_is_parsed_from_its_text(document, data_type, text, options, value):
    assert repr(formats.read_table(document(data_type, f"[ {text} ]", **options)).item()) == repr(value)


@pytest.mark.parametrize(
    ("data_type", "row", "options", "cause"),
    [
        *[("float", row, {}, "malformed") for row in ("[NaN]", "[01]", "[1,]", "[1 2]", "[1][2]", '["]')],
        *[("string", row, {}, "malformed") for row in (r'["\ud800"]', r'["\q"]')],
        *[("float", row, {}, "cell") for row in ('["1"]', "[true]", "[[1]]", "[{}]")],
        ("decimal", "[1.5]", {}, "cell"),
        *[("float", row, {}, "row_width") for row in ("[1, 2]", "[]", "1")],
        ("boolean", "[true]", {}, "data_type"),
        ("text", "[1]", {}, "data_type"),
        ("date", "[null]", {"X": "datetime"}, "field_type"),
        ("float", "[1]", {"members": {"records": 0}}, "records"),
        ("float", "[1]", {"members": {"rows": [[2]]}}, "member"),
        ("float", "[1]", {"members": {"records": 2}}, "records"),
        ("float", "[1]", {"members": {"records": "1"}}, "member"),
        ("float", "[1]", {"members": {"columns": [{"name": "X"}]}}, "member"),
        ("float", "[1]", {"members": {"columns": build_metadata({"X": "float"}, 1)["columns"] * 2}}, "field_name"),
        ("float", "[1]", {"members": {"datasetJSONVersion": "1.10"}}, "version"),
        pytest.param("float", "[" * 100_000, {}, "malformed", id="deep"),
    ],
)
def test_errors_have_a_cause(document, read_error, data_type, row, options, cause):
    diagnostic = read_error(document(data_type, row, **options))
    assert (diagnostic.condition, diagnostic.context["cause"]) == ("source_dataset_json_invalid", cause)


@pytest.mark.parametrize(
    ("data_type", "row"),
    [("decimal", '["1,5"]'), ("decimal", '["0,125"]'), ("integer", "[2.5]"), ("double", "[1e999]")],
)
def test_a_value_that_does_not_parse_is_rejected(document, read_error, data_type, row):
    diagnostic = read_error(document(data_type, "[null]", row))
    assert diagnostic.condition == "field_parse_failed" and "record 2" in diagnostic.message


def test_a_column_that_is_not_read_is_not_checked(source):
    content = json.dumps(build_metadata({"X": "string", "N": "integer", "U": "text"}, 1, rows=[["a", "?", {}]]))
    assert formats.read_table(source("a.json", content, projection="X")).item() == "a"


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_compressed_files_read_within_the_ratio_limit(source, read_error, monkeypatch, compress):
    monkeypatch.setattr("yamaa.formats.reader.MAX_UNCHECKED_BYTES", 1000)
    content = f'{json.dumps(build_metadata({"X": "string"}, 1))}\n["é"]\n'.encode()
    assert formats.read_table(source("a.dsjc", compress(content))).item() == "é"
    assert read_error(source("a.dsjc", compress(content + b" " * 2_000_000))).condition == "source_limit_exceeded"
    assert read_error(source("a.dsjc", content)).context["cause"] == "malformed"


@pytest.mark.parametrize("layout", [{"indent": 1}, {"separators": (",", ":")}, {"ensure_ascii": False}])
@pytest.mark.parametrize("rows_first", [False, True])
def test_random_rows_read_in_any_layout(source, monkeypatch, layout, rows_first):
    monkeypatch.setattr("yamaa.formats.dataset_json.reader.BATCH_CELLS", 100)
    rng = random.Random(3)
    rows = [["".join(rng.choices('a\\"[], \n😀u', k=rng.randrange(6))), rng.random(), True] for _ in range(300)]
    members = build_metadata({"S": "string", "F": "float", "B": "boolean"}, len(rows))
    content = "\ufeff" + json.dumps({"rows": rows} | members if rows_first else members | {"rows": rows}, **layout)
    assert formats.read_table(source("a.json", content, projection="S F", keep_empty=True)).rows() == [
        (*row[:2],) for row in rows
    ]


@pytest.mark.parametrize("lines", [False, True])
def test_written_files_are_json_with_the_given_metadata(monkeypatch, lines):
    monkeypatch.setattr("yamaa.formats.batching._SLICE_ROWS", 2)
    frame = pl.DataFrame({"S": ['\0\n"\\é', "", None], "F": [3.0, 1e-7, None]})
    columns = [
        JsonColumn("IT.F", "F", "Value", "float", length=8),
        JsonColumn("IT.S", "S", "", "string", key_sequence=1),
    ]
    members = {"originator": None, "itemGroupOID": "IG.X"}
    text = b"".join(
        serialize_json(formats.OutputDataset("X", frame), columns, datetime(2026, 1, 1), members, lines=lines)
    )
    actual, *rows = map(json.loads, text.splitlines() if lines else [text])
    assert (rows or actual["rows"]) == [[3, '\0\n"\\é'], [1e-7, ""], [None, None]] and b"[0.0000001, " in text
    assert actual["columns"][0] == {"itemOID": "IT.F", "name": "F", "label": "Value", "dataType": "float", "length": 8}
    assert actual["records"] == 3 and "originator" not in actual

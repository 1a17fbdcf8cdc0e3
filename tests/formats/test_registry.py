"""Every registered format stores every column type and reads it back."""

from datetime import date, datetime, time
from pathlib import Path

import polars as pl
import pytest

from yamaa import formats
from yamaa.formats.dataset_json.types import get_readable_types
from yamaa.formats.reader import Reader
from yamaa.formats.registry import INPUT_FORMATS, OUTPUT_FORMATS, get_input_format
from yamaa.kernels.dtypes import DTYPES
from yamaa.types import COLUMN_TYPES, Type

SAMPLE_VALUES = {
    Type.STR: ["a,b", None, "007"],
    Type.INT: [-3, None, 2**40],
    Type.FLOAT: [0.1, None, 1e20],
    Type.DATE: [date(1959, 12, 31), None, date(2024, 2, 29)],
    Type.DATETIME: [datetime(1959, 12, 31, 23, 59, 59), None, datetime(2024, 2, 29)],
    Type.TIME: [time(0), None, time(23, 59, 59)],
}


@pytest.mark.parametrize("column_type", COLUMN_TYPES, ids=str)
@pytest.mark.parametrize("extension", OUTPUT_FORMATS)
def test_each_column_type_round_trips(tmp_path, extension, column_type):
    values = pl.Series(SAMPLE_VALUES[column_type], dtype=DTYPES[column_type])
    expected, path = pl.DataFrame({"ID": ["a", "b", "c"], "V": values}), tmp_path / f"x{extension}"
    formats.write_table(formats.OutputDataset("X", expected), path)
    actual = formats.read_table(formats.ScanOptions(path, "X", types={"V": column_type}))
    assert (actual.schema, actual.rows()) == (expected.schema, expected.rows())


@pytest.mark.parametrize("extension", INPUT_FORMATS)
def test_an_extension_selects_its_reader_in_any_letter_case(extension):
    input_format = get_input_format(Path(f"data.v2{extension.upper()}"))
    assert input_format is INPUT_FORMATS[extension]
    assert issubclass(input_format.load_reader(), Reader)


@pytest.mark.parametrize(
    ("data_type", "expected"),
    [
        ("string", Type.ANY),
        ("URI", Type.ANY),
        ("integer", Type.NUMBER),
        ("double", Type.NUMBER),
        ("decimal", Type.NUMBER | Type.STR),
        ("date", Type.DATE | Type.STR),
        ("datetime", Type.DATETIME | Type.STR),
        ("boolean", Type.NULL),
    ],
)
def test_a_dataset_json_data_type_limits_the_declared_type(data_type, expected):
    assert get_readable_types(data_type) == expected

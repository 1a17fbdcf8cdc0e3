from datetime import date, datetime
from typing import get_args

import pytest

from yamaa.compiler.model.ops.base import ColumnType
from yamaa.compiler.model.project import Parameter
from yamaa.compiler.syntax.node import get_layout
from yamaa.types import COLUMN_TYPES, Type, make_type_mapping


def test_every_column_type_has_a_descriptor_and_a_name_in_the_model():
    names = [descriptor.name for descriptor in COLUMN_TYPES.values()]
    assert list(COLUMN_TYPES) == list(Type.ANY) == [Type.from_name(name) for name in names]
    assert set(get_args(ColumnType)) == set(names)
    assert set(get_args(get_layout(Parameter).annotations["type"])) == {*names, "bool"}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("1", Type.STR),
        (1, Type.INT),
        (True, Type.BOOL),
        (1.0, Type.FLOAT),
        (date(2024, 1, 1), Type.DATE),
        (datetime(2024, 1, 1), Type.DATETIME),
        (None, Type.NULL),
    ],
)
def test_a_value_has_the_type_of_its_exact_class(value, expected):
    assert Type.from_value(value) is expected


@pytest.mark.parametrize(
    ("dtype", "text", "expected"),
    [
        (Type.DATE, "2024-02-29", date(2024, 2, 29)),
        (Type.DATE, "2023-02-29", None),
        (Type.DATE, "20240229", None),
        (Type.DATE, "2024-02-29T08:30", None),
        (Type.DATETIME, "2024-02-29T08:30", datetime(2024, 2, 29, 8, 30)),
        (Type.DATETIME, "2024-02-29T24:00", None),
        (Type.DATETIME, "2024-02-29T08:30:00Z", None),
        (Type.DATETIME, "2024-02-29", None),
    ],
)
def test_only_complete_and_valid_iso_text_is_parsed(dtype, text, expected):
    assert dtype.temporal.parse_text(text) == expected


@pytest.mark.parametrize("dtype", [Type.STR, Type.NULL, Type.BOOL, Type.TIME, Type.TEMPORAL])
def test_no_other_type_is_taken_for_a_temporal_one(dtype):
    with pytest.raises(TypeError, match=f"but found {dtype}$"):
        _ = dtype.temporal


def test_a_type_mapping_must_cover_its_types():
    with pytest.raises(TypeError, match=r"no entry for float, date, datetime, time$"):
        make_type_mapping({Type.STR: "text", Type.INT: "integer"})
    assert make_type_mapping({Type.INT: 1, Type.FLOAT: 2}, covers=Type.NUMBER) == {Type.INT: 1, Type.FLOAT: 2}

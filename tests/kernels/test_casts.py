import math
import random
import re
import struct
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest

from yamaa.kernels.casts import cast_floats_to_ints, parse_text, to_text
from yamaa.kernels.distinct import apply_to_distinct
from yamaa.kernels.dtypes import DTYPES
from yamaa.types import Type

FAILS = "fails"


def to_outcome_list(result):
    values, failed = result
    assert not failed.has_nulls() and values.filter(failed).is_null().all()
    return [FAILS if has_failed else value for value, has_failed in zip(values, failed, strict=True)]


@pytest.mark.parametrize(
    ("dtype", "cases"),
    [
        (Type.INT, {"+7": 7, "007": 7, "-0": 0, "12.0": 12, "1e2": 100, "1e-999": 0, "5.": 5, "-.inf": None}),
        (Type.INT, {"9223372036854775807": 2**63 - 1, "-9223372036854775809.0": -(2**63)}),
        (
            Type.INT,
            dict.fromkeys(["2.5", "9223372036854775808", "-9223372036854775809", "9" * 400, "1e999", " 1", ""], FAILS),
        ),
        (Type.FLOAT, {"1.50": 1.5, "-1E+2": -100, ".5": 0.5, "-.5": -0.5, "3.e2": 300, ".NaN": None, "+.INF": None}),
        (
            Type.FLOAT,
            dict.fromkeys([".", "-.", "-1e309", "1,200", "inf", "NaN", "+.nan", "1\n", "\u0661", ".e1"], FAILS),
        ),
        (Type.DATE, {"0001-01-01": date.min, "9999-12-31": date.max, "2024-02-29": date(2024, 2, 29)}),
        (Type.DATE, dict.fromkeys(["2023-02-29", "2025-1-2", "25-01-02", "0000-01-01", " 2025-01-02"], FAILS)),
        (Type.DATETIME, {"0001-01-01T00:00": datetime.min, "2025-01-02T23:59:59": datetime(2025, 1, 2, 23, 59, 59)}),
        (Type.DATETIME, {f"2025-01-02{t}": FAILS for t in ["", "T24:00", "T08:00:60", " 08:00", "T08:00:00.0", "T08"]}),
        (Type.TIME, {"00:00": time.min, "08:30": time(8, 30), "23:59:59": time(23, 59, 59)}),
        (Type.TIME, dict.fromkeys(["8:30", "08", "24:00", "08:60", "23:59:60", "08:30Z", "08:30:00.0", ""], FAILS)),
        (Type.STR, {"": "", " a ": " a "}),
    ],
)
@pytest.mark.parametrize("repeat_count", [1, 1500])
def test_text_parses_by_the_grammar_of_the_language(dtype, cases, repeat_count):
    text = pl.Series([*cases, None] * repeat_count)
    before = text.to_list()
    result = parse_text(text, dtype)
    assert to_outcome_list(result) == [*cases.values(), None] * repeat_count
    assert result[0].dtype == DTYPES[dtype] and text.to_list() == before


@pytest.mark.parametrize("dtype", Type.ANY)
@pytest.mark.parametrize("length", [0, 1, 3000])
def test_nothing_but_missing_values_keeps_its_type(dtype, length):
    values, failed = parse_text(pl.Series([None] * length, dtype=pl.String), dtype)
    assert (values.dtype, values.null_count(), failed.any()) == (DTYPES[dtype], length, False)
    assert to_text(values).to_list() == [None] * length


def test_random_text_is_a_number_exactly_when_the_grammar_says_so():
    rng = random.Random(1)
    texts = ["".join(rng.choices("0012+-.eE _", k=rng.randint(1, 5))) for _ in range(5000)]
    number = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
    floats = [float(text) if number.fullmatch(text) and math.isfinite(float(text)) else FAILS for text in texts]
    assert to_outcome_list(parse_text(pl.Series(texts), Type.FLOAT)) == floats
    ints = [x if x is not FAILS and x.is_integer() and abs(x) < 2**63 else FAILS for x in floats]
    assert to_outcome_list(parse_text(pl.Series(texts), Type.INT)) == ints


def test_only_whole_floats_within_64_bits_become_ints():
    floats = pl.Series([3.0, -0.0, 2.7, -(2.0**63), 2.0**63, None])
    assert to_outcome_list(cast_floats_to_ints(floats)) == [3, 0, FAILS, -(2**63), FAILS, None]


def test_float_text_has_the_shortest_digits_and_no_exponent():
    rng = random.Random(2)
    anywhere = [x for x in struct.unpack("3000d", rng.randbytes(24000)) if math.isfinite(x)]
    near = [rng.choice([1, -1, rng.random()]) * 10.0**power for power in range(-9, 25) for _ in range(20)]
    floats = [7.0, 0.0, 1e23, 5e-324, 2**50 + 0.25, *anywhere, *near]
    assert to_text(pl.Series(floats)).to_list() == [format(Decimal(repr(x)), "f").removesuffix(".0") for x in floats]


@pytest.mark.parametrize(
    "values",
    [
        [date.min, None, date.max],
        [date(1969, 12, 30) + timedelta(day % 5) for day in range(40)] + [None],
        [datetime.min, datetime(1969, 12, 31, 23, 59, 59), None],
    ],
)
def test_dates_are_written_in_iso_form(values):
    assert to_text(pl.Series(values)).to_list() == [value and value.isoformat() for value in values]


def test_a_function_is_applied_once_to_each_distinct_string():
    input_lengths = []

    def count_characters(text):
        input_lengths.append(len(text))
        return text.str.len_chars()

    assert apply_to_distinct(pl.Series(["a", None, "bcd"] * 2000), count_characters).to_list() == [1, None, 3] * 2000
    assert input_lengths == [2]

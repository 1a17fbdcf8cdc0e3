"""The arithmetic shortcuts must agree with measuring the text of every number."""

import random

import polars as pl
import pytest

from yamaa.kernels.casts import to_text
from yamaa.kernels.numbers import format_decimals
from yamaa.kernels.widths import exceeds_decimals, exceeds_format, exceeds_length

GENERATOR = random.Random(1)
OFFSETS = (-1, -0.5, -0.04, 0, 0.25)
FLOATS = [sign * (10.0**power + offset) for sign in (1, -1) for power in range(-3, 19) for offset in OFFSETS]
FLOATS += [round(GENERATOR.uniform(-1, 1) * 10 ** GENERATOR.randint(0, 9), GENERATOR.randint(0, 9)) for _ in range(500)]
INTEGERS = [sign * (10**power + offset) for sign in (1, -1) for power in range(19) for offset in (-1, 0)]


@pytest.mark.parametrize("values", [[*FLOATS, 1e308, 5e-324], INTEGERS], ids=["float", "int"])
@pytest.mark.parametrize("limit", [0, 1, 2, 3, 8, 15, 16, 20])
def test_each_width_agrees_with_the_text(values, limit):
    numbers = pl.Series([*values, None])
    texts = to_text(numbers)[:-1]
    assert exceeds_length(numbers, limit).to_list() == [*(len(each.replace(".", "")) > limit for each in texts), None]
    assert exceeds_decimals(numbers, limit).to_list() == [
        *(len(each.partition(".")[2]) > limit for each in texts),
        None,
    ]
    for decimals in (0, 1):
        expected = [len(each) > limit for each in format_decimals(numbers, decimals)[:-1]]
        assert exceeds_format(numbers, limit, decimals).to_list() == [*expected, None]


@pytest.mark.parametrize(
    ("limit", "expected"),
    [(1, [False, True, True, True, None]), (2, [False, False, False, True, None]), (4, [*[False] * 4, None])],
)
def test_repeated_numbers_keep_their_own_widths(limit, expected):
    assert exceeds_length(pl.Series([0.0, -0.0, 1.5, 12.25, None] * 1000), limit).to_list() == expected * 1000

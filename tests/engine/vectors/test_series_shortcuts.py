"""The helpers that avoid a query must agree with the query."""

import operator
from datetime import date, datetime

import polars as pl
import pytest

from yamaa.engine.vectors.dictionary import dictionary_encode
from yamaa.engine.vectors.vector import ConstantVector, Vector, compute_elementwise
from yamaa.kernels.config import ExecutionConfig, use_config
from yamaa.kernels.series import fill_null, find_nulls, find_true_indices

PAIRS = [(False, True), (0, -3), (0.0, 2.5), ("", "a"), (date.min, date.max), (datetime.min, datetime(2020, 1, 1))]


@pytest.mark.parametrize("pair", PAIRS)
def test_nulls_are_found_and_filled(pair):
    whole = pl.Series([pair[0], None, pair[1], None])
    for values in (whole, whole[:0], whole[:1], whole[1:2], pl.concat([whole, whole], rechunk=False)):
        assert find_nulls(values).to_list() == values.is_null().to_list()
        for value in pair:
            assert fill_null(values, value).equals(values.fill_null(value), check_dtypes=True)


def test_a_null_is_not_a_true_index():
    assert find_true_indices(pl.Series([None, True, False, True])).to_list() == [1, 3]


@pytest.mark.parametrize("pair", PAIRS)
def test_operators_on_series_agree_with_expressions(pair):
    values = pl.Series([*pair, None])
    functions = [operator.eq, operator.ne, operator.lt, operator.ge]
    functions += [operator.and_, operator.or_] * (values.dtype == pl.Boolean)
    for height in (0, 1, 3):
        column = Vector(values[:height])
        for other in (
            Vector(values.reverse()[:height]),
            *(ConstantVector(values[i : i + 1], height) for i in range(3)),
        ):
            for function, operands in ((f, each) for f in functions for each in ((column, other), (other, column))):
                expected = pl.select(function(*(pl.lit(each.series) for each in operands))).to_series()
                assert compute_elementwise(function, *operands).series.to_list() == expected.to_list()


def test_repeated_floats_get_codes_in_their_order():
    with use_config(ExecutionConfig(encoding_sample_rows=16)):
        codes, dictionary = dictionary_encode(pl.Series([2.5, None, -1.0] * 30 + [0.5]))
    assert (codes.to_list(), codes.dtype) == ([3, 0, 1] * 30 + [2], pl.UInt32)
    assert dictionary.to_list() == [None, -1.0, 0.5, 2.5]

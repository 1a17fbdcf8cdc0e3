"""Order-preserving dictionary encoding, which makes grouping, sorting and joining integer operations."""

from typing import NamedTuple, cast

import polars as pl

from yamaa.kernels.categorical import count_categories, find_run_starts
from yamaa.kernels.config import get_config
from yamaa.kernels.distinct import factorize_strings, is_low_cardinality, range_encode
from yamaa.kernels.series import fill_null, make_constant_series, make_row_index


class DictionaryEncoding(NamedTuple):
    """Integer codes that preserve the equality and order of the values. Code 0 is the missing value."""

    codes: pl.Series
    dictionary: pl.Series
    """The value of each code. It may contain values that no row has."""


def dictionary_encode(values: pl.Series) -> DictionaryEncoding:
    height, null_entry = len(values), make_constant_series(None, values.dtype, 1)
    if values.null_count() == height:
        return DictionaryEncoding(make_constant_series(0, pl.UInt32, height), null_entry)
    if value_range := range_encode(values, height + get_config().encoding_sample_rows, first_index=1):
        return DictionaryEncoding(fill_null(value_range[1], 0), pl.concat([null_entry, value_range[0]]))
    if (run_starts := find_run_starts(values)) is not None:
        codes, dictionary = dictionary_encode(values.filter(run_starts))
        return DictionaryEncoding(codes.gather(run_starts.cum_sum() - 1), dictionary)
    if is_low_cardinality(values):
        categories, index = factorize_strings(values)
        codes, dictionary = dictionary_encode(categories)
        return DictionaryEncoding(fill_null(codes[index], 0), dictionary)
    values, is_long = values.rechunk(), height > 4 * get_config().encoding_sample_rows
    is_number = values.dtype.is_numeric() or values.dtype.is_temporal()
    if is_long and is_number and cast(int, values.approx_n_unique()) * 8 <= height:  # A search is faster than a sort.
        distinct = values.unique().drop_nulls().sort()
        codes = distinct.search_sorted(values) + 1
        return DictionaryEncoding(codes.set(values.is_null(), 0), pl.concat([null_entry, distinct], rechunk=True))
    codes = fill_null(values.rank("dense").cast(pl.UInt32), 0)
    row_of_code = make_constant_series(None, pl.UInt32, count_categories(codes)).scatter(codes, make_row_index(height))
    return DictionaryEncoding(codes, values[row_of_code])

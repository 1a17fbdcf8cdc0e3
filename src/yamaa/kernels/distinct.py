"""Dictionary encodings that let a costly function run once for each distinct value."""

from collections.abc import Callable
from typing import cast

import polars as pl

from yamaa.kernels.categorical import CategoricalEncoder, count_categories, list_categories
from yamaa.kernels.config import get_config
from yamaa.kernels.series import remove_name, wrap_integers


def is_low_cardinality(values: pl.Series) -> bool:
    """Return whether `values` are strings with enough duplicates for dictionary encoding to be faster."""
    if values.dtype != pl.String or len(values) < get_config().min_factorize_rows:
        return False
    return cast(int, values.approx_n_unique()) * 3 <= len(values)


def predict_low_cardinality(sample: pl.Series, row_count: int) -> bool:
    """Estimate `is_low_cardinality` for `row_count` strings from the first of them."""
    if row_count < get_config().min_factorize_rows:
        return False
    distinct_count = cast(int, remove_name(sample).approx_n_unique())
    # If a fifth of a random sample repeats a value, the whole has at most about twice as many values as the sample.
    return distinct_count * 3 <= row_count and distinct_count * 5 <= len(sample) * 4


def factorize_strings(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the distinct values of `text` (String or Categorical), and each row's index into them."""
    encoded = CategoricalEncoder().encode(text) if text.dtype == pl.String else text
    index = remove_name(encoded).to_physical()
    return list_categories(encoded.dtype, 0, count_categories(index)).cast(pl.String), index


def range_encode(values: pl.Series, max_range: int, first_index: int = 0) -> tuple[pl.Series, pl.Series] | None:
    """Return the range of integer or date `values` and each row's index into it; None if it exceeds `max_range`."""
    if not (values.dtype.is_integer() or values.dtype == pl.Date) or not values.count():
        return None
    numbers = values.to_physical()
    minimum, maximum = cast(int, numbers.min()), cast(int, numbers.max())
    if maximum - minimum >= max_range or maximum >= 2**62:
        return None
    index = wrap_integers(numbers, pl.UInt32).rechunk()
    if offset := (minimum - first_index) % 2**32:  # The difference is exact modulo 2^32.
        index -= offset
    return pl.int_range(minimum, maximum + 1, eager=True).cast(values.dtype), index


def apply_to_distinct(values: pl.Series, function: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Return `function(values)`. `function` must be elementwise and map null to null."""
    encoding = factorize_strings(values) if is_low_cardinality(values) else range_encode(values, len(values) // 2)
    return function(encoding[0])[encoding[1]].alias(values.name) if encoding else function(values)


def map_in_python(values: pl.Series, function: Callable[..., object], dtype: pl.DataType) -> pl.Series:
    """Call `function` once on each distinct non-null value. This is slow: use it for rare exact fallbacks."""
    distinct = values.drop_nulls().unique()
    results = pl.Series([function(value) for value in distinct.to_list()], dtype=dtype)
    return values.replace_strict(distinct, results, default=None, return_dtype=dtype)

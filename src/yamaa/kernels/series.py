"""Series helpers that avoid the fixed cost of a Polars query or an unnecessary copy."""

from collections.abc import Callable

import polars as pl

from yamaa.kernels.config import get_config

_PRIMITIVE_DTYPES = (pl.Boolean, pl.UInt32, pl.Int64, pl.Float64)


def make_row_index(height: int) -> pl.Series:
    return pl.int_range(height, dtype=pl.UInt32, eager=True)


def find_true_indices(mask: pl.Series) -> pl.Series:
    """`mask.arg_true()`, in an eighth of the time."""
    return make_row_index(len(mask)).filter(mask)


def find_nulls(values: pl.Series) -> pl.Series:
    """`values.is_null()`. For a short series, a comparison with itself takes a tenth of the time of that query."""
    if not values.has_nulls():
        return make_constant_series(False, pl.Boolean, len(values))
    return ~fill_null(values == values, False) if _is_cheap_to_compare(values) else values.is_null()


def _is_cheap_to_compare(values: pl.Series) -> bool:
    return len(values) <= 2 * get_config().slice_rows and isinstance(values.dtype, _PRIMITIVE_DTYPES)


def gather_values(values: pl.Series, index: pl.Series) -> pl.Series:
    """Return `values` at `index` in one chunk. Gathering from several chunks is 5 times slower than from one."""
    if values.dtype == pl.Boolean and 64 * len(values) < len(index) and not values.has_nulls():
        # Comparing the index is 20 times faster than gathering bits.
        if len(true_indices := find_true_indices(values)) == 1:
            return (index == int(true_indices[0])).rechunk()
        if len(false_indices := find_true_indices(~values)) == 1:
            return (index != int(false_indices[0])).rechunk()
    values = values.rechunk() if 8 * len(index) > len(values) else values
    return values[index.cast(pl.UInt32).rechunk()]  # With UInt32, this has a tenth of the overhead of `Series.gather`.


def remove_name(values: pl.Series) -> pl.Series:
    """Many methods of a series select it by name, and would read a name such as `^a$` as a regular expression."""
    return values.alias("")


def wrap_integers(integers: pl.Series, dtype: type[pl.DataType]) -> pl.Series:
    """Cast to the integer `dtype` without a range check, which takes several times as long as the cast."""
    return integers if integers.dtype == dtype else integers.cast(dtype, wrap_numerical=True)


def fill_null(values: pl.Series, value: object) -> pl.Series:
    if not values.has_nulls():
        return values
    # `zip_with` takes its argument where the mask is null, and needs no query.
    if value is False and values.dtype == pl.Boolean:
        return values.zip_with(values, pl.Series([False]))
    if _is_cheap_to_compare(values):
        return values.zip_with(values == values, pl.Series([value], dtype=values.dtype))
    return values.fill_null(value)


def make_constant_series(value: object, dtype: type[pl.DataType] | pl.DataType, height: int) -> pl.Series:
    """`pl.repeat`, without the cost of a query."""
    return pl.Series([value], dtype=dtype).new_from_index(0, height)


def evaluate_on_series(values: pl.Series, *expressions: pl.Expr) -> list[pl.Series]:
    """Evaluate `expressions` of `pl.first()` on `values`."""
    return values.to_frame().select_seq(each.alias(f"r{i}") for i, each in enumerate(expressions)).get_columns()


def set_null_where(values: pl.Series, mask: pl.Series) -> pl.Series:
    """Return `values` with null where `mask` is true."""
    return values.set(fill_null(mask, False), None) if mask.any() else values


def find_new_nulls(result: pl.Series, source: pl.Series) -> pl.Series:
    """Return the mask of the rows that are null in `result` only. It must be null wherever `source` is."""
    if result.null_count() == source.null_count():
        return make_constant_series(False, pl.Boolean, len(result))
    return find_nulls(result) & ~find_nulls(source)


def set_empty_to_null(text: pl.Series) -> pl.Series:
    """Return `text`, which is String or Categorical, with null for each empty string."""
    if text.dtype == pl.String:
        return set_null_where(text, text == "")
    (is_empty,) = evaluate_on_series(text, pl.first() == "")
    return (
        text.zip_with(~is_empty.fill_null(True), make_constant_series(None, text.dtype, len(text)))
        if is_empty.any()
        else text
    )


def clear_zero_signs(floats: pl.Series) -> pl.Series:
    """Return `floats` with 0 for -0. Adding 0 would not do it, because Polars skips that addition."""
    is_zero = floats == 0
    return floats.set(fill_null(is_zero, False), 0.0) if is_zero.any() else floats


def replace_where(
    values: pl.Series, mask: pl.Series, source: pl.Series, function: Callable[[pl.Series], pl.Series]
) -> pl.Series:
    """Return `values` with `function(source)` where `mask` is true. `function` receives only those rows."""
    if not mask.any():
        return values
    row_indices = find_true_indices(mask)
    return values.clone().scatter(row_indices, function(source[row_indices]))

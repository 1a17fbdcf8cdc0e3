"""Row-by-row selection among vectors, whose result has a union type if their types differ."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from yamaa.engine.vectors.vector import (
    ConstantVector,
    Vector,
    compute_elementwise,
    get_polars_dtype,
    make_full_precision,
    merge_dictionaries,
)
from yamaa.kernels.dtypes import DTYPES
from yamaa.kernels.series import fill_null, make_constant_series
from yamaa.types import Type

_MAX_CHAIN_BRANCHES = 32
"""Polars copies a when/then chain for each branch that is added, so the cost of one chain is quadratic."""


class CaseBranch(NamedTuple):
    mask: pl.Series | None
    """None selects all remaining rows."""
    values: Vector


def split_union(values: Vector) -> dict[Type, Vector]:
    """Return one vector for each member type of `values`."""
    if not isinstance(values.dtype, pl.Struct):
        return {dtype: values for dtype, physical in DTYPES.items() if dtype and physical == values.dtype}
    types = [Type.from_name(field.name) for field in values.dtype.fields]
    split = zip(types, values.map_distinct(lambda series: series.struct.unnest().get_columns()), strict=True)
    return {
        dtype: member.with_precision(values.precision) if dtype in Type.TEMPORAL else member for dtype, member in split
    }


def cast_to_union(values: Vector, dtype: Type) -> Vector:
    """Convert `values` to the representation of `dtype`, which must include their type."""
    if values.dtype == get_polars_dtype(dtype):
        return values
    members = split_union(values)
    if not members:
        return Vector.repeat(None, dtype, values.height)

    def pack_struct(original: pl.Expr, *columns: pl.Expr) -> pl.Expr:
        present = dict(zip(members, columns, strict=True))
        fields = [present.get(member, pl.lit(None, DTYPES[member])).alias(str(member)) for member in dtype]
        return pl.when(original.is_not_null()).then(pl.struct(fields))

    return compute_elementwise(pack_struct, values, *members.values()).with_precision(values.precision)


def case_when(branches: Sequence[CaseBranch], dtype: Type) -> Vector:
    """Return on each row the value of the first branch whose mask is true, or missing if there is none."""
    branches = [CaseBranch(mask, cast_to_union(values, dtype)) for mask, values in branches]
    masks, values = (
        [branch.mask for branch in branches if branch.mask is not None],
        [branch.values for branch in branches],
    )
    if not masks:
        return values[0]
    if any(branch.precision for branch in values):
        counts = [CaseBranch(mask, dates.precision or make_full_precision(dates.height)) for mask, dates in branches]
        return _select_first_match(masks, values).with_precision(case_when(counts, Type.INT))
    return _select_first_match(masks, values)


def set_null_unless(values: Vector, mask: pl.Series) -> Vector:
    return _select_first_match([mask], [values]).with_precision(values.precision)


def _select_first_match(masks: list[pl.Series], values: list[Vector]) -> Vector:
    if sum(value.dictionary_size for value in values) * 2 >= len(masks[0]):
        return _evaluate_when_chains(masks, values)
    # Selecting dictionary codes is faster, and later operations can then run on the dictionary alone.
    dictionary, codes = merge_dictionaries(values)
    *branch_codes, index = [
        *(each.scalar if isinstance(each, ConstantVector) else each.series for each in codes),
        *[make_constant_series(None, pl.UInt32, 1)] * (len(codes) == len(masks)),
    ]
    for mask, selected in zip(reversed(masks), reversed(branch_codes), strict=True):
        index = selected.zip_with(fill_null(mask, False), index)
    return dictionary.take(index)


def _evaluate_when_chains(masks: list[pl.Series], values: list[Vector]) -> Vector:
    """Evaluate the branches in short chains, last to first. The result of each is the default of the one before."""
    default = values[len(masks) :]
    for start in reversed(range(0, len(masks), _MAX_CHAIN_BRANCHES)):
        chain_masks = masks[start : start + _MAX_CHAIN_BRANCHES]
        chain_values = values[start : start + len(chain_masks)]
        default = [
            compute_elementwise(partial(_build_when_chain, len(chain_masks)), *chain_masks, *chain_values, *default)
        ]
    return default[0]


def _build_when_chain(mask_count: int, *columns: pl.Expr) -> pl.Expr:
    """`columns` holds the masks, then the value for each, then optionally a default."""
    result: Any = pl
    for mask, value in zip(columns[:mask_count], columns[mask_count:], strict=False):
        result = result.when(mask).then(value)
    chain: pl.Expr = result.otherwise(columns[-1]) if len(columns) > 2 * mask_count else result
    return chain

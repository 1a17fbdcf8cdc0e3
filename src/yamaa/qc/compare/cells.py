"""Compare the cells of one column: across types, and within a tolerance."""

from collections.abc import Collection
from dataclasses import dataclass
from operator import and_, or_
from typing import NamedTuple

import polars as pl

from yamaa.formats.lenient_parsing import normalize_text
from yamaa.formats.sas.types import SAS_TYPES
from yamaa.kernels.casts import parse_text, to_text
from yamaa.kernels.distinct import apply_to_distinct
from yamaa.kernels.dtypes import DTYPES, get_language_type
from yamaa.kernels.series import find_new_nulls, set_empty_to_null, set_null_where
from yamaa.qc.compare.datasets import ComparedDataset
from yamaa.qc.compare.rows import RowPairs, pair_by_position
from yamaa.qc.compare.special_values import parse_special_values
from yamaa.types import Type

NOISE_TOLERANCE = 1e-12
"""A double holds almost 16 digits, and a chain of arithmetic may change the last few."""
_MIN_NOISY_MAGNITUDE = 1e-6
_SMALL_ROW_COUNT = 2000
"""Up to this size, most of the cost of an operation is per call."""
_UTC_NAMES = ("UTC", "Etc/UTC", "GMT", "Etc/GMT", "+00:00")
_PLAIN_NUMBER = r"\A(?:-?(?:0|[1-9][0-9]*)?(?:\.[0-9]+)?(?:[0-9]?[eE][+-][0-9]+)?|NA|\.)\z"


@dataclass(frozen=True)
class ComparisonOptions:
    """The differences that one column tolerates."""

    absolute: float = 0
    relative: float = 0
    exact: bool = False
    text: bool = False
    missing: Collection[str] = ()


class ColumnResult(NamedTuple):
    differing: RowPairs
    tolerated_count: int
    reformatted_count: int


class ColumnPair:
    """One column on both sides."""

    def __init__(self, name: str, a: ComparedDataset, b: ComparedDataset, options: ComparisonOptions) -> None:
        self.a, self.b, self.options = a.frame[name], b.frame[name], options
        self.types = get_language_type(self.a.dtype), get_language_type(self.b.dtype)
        self._untyped, self._sas = (name in a.untyped, name in b.untyped), (a.is_sas, b.is_sas)
        self._time_zones = a.time_zones.get(name), b.time_zones.get(name)
        self.special_values: tuple[pl.Series, pl.Series] | None = None
        if name in a.special_values or name in b.special_values:
            (self.a, special_a), (self.b, special_b) = _split_special_values(a, name), _split_special_values(b, name)
            self.special_values = special_a, special_b

    @property
    def type_names(self) -> tuple[str, str]:
        a, b = (
            f"{dtype} in {zone}" if zone else str(dtype)
            for dtype, zone in zip(self.types, self._time_zones, strict=True)
        )
        return a, b

    @property
    def types_differ(self) -> bool:
        """`int` and `float` are one type, since SAS and most exports store both as doubles."""
        # A datetime without a zone is no instant. R stores one as UTC, so only that zone can be compared with it.
        if None in self._time_zones and {*self._time_zones} - {None, *_UTC_NAMES}:
            return True
        a, b = self.types
        has_sas_number = any(
            is_sas and dtype in Type.NUMBER for is_sas, dtype in zip(self._sas, self.types, strict=True)
        )
        return not (
            a is b or a | b is Type.NUMBER or any(self._untyped) or (has_sas_number and (a | b) & Type.CHRONOLOGICAL)
        )

    def get_key_columns(self) -> tuple[list[pl.Series], list[pl.Series]]:
        """Return, for each side, columns that are identical in two rows if and only if this key is equal."""
        a, b = self._normalize_keys()
        return ([*a, self.special_values[0]], [*b, self.special_values[1]]) if self.special_values else (a, b)

    def _normalize_keys(self) -> tuple[list[pl.Series], list[pl.Series]]:
        a, b = replace_empty_with_null(self.a), replace_empty_with_null(self.b)
        if a.dtype == b.dtype != pl.Float64 and (a.dtype != pl.String or self._has_canonical_text_keys()):
            return [a], [b]
        if self.options.missing and b.dtype == pl.String:
            keys_of_a = to_text(a).unique().implode()
            b = set_null_where(b, b.is_in(list(self.options.missing)) & ~b.is_in(keys_of_a))
        (x, x_failed), (y, y_failed) = self._cast_to_common_type(a, b)
        if a.dtype == b.dtype and x.dtype != a.dtype and (x.n_unique(), y.n_unique()) != (a.n_unique(), b.n_unique()):
            return [a], [b]  # as numbers, the keys 1.1 and 1.10 would be one
        if x.dtype == pl.Float64 and not self.options.exact:
            x, y = _round_float_noise(x), _round_float_noise(y)
        if not (x_failed.any() or y_failed.any()):
            return [x], [y]
        return [x, set_null_where(to_text(a), ~x_failed)], [y, set_null_where(to_text(b), ~y_failed)]

    def _has_canonical_text_keys(self) -> bool:
        """Return whether text keys can be paired unchanged: no side has its own notation of a number or a null."""
        if not (self.options.missing or (all(self._untyped) and self.a.head(100).str.contains(_PLAIN_NUMBER).all())):
            return True
        return self.a.unique().sort().equals(self.b.unique().sort())

    def compare_cells(self, pairs: RowPairs) -> ColumnResult:
        if not self.special_values:
            return self._compare_ordinary_cells(pairs)
        special_a, special_b = pairs.gather_cells(*self.special_values)
        is_ordinary = special_a.is_null() & special_b.is_null()
        result = self._compare_ordinary_cells(pairs.filter(is_ordinary))
        is_differing = special_a.ne_missing(special_b) | pairs.a.is_in(result.differing.a.implode())
        return result._replace(differing=pairs.filter(is_differing))

    def _compare_ordinary_cells(self, pairs: RowPairs) -> ColumnResult:
        """Cast columns of two dtypes in their stored order, which is faster. Cast others only where they differ."""
        a, b, indices = self.a, self.b, pairs
        if has_same_dtype := a.dtype == b.dtype:
            a, b = pairs.gather_cells(a, b)
            is_changed = a.ne_missing(b)
            pairs, a, b = pairs.filter(is_changed), a.filter(is_changed), b.filter(is_changed)
            indices = pair_by_position(len(pairs))
        if not pairs:
            return ColumnResult(pairs, 0, 0)
        a, b = replace_empty_with_null(a), replace_empty_with_null(b)
        (x, x_failed), (y, y_failed) = self._cast_to_common_type(a, b)
        x, y = indices.gather_cells(x, y)
        unequal = x.ne_missing(y)
        if x_failed.any() or y_failed.any():
            unequal |= or_(*indices.gather_cells(x_failed, y_failed))
        if self.options.missing and b.dtype == pl.String:
            unequal &= ~and_(*indices.gather_cells(a.is_null(), b.is_in(list(self.options.missing)).fill_null(False)))
        is_reformatted = ~unequal if has_same_dtype else unequal.clear()
        if is_reformatted.any():
            is_reformatted &= a.is_not_null() | b.is_not_null()
        pairs, x, y = pairs.filter(unequal), x.filter(unequal), y.filter(unequal)
        has_tolerance = (
            self.options.absolute or self.options.relative or (x.dtype.is_float() and not self.options.exact)
        )
        is_tolerable = pairs and x.dtype.is_numeric() and has_tolerance
        differing = pairs.filter(~_is_within_tolerance(x, y, self.options)) if is_tolerable else pairs
        return ColumnResult(differing, len(pairs) - len(differing), int(is_reformatted.sum()))

    def _cast_to_common_type(
        self, a: pl.Series, b: pl.Series
    ) -> tuple[tuple[pl.Series, pl.Series], tuple[pl.Series, pl.Series]]:
        """Cast both sides to the narrowest type that holds them. Each comes with the mask of its failed casts."""
        *narrower, widest = self._list_common_types()
        for dtype in narrower:
            x, y = _cast_values(a, dtype), _cast_values(b, dtype)
            if not (x[1].any() or y[1].any()):
                return x, y
        return _cast_values(a, widest), _cast_values(b, widest)

    def _list_common_types(self) -> list[Type]:
        (a, b), options = self.types, self.options
        typed = (a | b) & ~Type.STR
        if options.text:
            return [Type.STR]
        if not typed:
            infers_types = all(self._untyped) and not options.exact
            return _infer_numeric_types(self.a, self.b) if infers_types else [Type.STR]
        if (
            typed in Type.NUMBER
            and any(self._sas)
            and (temporal_type := infer_temporal_type(self.a) or infer_temporal_type(self.b))
        ):
            return [temporal_type]
        if typed in Type.NUMBER:
            return [Type.INT, Type.FLOAT] if typed is Type.INT else [Type.FLOAT]
        if typed in Type.TEMPORAL:
            return [Type.DATE, Type.DATETIME] if typed is Type.DATE else [Type.DATETIME]
        return [Type.STR] if self.types_differ else [typed & Type.CHRONOLOGICAL]


def replace_empty_with_null(values: pl.Series) -> pl.Series:
    return set_empty_to_null(values) if values.dtype == pl.String else values


def format_cells(dataset: ComparedDataset, name: str, rows: pl.Series) -> pl.Series:
    """Return the text of the column `name` in `rows`, special values included."""
    text = to_text(replace_empty_with_null(dataset.frame[name][rows]))
    return text.fill_null(dataset.special_values[name][rows]) if name in dataset.special_values else text


def _split_special_values(dataset: ComparedDataset, name: str) -> tuple[pl.Series, pl.Series]:
    """Return the ordinary and the special values of a column that has special values on either side."""
    values = dataset.frame[name]
    if (special := dataset.special_values.get(name)) is None:
        is_text = values.dtype == pl.String
        special = parse_special_values(values) if is_text else pl.Series(dtype=pl.String).clear(len(values))
    return set_null_where(values, special.is_not_null()), special


def infer_temporal_type(values: pl.Series) -> Type:
    """Return the temporal type of the first text in `values`, or `Type.NULL`."""
    first = replace_empty_with_null(values).drop_nulls().head(1)
    if values.dtype != pl.String or first.is_empty():
        return Type.NULL
    first = first.str.replace(r"(:[0-9]{2})\.[0-9]+", "${1}")
    candidates = (Type.TIME, Type.DATETIME) if ":" in first.item() else (Type.DATE,)
    return next((dtype for dtype in candidates if not _parse_text(first, dtype)[0].has_nulls()), Type.NULL)


def _infer_numeric_types(a: pl.Series, b: pl.Series) -> list[Type]:
    """Two text columns are numeric if every value is a plain number: `007` is a code, and ` 7` is padded text."""
    both = pl.concat([a, b])
    scans = [a.head(100), both] if len(both) > _SMALL_ROW_COUNT else [both]
    if not all(column.str.contains(_PLAIN_NUMBER).all() for column in scans):
        return [Type.STR]
    if not any(column.str.contains("[0-9]").any() for column in scans):
        return [Type.STR]  # NA is also a controlled term
    has_fraction = any(column.str.contains(r"\.[0-9]*[1-9]|[eE]").any() for column in scans)
    if has_fraction and both.str.contains(r"\A-?[0-9]{16}").any():
        return [Type.STR]  # a double would merge such integers
    return [Type.FLOAT if has_fraction else Type.INT, Type.STR]


def _cast_values(values: pl.Series, dtype: Type) -> tuple[pl.Series, pl.Series]:
    source = get_language_type(values.dtype)
    if source is Type.STR and dtype is not Type.STR:
        return _parse_text(values, dtype)
    if source is Type.INT and dtype is Type.FLOAT:  # past 2^53 a double skips integers
        result = values.cast(pl.Float64)
        return result, result.cast(pl.Int64, strict=False).ne_missing(values)
    if dtype is Type.STR:
        result = to_text(values)
    elif source in Type.NUMBER and dtype not in Type.NUMBER and (encoding := SAS_TYPES[dtype].numeric_encoding):
        result = encoding.decode(values.cast(pl.Float64))
    else:
        result = values.cast(DTYPES[dtype])
    return result, find_new_nulls(result, values)


def _parse_text(text: pl.Series, dtype: Type) -> tuple[pl.Series, pl.Series]:
    """Parse `text` as a typed input field, or as a datetime in the notations of R and pandas."""

    def normalize_values(rest: pl.Series) -> pl.Series:
        if dtype is Type.DATETIME:
            rest = rest.str.replace(r"([0-9]:[0-9]{2})Z\z", "${1}").str.replace(r"\A([0-9-]{10})\z", "${1}T00:00")
        return normalize_text(rest, dtype, decimal_comma=False)

    if dtype is Type.FLOAT:  # as the CSV reader does, this leaves the usual notations to Polars
        values = text.cast(pl.Float64, strict=False)
        values = set_null_where(values, ~values.is_finite())
    else:
        values = parse_text(text, dtype)[0]
    failed = find_new_nulls(values, text)
    if not failed.any():
        return values, failed
    rows = failed.arg_true()
    rest = apply_to_distinct(text.gather(rows), normalize_values)
    # The parser reads an overflow as missing, which must not pass for a missing cell.
    reparsed = parse_text(rest, dtype)[0]
    return values.scatter(rows, reparsed), failed.scatter(rows, reparsed.is_null() & rest.is_not_null())


def _round_float_noise(values: pl.Series) -> pl.Series:
    is_integer = values == values.floor()
    return values if is_integer.all() else values.zip_with(is_integer, values.round_sig_figs(12))


def _is_within_tolerance(a: pl.Series, b: pl.Series, options: ComparisonOptions) -> pl.Series:
    """Return the mask of the unequal numbers that are tolerated. A missing value never is."""
    x, y = pl.col("a").cast(pl.Float64), pl.col("b").cast(pl.Float64)
    difference, magnitude = (x - y).abs(), pl.max_horizontal(x.abs(), y.abs())
    noise = pl.when((x == x.floor()) & (y == y.floor())).then(0.0).otherwise(NOISE_TOLERANCE * (not options.exact))
    # The error of a subtraction scales with its operands, so a tiny difference is noise unless both values are tiny.
    is_tolerated = (difference < noise * magnitude) | (
        (difference < noise) & ((magnitude > _MIN_NOISY_MAGNITUDE) | (x == 0) | (y == 0))
    )
    if options.absolute or options.relative:  # 1.1 - 1.0 is a little more than 0.1
        is_tolerated |= (
            difference <= pl.max_horizontal(options.absolute, options.relative * magnitude) + noise * magnitude
        )
    query = pl.LazyFrame({"a": a, "b": b}).select(is_tolerated.fill_null(False))
    return query.collect(engine="streaming" if len(a) > _SMALL_ROW_COUNT else "in-memory").to_series()

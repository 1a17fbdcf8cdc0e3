"""Lazily materialized columns: flat, constant, dictionary-encoded or chunked."""

import operator
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cached_property
from math import prod
from typing import Any

import polars as pl

from yamaa.engine.vectors.dictionary import DictionaryEncoding, dictionary_encode
from yamaa.formats.batching import parallel_map
from yamaa.kernels.config import get_config
from yamaa.kernels.distinct import factorize_strings, is_low_cardinality, range_encode
from yamaa.kernels.dtypes import DTYPES
from yamaa.kernels.series import (
    evaluate_on_series,
    fill_null,
    find_nulls,
    gather_values,
    make_constant_series,
    make_row_index,
)
from yamaa.types import Type

_RANGE_DTYPES = (pl.Int64(), pl.Date())
_SERIES_OPERATORS = {getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge", "and_", "or_", "invert")}
"""They give the same result on series as on expressions, without the fixed cost of a query."""
_OPERAND_DTYPES = (pl.Boolean, pl.String, pl.Int64, pl.Float64, pl.Date, pl.Datetime)


class Vector:
    """One value per row, with cached derived data. Vectors compare by identity, so they can be memo keys."""

    precision: Vector | None = None
    """For dates and datetimes, the number of collected components. Missing means all of them."""
    _series: pl.Series | None = None
    _encoding: DictionaryEncoding | None = None

    def __init__(self, series: pl.Series, precision: Vector | None = None) -> None:
        self._series, self.precision = series, precision
        self.height, self.dtype = len(series), series.dtype

    @property
    def is_materialized(self) -> bool:
        """Whether `series` is available without computation."""
        return self._series is not None

    @property
    def is_encoded(self) -> bool:
        """Whether `encoding` is available without computation."""
        return self._encoding is not None

    @property
    def series(self) -> pl.Series:
        if self._series is None:
            self._series = self._compute_series()
        return self._series

    def compute_uncached_series(self) -> pl.Series:
        """Like `series`, for a caller that copies the values, so that they are not held twice."""
        return self._compute_series() if self._series is None else self._series

    @property
    def encoding(self) -> DictionaryEncoding:
        if self._encoding is None:
            self._encoding = self._compute_encoding()
        return self._encoding

    def _compute_series(self) -> pl.Series:
        """Subclasses that are constructed without a series implement this."""
        raise NotImplementedError

    def _compute_encoding(self) -> DictionaryEncoding:
        return dictionary_encode(self.series)

    @staticmethod
    def from_series(column: pl.Series) -> Vector:
        if not isinstance(column.dtype, pl.Categorical):
            return Vector(column)
        return CategoricalVector(column)

    @staticmethod
    def repeat(value: Any, dtype: Type, height: int) -> Vector:
        return ConstantVector(pl.Series([value], dtype=get_polars_dtype(dtype)), height)

    @staticmethod
    def concat(chunks: Sequence[Vector]) -> Vector:
        if len(chunks) == 1:
            return chunks[0]
        height = sum(chunk.height for chunk in chunks)
        if chunks[0].dtype != pl.String or sum(chunk.dictionary_size for chunk in chunks) * 2 >= height:
            return ChunkedVector(chunks)
        dictionary, codes = merge_dictionaries(chunks)
        return dictionary.take(ChunkedVector(codes).series)

    def take(self, index: pl.Series | None, mask: pl.Series | None = None) -> Vector:
        """Lazily gather the values at `index`. A null index gives missing, and None keeps every row.

        If `index` is the true rows of a `mask`, passing that too lets the values be filtered, which is faster.
        """
        return self if index is None else DictionaryVector(self, index, mask)

    def gather(self, index: pl.Series) -> pl.Series:
        return gather_values(self.series, index)

    def get_streaming_input(self, column: pl.Expr) -> tuple[pl.Series, pl.Expr]:
        """Return a series, and the expression that computes the values from it when `column` selects it."""
        return self.series, column

    def materialize(self) -> Vector:
        """Return a flat vector that keeps no reference to the sources of this one."""
        return Vector(self.series, self.precision and self.precision.materialize())

    def with_precision(self, precision: Vector | None) -> Vector:
        if precision is self.precision:
            return self
        result = copy(self)
        result.precision = precision
        return result

    def any(self) -> bool:
        return bool(self.series.any())

    @property
    def is_complete(self) -> bool:
        """Whether no value is missing."""
        return not self.series.has_nulls()

    @cached_property
    def null_mask(self) -> pl.Series:
        return find_nulls(self.series)

    @cached_property
    def true_mask(self) -> pl.Series:
        """The rows on which a predicate is true, as opposed to false or unknown."""
        return fill_null(self.series, False)

    @property
    def dictionary_size(self) -> int:
        """The height of the vector that `get_dictionary` returns."""
        return len(self.encoding.dictionary) if self._has_short_encoding else self.height

    @property
    def _has_short_encoding(self) -> bool:
        """Whether `encoding` is available, and an operation is faster on its dictionary than on the rows."""
        if self._encoding is None or self.precision:
            return False
        size = len(self._encoding.dictionary)
        return size < self.height if self.dtype == pl.String else self.dtype in _RANGE_DTYPES and 8 * size < self.height

    def get_dictionary(self) -> tuple[Vector, pl.Series | None]:
        """Return the shortest available dictionary and its codes, or this vector and None if there is none."""
        return (Vector(self.encoding.dictionary), self.encoding.codes) if self._has_short_encoding else (self, None)

    def to_range_encoded(self) -> Vector:
        """Dictionary-encode ints or dates whose range is small. Return any other vector unchanged."""
        if self.dictionary_size < self.height or not (value_range := range_encode(self.series, self.height // 8)):
            return self
        return Vector(value_range[0]).take(value_range[1]).with_precision(self.precision)

    def map_distinct(self, function: Callable[[pl.Series], Iterable[pl.Series]]) -> list[Vector]:
        """Apply `function` once to each distinct value. It must map a missing value to missing values."""
        index, dictionary = (
            self.encoding if self._has_short_encoding or is_low_cardinality(self.series) else (None, self.series)
        )
        return [Vector(result).take(index) for result in _map_slices(function, dictionary)]

    def map_expression(self, function: Callable[[pl.Expr], pl.Expr]) -> Vector:
        """Apply `map_distinct` with a single Polars expression."""
        return self.map_distinct(lambda values: evaluate_on_series(values, function(pl.first())))[0]


class ConstantVector(Vector):
    """One value on every row."""

    def __init__(self, scalar: pl.Series, height: int) -> None:
        self.scalar, self.height, self.dtype = scalar, height, scalar.dtype

    def _compute_series(self) -> pl.Series:
        return self.scalar.new_from_index(0, self.height)

    def _compute_encoding(self) -> DictionaryEncoding:
        codes, dictionary = dictionary_encode(self.scalar)
        return DictionaryEncoding(codes.new_from_index(0, self.height), dictionary)

    @cached_property
    def null_mask(self) -> pl.Series:
        return make_constant_series(self.scalar.has_nulls(), pl.Boolean, self.height)

    @property
    def is_complete(self) -> bool:
        return not self.scalar.has_nulls()

    @property
    def dictionary_size(self) -> int:
        return 1

    def get_dictionary(self) -> tuple[Vector, pl.Series | None]:
        return Vector(self.scalar), make_constant_series(0, pl.UInt32, self.height)

    def take(self, index: pl.Series | None, mask: pl.Series | None = None) -> Vector:
        if index is None or index.has_nulls() or self.precision:
            return super().take(index, mask)
        return ConstantVector(self.scalar, len(index))

    def gather(self, index: pl.Series) -> pl.Series:
        return self.scalar[index.cast(pl.UInt32) * 0]

    def map_distinct(self, function: Callable[[pl.Series], Iterable[pl.Series]]) -> list[Vector]:
        return [ConstantVector(result, self.height) for result in function(self.scalar)]


class RowNumberVector(Vector):
    """The integers from 1 to `height`."""

    def __init__(self, height: int) -> None:
        self.height, self.dtype = height, pl.Int64()

    def _compute_series(self) -> pl.Series:
        return pl.int_range(1, self.height + 1, eager=True)

    def gather(self, index: pl.Series) -> pl.Series:
        return index.cast(pl.Int64) + 1


class DictionaryVector(Vector):
    """The values of `source` at `index`."""

    def __init__(self, source: Vector, index: pl.Series, mask: pl.Series | None = None) -> None:
        self.source, self.index, self.height, self.dtype = source, index.cast(pl.UInt32), len(index), source.dtype
        self.precision, self._mask = source.precision and source.precision.take(index), mask

    def _select_rows(self, source_values: pl.Series) -> pl.Series:
        """Return `source_values`, which has an entry for each row of `source`, at `index`."""
        if self._mask is None:
            return gather_values(source_values, self.index)
        return source_values.filter(self._mask).rechunk()

    def _compute_series(self) -> pl.Series:
        source = self.source
        if source.is_materialized:
            return self._select_rows(source.series)
        if self._mask is not None and isinstance(source, DictionaryVector):
            return source.source.gather(self._select_rows(source.index))
        return source.gather(self.index)

    def _compute_encoding(self) -> DictionaryEncoding:
        source = self.source
        if source.dictionary_size > 2 * self.height and not source.is_encoded:
            return dictionary_encode(self.series)
        if source.height > self.height and not source.is_encoded and isinstance(source, DictionaryVector):
            return source.source.take(self._select_rows(source.index)).encoding
        codes, dictionary = source.encoding
        return DictionaryEncoding(fill_null(self._select_rows(codes), 0), dictionary)

    @cached_property
    def null_mask(self) -> pl.Series:
        if self.is_materialized:
            return find_nulls(self.series)
        if self.source.is_complete:
            return find_nulls(self.index)
        return fill_null(self._select_rows(self.source.null_mask), True)

    @cached_property
    def true_mask(self) -> pl.Series:
        is_from_dictionary = not self.is_materialized and self.source.height <= self.height
        return fill_null(self._select_rows(self.source.true_mask) if is_from_dictionary else self.series, False)

    def gather(self, index: pl.Series) -> pl.Series:
        if self.is_materialized or len(index) > 2 * self.height:
            return super().gather(index)
        return self.source.gather(gather_values(self.index, index))

    def get_streaming_input(self, column: pl.Expr) -> tuple[pl.Series, pl.Expr]:
        """Gathering from a short source again is faster than allocating memory for all rows."""
        if self.is_materialized or self.source.height > self.height // 4:
            return super().get_streaming_input(column)
        return self.index, pl.lit(self.source.series.rechunk()).gather(column)

    def any(self) -> bool:
        return self.source.any() and super().any()

    @property
    def is_complete(self) -> bool:
        return not (self.index.has_nulls() or (not self.source.is_complete and self.null_mask.any()))

    @property
    def dictionary_size(self) -> int:
        source_size, own_size = self.source.dictionary_size, super().dictionary_size
        return source_size if source_size <= min(self.height // 2, own_size) else own_size

    def get_dictionary(self) -> tuple[Vector, pl.Series | None]:
        if self.dictionary_size == super().dictionary_size:
            return super().get_dictionary()
        dictionary, index = self.source.get_dictionary()
        return dictionary, self.index if index is None else self._select_rows(index)

    def map_distinct(self, function: Callable[[pl.Series], Iterable[pl.Series]]) -> list[Vector]:
        if self.dictionary_size == super().dictionary_size:
            return super().map_distinct(function)
        return [result.take(self.index) for result in self.source.map_distinct(function)]


class CategoricalVector(DictionaryVector):
    """The text of a Categorical series, which a writer can take as it is."""

    def __init__(self, categorical: pl.Series) -> None:
        dictionary, index = factorize_strings(categorical)
        super().__init__(Vector(dictionary), index)
        self.categorical = categorical


class ChunkedVector(Vector):
    """The concatenation of `chunks`."""

    def __init__(self, chunks: Sequence[Vector]) -> None:
        self.chunks, self.height, self.dtype = chunks, sum(chunk.height for chunk in chunks), chunks[0].dtype
        if any(chunk.precision for chunk in chunks):
            self.precision = ChunkedVector([chunk.precision or make_full_precision(chunk.height) for chunk in chunks])

    def _compute_series(self) -> pl.Series:
        return pl.concat([chunk.compute_uncached_series() for chunk in self.chunks], rechunk=True)

    @property
    def is_complete(self) -> bool:
        return all(chunk.is_complete for chunk in self.chunks if chunk.height)

    def _compute_encoding(self) -> DictionaryEncoding:
        if self.height <= get_config().min_dictionary_rows or self.dtype != pl.String:
            return dictionary_encode(self.series)
        first, *others = dictionaries = [chunk.encoding.dictionary for chunk in self.chunks]
        if all(first.equals(other) for other in others):  # Two inputs often have the same subjects.
            return DictionaryEncoding(pl.concat([chunk.encoding.codes for chunk in self.chunks], rechunk=True), first)
        codes, dictionary = dictionary_encode(pl.concat(dictionaries))
        recoded, offset = [], 0
        for chunk in self.chunks:
            recoded.append(codes[offset:][chunk.encoding.codes])
            offset += len(chunk.encoding.dictionary)
        return DictionaryEncoding(pl.concat(recoded, rechunk=True), dictionary)


def get_polars_dtype(dtype: Type) -> pl.DataType:
    """A union type is stored as a struct with one field per member type, of which at most one is non-null."""
    return pl.Struct({str(member): DTYPES[member] for member in dtype}) if dtype.is_union else DTYPES[dtype]


def make_full_precision(height: int) -> Vector:
    return Vector.repeat(None, Type.INT, height)


def compute_elementwise(function: Callable[..., pl.Expr], *operands: Vector | pl.Series) -> Vector:
    """Evaluate the elementwise Polars expression that `function` builds from `operands`."""
    accepts_series = function in _SERIES_OPERATORS
    return compute_elementwise_all(lambda *columns: [function(*columns)], *operands, accepts_series=accepts_series)[0]


def compute_elementwise_all(
    function: Callable[..., Iterable[Any]], *operands: Vector | pl.Series, accepts_series: bool = False
) -> list[Vector]:
    """`function` maps expressions to expressions. With `accepts_series`, it may instead be applied to series."""
    vectors = [Vector(operand) if isinstance(operand, pl.Series) else operand for operand in operands]
    varying = [vector for vector in vectors if not isinstance(vector, ConstantVector)]
    if (
        (height := vectors[0].height) >= get_config().min_dictionary_rows
        and varying
        and prod(v.dictionary_size + 1 for v in varying) <= height // 4
    ):
        combined, index = _enumerate_combinations(vectors)
        return [
            result.take(index) for result in compute_elementwise_all(function, *combined, accepts_series=accepts_series)
        ]
    dtype = vectors[0].dtype
    is_short = height <= 2 * get_config().slice_rows or dtype == pl.Boolean
    has_plain_dtype = isinstance(dtype, _OPERAND_DTYPES) and all(vector.dtype == dtype for vector in vectors)
    if accepts_series and varying and is_short and has_plain_dtype:
        arguments = (vector.scalar if isinstance(vector, ConstantVector) else vector.series for vector in vectors)
        return [*map(Vector, function(*arguments))]
    columns, terms = dict[str, Vector](), list[pl.Expr]()
    for name, vector in ((f"c{i}", vector) for i, vector in enumerate(vectors)):
        if isinstance(vector, ConstantVector) and varying:
            terms.append(pl.lit(vector.scalar).first())
        else:
            columns[name] = Vector(vector.scalar) if isinstance(vector, ConstantVector) else vector
            terms.append(pl.col(name))
    results = _select_elementwise(columns, [expr.alias(f"r{i}") for i, expr in enumerate(function(*terms))])
    return [
        ConstantVector(result, height) if len(result) != height or not varying else Vector(result) for result in results
    ]


def _select_elementwise(columns: dict[str, Vector], expressions: list[pl.Expr]) -> Iterable[pl.Series]:
    """The streaming engine evaluates long columns in parallel, and keeps their temporaries in the CPU cache."""
    height = next(iter(columns.values())).height
    if height <= 2 * get_config().slice_rows or all(column.dtype == pl.Boolean for column in columns.values()):
        return pl.DataFrame({name: column.series for name, column in columns.items()}).select_seq(expressions)
    inputs = {name: column.get_streaming_input(pl.col(name)) for name, column in columns.items()}
    query = pl.LazyFrame({name: series for name, (series, _) in inputs.items()})
    query = query.select(**{name: values for name, (_, values) in inputs.items()})
    # Unlike `select`, `with_columns` broadcasts a literal to the height of the frame.
    query = query.with_columns(expressions).drop(columns)
    optimizations = pl.QueryOptFlags.none(simplify_expression=True, comm_subexpr_elim=True)
    return query.collect(engine="streaming", optimizations=optimizations)


def merge_dictionaries(vectors: Iterable[Vector]) -> tuple[Vector, list[Vector]]:
    """Return the concatenated distinct dictionaries of `vectors`, and each vector's codes into that dictionary."""
    offsets, codes, size = dict[Vector, int](), list[Vector](), 0
    for vector in vectors:
        dictionary, index = (
            (Vector(vector.scalar), None) if isinstance(vector, ConstantVector) else vector.get_dictionary()
        )
        if dictionary not in offsets:
            offsets[dictionary], size = size, size + dictionary.height
        offset = offsets[dictionary]
        if isinstance(vector, ConstantVector):
            codes.append(ConstantVector(pl.Series([offset], dtype=pl.UInt32), vector.height))
        else:
            index = make_row_index(dictionary.height) if index is None else index
            codes.append(Vector(index + offset if offset else index))
    if len(offsets) == 1 and not dictionary.precision:
        return dictionary, codes
    return Vector(pl.concat([dictionary.series for dictionary in offsets], rechunk=True)), codes


def _enumerate_combinations(vectors: list[Vector]) -> tuple[list[Vector], pl.Series]:
    """Return the cross product of the dictionaries of `vectors`, and each row's index into it."""
    digits: dict[Vector, tuple[pl.Series, pl.Series]] = {}
    for vector in vectors:
        if not isinstance(vector, ConstantVector) and vector not in digits:
            dictionary, codes = vector.get_dictionary()
            assert codes is not None
            values = dictionary.series
            if codes.has_nulls():
                values = pl.concat([values, make_constant_series(None, values.dtype, 1)])
            digits[vector] = values, fill_null(codes, dictionary.height)
    size = prod(len(values) for values, _ in digits.values())
    combined, index, stride = dict[Vector, Vector](), None, 1
    for vector, (values, codes) in digits.items():
        combined[vector] = Vector(values if len(digits) == 1 else values[make_row_index(size) // stride % len(values)])
        index, stride = codes if index is None else index + codes * stride, stride * len(values)
    assert index is not None
    return [ConstantVector(v.scalar, size) if isinstance(v, ConstantVector) else combined[v] for v in vectors], index


def map_vectors[T](function: Callable[[Vector], T], vectors: Iterable[Vector], height: int) -> Iterable[T]:
    """Apply `function` to each vector, on several threads if `height` is large."""
    return parallel_map(function, vectors) if height > get_config().min_parallel_rows else map(function, vectors)


def _map_slices(function: Callable[[pl.Series], Iterable[pl.Series]], values: pl.Series) -> Iterable[pl.Series]:
    """Apply `function` to slices of a long series in parallel, because Polars uses one thread per series."""
    slice_rows = get_config().slice_rows
    if len(values) < 2 * slice_rows:
        return function(values)
    slices = (values.slice(start, slice_rows) for start in range(0, len(values), slice_rows))
    results = parallel_map(lambda chunk: list(function(chunk)), slices)
    return [pl.concat(chunks, rechunk=True) for chunks in zip(*results, strict=True)]

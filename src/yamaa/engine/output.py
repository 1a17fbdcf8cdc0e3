"""Converts the output vectors of a run to a data frame."""

from collections.abc import Callable, Mapping

import polars as pl

from yamaa.engine.vectors.vector import CategoricalVector, Vector, map_vectors
from yamaa.kernels.categorical import create_categorical_dtype
from yamaa.kernels.series import fill_null, gather_values, wrap_integers


def to_data_frame(columns: Mapping[str, Vector]) -> pl.DataFrame:
    return pl.DataFrame(_map_columns(lambda column: column.series, columns))


def to_categorical_data_frame(columns: Mapping[str, Vector]) -> pl.DataFrame:
    """Like `to_data_frame`, with dictionary-encoded text as Categorical."""

    def convert_column(column: Vector) -> pl.Series:
        if isinstance(column, CategoricalVector):
            return column.categorical
        if column.dtype != pl.String or column.dictionary_size == column.height or not column.height:
            return column.series
        dictionary, index = column.get_dictionary()
        return Vector(dictionary.series.cast(create_categorical_dtype())).take(index).series

    return pl.DataFrame(_map_columns(convert_column, columns))


def to_encoded_data_frame(
    columns: Mapping[str, Vector], order: pl.Series | None
) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
    """Return the table in `order` with dictionary codes for its low-cardinality columns, and their dictionaries."""

    def encode_column(column: Vector) -> tuple[pl.Series, pl.Series | None]:
        dictionary, index = column.to_range_encoded().get_dictionary()
        if index is None:
            return column.take(order).series, None
        # Narrow codes without nulls are gathered several times faster.
        code_dtype = pl.UInt8 if dictionary.height < 2**8 else pl.UInt16 if dictionary.height < 2**16 else pl.UInt32
        index = fill_null(wrap_integers(index, code_dtype), dictionary.height)
        return index if order is None else gather_values(index, order), dictionary.series

    encoded = _map_columns(encode_column, columns)
    dictionaries = {name: values for name, (_, values) in encoded.items() if values is not None}
    return pl.DataFrame({name: column for name, (column, _) in encoded.items()}), dictionaries


def _map_columns[T](function: Callable[[Vector], T], columns: Mapping[str, Vector]) -> dict[str, T]:
    height = next(iter(columns.values())).height
    return dict(zip(columns, map_vectors(function, columns.values(), height), strict=True))

"""Read data that already has Polars dtypes: in-memory tables, and Parquet through `TypedReader`."""

__lazy_modules__ = ["pyarrow", "yamaa.formats.arrow", "yamaa.formats.odm.columns", "yamaa.table"]

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import polars as pl
import pyarrow as pa

from yamaa.diagnostics import Condition, Error
from yamaa.formats.arrow import convert_arrow_column, convert_pandas_column
from yamaa.formats.odm.columns import ITEM_FIELDS
from yamaa.formats.options import ScanOptions
from yamaa.formats.reader import LogicalField, PhysicalField, Reader, normalize_name
from yamaa.table import Table
from yamaa.types import Type, make_type_mapping

DATAFRAME_TYPES: dict[Type, Callable[[pl.DataType], bool]] = make_type_mapping(
    {
        Type.STR: lambda dtype: isinstance(dtype, pl.String | pl.Categorical | pl.Enum | pl.Null),
        Type.INT: lambda dtype: dtype.is_integer(),
        Type.FLOAT: lambda dtype: dtype.is_float(),
        Type.DATE: lambda dtype: dtype == pl.Date,
        Type.DATETIME: lambda dtype: isinstance(dtype, pl.Datetime) and not dtype.time_zone,
        Type.TIME: lambda dtype: dtype == pl.Time,
    }
)
"""For each column type, a predicate that selects the dtypes that are read as that type by default."""
_PANDAS_OBJECT_TYPE = "object"
"""Such a column has no type: whether it can be read depends on its values."""


class TypedReader(Reader):
    """A column whose dtype has no column type is an error only if the specification reads it."""

    lenient_parsing = True
    schema: pl.Schema
    keeps_categoricals = False

    @abstractmethod
    def scan(self) -> pl.LazyFrame:
        """Return the data in the dtypes of `schema`."""

    def is_declared(self, physical_name: str) -> bool:
        """Return whether `options.types` has the field, which a zoned timestamp needs to be read as its clock time."""
        return normalize_name(physical_name) in map(normalize_name, self.options.types)

    def validate_arrow_table(self, table: Any) -> None:
        """Raise for text that is not UTF-8 or a time outside the day, which Polars does not check."""
        for name, column in zip(table.column_names, table.columns, strict=True):
            try:
                column.validate(full=self.is_requested(name))
            except pa.ArrowInvalid as error:
                record = _find_invalid_index(column) + 1
                message = f"has an invalid value in {name}, at record {record}: {error}"
                context = {
                    "field": name,
                    "record": record,
                    "reason": "day" if pa.types.is_time(column.type) else "encoding",
                }
                raise self.make_error(Condition.SOURCE_FIELD_VALUE_INVALID, message, None, **context) from None

    def get_physical_fields(self) -> list[PhysicalField]:
        if not self.schema:
            raise self.make_error(Condition.SOURCE_HEADER_ABSENT, "has no columns")
        if any(not name and self.is_requested(name) for name in self.schema):
            raise self.make_error(Condition.SOURCE_FIELD_NAME_EMPTY, "has a column without a name", "Name the column.")
        return [PhysicalField(name, _get_default_type(dtype) or Type.STR) for name, dtype in self.schema.items()]

    def is_readable(self, field: LogicalField) -> bool:
        dtype = self.schema[field.physical_name]
        is_requested = field.name in self.options.types and field.type in _get_requestable_types(dtype)
        return bool(_get_default_type(dtype)) or is_requested

    def validate_field_type(self, field: LogicalField, physical_field: PhysicalField) -> None:
        if field.name in self.expected_names and not self.is_readable(field):
            raise self._make_unsupported_type_error(field)

    def build_projection(self, fields: Sequence[LogicalField], schema: pl.Schema) -> Iterator[pl.Expr]:
        """Select each of `fields` from a frame with `schema`, in a dtype that `type_coercion` accepts."""
        indices = {name: index for index, name in enumerate(schema)}
        for field in fields:
            dtype = self.schema[field.physical_name]
            # Select by index, because `pl.col` treats a name such as `^a$` as a regular expression.
            column = pl.nth(indices[field.physical_name])
            if not self.is_readable(field):
                raise self._make_unsupported_type_error(field)
            if isinstance(dtype, pl.Datetime) and dtype.time_zone:
                yield column.dt.replace_time_zone(None)
            elif dtype == pl.Boolean and field.type is not Type.STR:
                yield column.cast(pl.Int64)
            elif self.keeps_categoricals and isinstance(dtype, pl.Categorical) and field.type is Type.STR:
                yield column
            else:
                yield column.cast(pl.String) if _get_default_type(dtype) in (Type.STR, Type.NULL) else column

    def _make_unsupported_type_error(self, field: LogicalField) -> Error:
        dtype = self.schema[field.physical_name]
        hint = f"Store it as {Type.ANY}."
        if requestable_types := _get_requestable_types(dtype):
            hint = f"To read it as {requestable_types}, declare {field.name} under types."
        stored_type = self._get_stored_type(field.physical_name)
        message = f"stores {field.name} as {stored_type}, which has no corresponding column type"
        context = {} if stored_type == _PANDAS_OBJECT_TYPE else {"reason": "type", "type": stored_type}
        return self.make_error(Condition.SOURCE_FIELD_TYPE_UNSUPPORTED, message, hint, field=field.name, **context)

    def _get_stored_type(self, physical_name: str) -> str:
        return str(self.schema[physical_name])


class DataFrameReader(TypedReader):
    cast_error_condition = Condition.INCOMPATIBLE_INPUT_TYPE

    def __init__(self, data: object, options: ScanOptions) -> None:
        super().__init__(options)
        self._data = data
        self._stored_types: dict[str, str] = {}
        self.uses_sas_epoch = options.path.suffix.lower() in (".xpt", ".sas7bdat")
        self.open()

    @property
    def display_name(self) -> str:
        return f"the table given for {self.options.name}"

    def read_schema(self) -> Sequence[PhysicalField]:
        self.schema = self._frame.collect_schema()
        fields = self.get_physical_fields()
        if self.options.fixed_width:
            return _keep_declared_fields(fields, [field.name for field in self.options.fixed_width])
        if self.options.path.suffix.lower() == ".xml":
            return _keep_declared_fields(fields, [field.name for field in ITEM_FIELDS])
        return fields

    def read_frames(self, fields: Sequence[LogicalField], batch_size: int | None) -> Iterator[pl.DataFrame]:
        yield self._frame.select(self.build_projection(fields, self.schema)).collect(engine="in-memory")

    def scan(self) -> pl.LazyFrame:
        return self._frame

    def validate_declared_types(self) -> None:
        """Raise for each column that has a value, and a column type other than the one that `types` declares."""
        errors = []
        for field in self.fields:
            actual = _get_default_type(self.schema[field.physical_name])
            if actual and actual is not field.type and self._has_values(field.physical_name):
                message = f"has {field.name} as {actual}, but types declares it as {field.type}"
                hint = f"Convert the column to {field.type}, or declare it as {actual}."
                context = {"field": field.name, "expected": str(field.type), "actual": str(actual)}
                errors += self.make_error(Condition.INCOMPATIBLE_INPUT_TYPE, message, hint, **context).errors
        if errors:
            raise Error(*errors)

    def _has_values(self, physical_name: str) -> bool:
        column = pl.nth(self.schema.names().index(physical_name))
        values = column.fill_nan(None) if self.schema[physical_name].is_float() else column
        return bool(self._frame.select(values.count()).collect().item())

    def _get_stored_type(self, physical_name: str) -> str:
        return self._stored_types.get(physical_name) or super()._get_stored_type(physical_name)

    @cached_property
    def _frame(self) -> pl.LazyFrame:
        data: Any = self._data.to_polars() if isinstance(self._data, Table) else self._data
        if isinstance(data, pl.DataFrame | pl.LazyFrame):
            return data.lazy()
        if hasattr(data, "iloc") and hasattr(data, "columns"):
            if all(data.index.names) and not {*data.index.names} & {*data.columns}:
                data = data.reset_index()
            self._stored_types = {str(name): str(dtype) for name, dtype in data.dtypes.items()}
            return self._convert_columns([(str(name), column) for name, column in data.items()], convert_pandas_column)
        if hasattr(data, "__arrow_c_stream__"):
            self.validate_arrow_table(table := pa.table(data))
            self._stored_types = {field.name: str(field.type) for field in table.schema}
            columns = [*zip(table.column_names, table.columns, strict=True)]
            return self._convert_columns(columns, convert_arrow_column)
        message = f"is a {type(data).__name__}"
        raise self.make_error(
            Condition.SOURCE_PROFILE_UNKNOWN, message, "Pass a Polars, pandas or Arrow table.", reason="type"
        )

    def _convert_columns(
        self, columns: Sequence[tuple[str, Any]], convert: Callable[[Any, bool], pl.Series]
    ) -> pl.LazyFrame:
        """Convert the requested `columns`. Each other one becomes a column of nulls, which keeps its name."""
        self.check_unique_names([name for name, _ in columns])
        return pl.LazyFrame(
            {
                name: convert(column, self.is_declared(name))
                if self.is_requested(name)
                else pl.repeat(None, len(column), eager=True)
                for name, column in columns
            }
        )


def copy_table(data: Any) -> object:
    """Return a table that keeps the values that `data` has now."""
    if isinstance(data, pl.DataFrame):
        return data.clone()
    if hasattr(data, "iloc"):
        return data.copy()
    return pa.table(data) if hasattr(data, "__arrow_c_stream__") and not isinstance(data, Table) else data


def _find_invalid_index(column: Any) -> int:
    """Return the index of the first value of an Arrow column that fails validation."""

    def has_invalid_value(index: int) -> bool:
        try:
            column.slice(0, index + 1).validate(full=True)
        except pa.ArrowInvalid:
            return True
        return False

    return bisect_left(range(len(column)), True, key=has_invalid_value)


def _keep_declared_fields(fields: Sequence[PhysicalField], names: Sequence[str]) -> Sequence[PhysicalField]:
    """Return the `fields` that the replaced file would have. If there are none, one preserves the row count."""
    declared_names = {*map(normalize_name, names)}
    return [field for field in fields if normalize_name(field.name) in declared_names] or fields[:1]


def _get_default_type(dtype: pl.DataType) -> Type:
    """Return the column type that `dtype` is read as, or `Type.NULL` if there is none."""
    return next((column_type for column_type, matches in DATAFRAME_TYPES.items() if matches(dtype)), Type.NULL)


def _get_requestable_types(dtype: pl.DataType) -> Type:
    """Return the column types that `types` may declare for a `dtype` that has no default type."""
    if dtype == pl.Boolean or dtype.is_decimal():
        return Type.STR | Type.NUMBER
    return Type.DATE | Type.DATETIME | Type.STR if dtype == pl.Datetime else Type.NULL

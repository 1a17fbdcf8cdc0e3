"""Load one side of a comparison, with the details that a run does not read."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from yamaa import formats
from yamaa.diagnostics import Error
from yamaa.formats.csv.reader import CsvReader
from yamaa.formats.dataframe import DataFrameReader, TypedReader
from yamaa.formats.excel.contents import read_sheet_contents
from yamaa.formats.excel.reader import format_column_name
from yamaa.formats.reader import Reader
from yamaa.formats.type_coercion import read_typed_frame
from yamaa.kernels.dtypes import FIXED_OFFSET_ZONE
from yamaa.kernels.series import set_null_where
from yamaa.qc.compare.special_values import find_special_values
from yamaa.table import Table
from yamaa.types import Type

_SAS_FORMATS = ("xpt", "sas7bdat")
_DECIMAL_COMMA_SAMPLE_ROWS = 5_000


@dataclass(frozen=True)
class ComparedDataset:
    """One of the two datasets. `ComparedDataset(name, frame)` is enough for a frame of the column types."""

    name: str
    frame: pl.DataFrame
    """May contain empty text, which is cheaper to replace later, among the keys and the cells that differ."""
    labels: Mapping[str, str] | None = None
    """None if the dataset has no room for labels."""
    untyped: Collection[str] = ()
    """The columns whose type is an accident of the format, as in a CSV file."""
    is_sas: bool = False
    """Whether its numbers may encode dates and times."""
    display_formats: Mapping[str, str] = field(default_factory=dict)
    special_values: Mapping[str, pl.Series] = field(default_factory=dict)
    """See the module `special_values`."""
    time_zones: Mapping[str, str] = field(default_factory=dict)
    """The zone of each column that had one. `frame` holds such a column in UTC."""
    outside_cells: Mapping[str, str | None] | None = None
    """For a workbook, the cells outside the table."""
    notes: Sequence[str] = ()
    """What was not read."""


@dataclass(frozen=True)
class LoadOptions:
    keys: Sequence[str] = ()
    encoding: str | None = None
    sheet: str | None = None
    exact: bool = False
    ignore: Collection[str] = ()


def load_dataset(data: object, letter: str, options: LoadOptions) -> ComparedDataset:
    """Load the file or in-memory table `data` as the side `letter`."""
    if not isinstance(data, str | os.PathLike):
        dataset = _load_typed_table(DataFrameReader(data, formats.ScanOptions(Path(), letter)), options)
        # pandas stores dates as datetimes.
        timestamps = [column.name for column in dataset.frame if column.dtype == pl.Datetime and hasattr(data, "iloc")]
        labels = data.labels if isinstance(data, Table) else None
        return replace(dataset, name=f"table {letter}", labels=labels or None, untyped={*dataset.untyped, *timestamps})
    format_name = formats.get_format_name(Path(data))
    encoding = options.encoding if format_name in ("csv", *_SAS_FORMATS) else None
    source = formats.ScanOptions(Path(data), letter, encoding=encoding)
    if format_name == "xlsx":
        return replace(_load_workbook(source, options), name=os.fspath(data))
    reader = formats.open_reader(source)
    if isinstance(reader, TypedReader):
        dataset = _load_typed_table(reader, options)
    elif isinstance(reader, CsvReader):
        dataset = _load_csv(reader)
    else:
        dataset = _load_other_format(reader, format_name)
    labels = {field.name: field.label for field in reader.fields} if reader.stores_labels else None
    return replace(dataset, name=os.fspath(data), labels=labels, display_formats=reader.display_formats)


def _load_typed_table(reader: TypedReader, options: LoadOptions) -> ComparedDataset:
    try:
        stored = reader.scan().collect(engine="in-memory")
    except pl.exceptions.PolarsError as error:
        raise reader.make_format_error(f"could not be read: {str(error).partition('\n')[0]}", "malformed") from None
    columns, special_values, time_zones = [], {}, {}
    for column in stored:
        if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
            time_zones[column.name] = column.dtype.time_zone.replace(FIXED_OFFSET_ZONE, "UTC+offset")
            column = column.to_physical().cast(pl.Datetime(column.dtype.time_unit))
        if column.name in options.ignore and column.name not in options.keys:  # it may have any dtype
            column = pl.Series(column.name, dtype=pl.String).clear(len(column))
        elif (special := find_special_values(column)) is not None:
            special_values[column.name] = special
            is_boolean = column.dtype == pl.Boolean
            column = set_null_where(special if is_boolean else column, special.is_not_null())
        columns.append(column)
    frame, source = pl.DataFrame(columns), replace(reader.options, keep_empty=True)
    # Declaring `str` admits the dtypes that have no column type, such as decimals.
    types = {field.name: Type.STR for field in DataFrameReader(frame, source).fields if field.type is Type.STR}
    frame = formats.read_dataframe(frame, replace(source, types=types))
    untyped = {name for name, dtype in stored.schema.items() if name in types and dtype in (pl.Decimal, pl.Null)}
    return ComparedDataset("", frame, untyped=untyped, special_values=special_values, time_zones=time_zones)


def _load_workbook(source: formats.ScanOptions, options: LoadOptions) -> ComparedDataset:
    source = replace(source, sheet=options.sheet, projection=frozenset(options.keys))
    sheet, frame, outside_cells, other_sheets = read_sheet_contents(source, all_digits=options.exact)
    notes = [f"Only the sheet {sheet} of {source.name} was compared, not {', '.join(other_sheets)}."] * bool(
        other_sheets
    )
    return ComparedDataset("", frame, untyped={*frame.columns}, outside_cells=outside_cells, notes=notes)


def _load_csv(reader: CsvReader) -> ComparedDataset:
    """Read text, except for numbers with a decimal comma, which only the reader can tell from lists and thousands."""
    frame = read_typed_frame(reader)
    untyped = {*frame.columns, format_column_name("", 0)}
    samples = [column.head(_DECIMAL_COMMA_SAMPLE_ROWS) for column in frame] if reader.allows_decimal_comma else []
    types = {
        sample.name: Type.FLOAT
        for sample in samples
        if sample.str.contains("[0-9],[0-9]").any() and sample.str.contains(r"\A(-?[0-9]+(,[0-9]+)?|NA|\.)\z").all()
    }
    with suppress(Error):
        frame = formats.read_table(replace(reader.options, types=types)) if types else frame
    unnamed = reader.read_unnamed_column()
    if unnamed is not None and unnamed.count() and not _is_row_numbering(unnamed):
        frame = frame.insert_column(0, unnamed.alias(format_column_name("", 0)))
    return ComparedDataset("", frame, untyped=untyped)


def _is_row_numbering(text: pl.Series) -> bool:
    """Return whether `text` counts from 0 or 1, as the row names of pandas and R do."""
    numbers = text.cast(pl.Int64, strict=False)
    return numbers[0] in (0, 1) and numbers.equals(pl.int_range(len(text), eager=True) + numbers[0])


def _load_other_format(reader: Reader, format_name: str) -> ComparedDataset:
    # A date in Dataset-JSON may be partial, so it is read as the text that stores it.
    text_types = (
        Type.CHRONOLOGICAL if format_name.startswith("dataset_") else Type.STR if format_name == "odm" else Type.NULL
    )
    untyped = {field.name: Type.STR for field in reader.fields if field.type in text_types}
    frame = formats.read_table(replace(reader.options, types=untyped))
    special_values = reader.read_special_missing()
    return ComparedDataset("", frame, None, untyped, format_name in _SAS_FORMATS, special_values=special_values)

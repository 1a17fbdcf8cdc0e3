"""Read and write tabular files. The file extension selects the format in `registry`."""

__lazy_modules__ = [
    "yamaa.formats.batching",
    "yamaa.formats.csv.fixed_width",
    "yamaa.formats.dataframe",
    "yamaa.formats.type_coercion",
]

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, format_path
from yamaa.formats.batching import rebatch_frames
from yamaa.formats.csv.fixed_width import FixedWidthReader
from yamaa.formats.dataframe import DataFrameReader
from yamaa.formats.files import write_atomically
from yamaa.formats.options import FixedWidthField, OutputDataset, ScanOptions
from yamaa.formats.reader import Reader
from yamaa.formats.registry import get_input_format, get_output_format
from yamaa.formats.type_coercion import read_typed_frame, read_typed_frames
from yamaa.types import Type

if TYPE_CHECKING:
    import polars as pl

__all__ = [
    "FixedWidthField",
    "OutputDataset",
    "ScanOptions",
    "get_format_name",
    "open_reader",
    "read_batches",
    "read_dataframe",
    "read_labels",
    "read_schema",
    "read_table",
    "validate_output_path",
    "write_batches",
    "write_table",
]


def get_format_name(path: Path, location: SourceLocation | None = None) -> str:
    """Return the name of the format of `path`, as the run report shows it."""
    return get_input_format(path, location).name


def read_schema(options: ScanOptions) -> dict[str, Type]:
    """Return the type of each field in file order. A name has the letter case that the specification uses."""
    return {field.name: field.type for field in open_reader(options).fields}


def read_labels(options: ScanOptions) -> dict[str, str]:
    """Return the label of each field that has one."""
    return {field.name: field.label for field in open_reader(options).fields if field.label}


def read_table(options: ScanOptions, *, coded: bool = False) -> pl.DataFrame:
    """Read the fields of `options.projection` that exist. If none does, read one field to preserve the row count.

    If `coded` is true, low-cardinality text is dictionary-encoded as Categorical, and columns may have several
    chunks.
    """
    return read_typed_frame(open_reader(options), coded=coded)


def read_batches(options: ScanOptions, batch_size: int) -> Iterator[pl.DataFrame]:
    """Like `read_table`, in frames of `batch_size` rows. Invalid values raise after the whole file is scanned."""
    return rebatch_frames(read_typed_frames(open_reader(options), batch_size), batch_size)


def read_dataframe(data: object, options: ScanOptions) -> pl.DataFrame:
    """Like `read_table`, from the Polars, pandas or Arrow table `data` instead of `options.path`."""
    return read_typed_frame(DataFrameReader(data, options))


def validate_output_path(
    path: Path, location: SourceLocation | None = None, decimals: int | None = None, missing_text: str | None = None
) -> None:
    """Raise unless the extension of `path` selects a writable format that supports `decimals` and `missing_text`."""
    if get_output_format(path, location).is_text:
        return
    if missing_text:
        message = f"missing: {missing_text!r} applies only to CSV output, but the output is {format_path(path)}"
        raise Error(Diagnostic(Condition.MISSING_TEXT_NOT_APPLICABLE, message, location, "Remove missing."))
    if decimals is not None:
        message = f"decimals: {decimals} applies only to CSV output, but {format_path(path)} stores unrounded numbers"
        hint = "Remove decimals, or round in the derivation."
        raise Error(Diagnostic(Condition.DECIMALS_NOT_APPLICABLE, message, location, hint))


def write_table(dataset: OutputDataset, path: Path) -> None:
    """Replace the file at `path` atomically."""
    write_batches(dataset, [dataset.frame], path)


def write_batches(dataset: OutputDataset, frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Like `write_table`, with the rows of `frames`. `dataset.frame` provides the schema."""
    validate_output_path(path, None, dataset.decimals, dataset.missing_text)
    write = get_output_format(path).load_writer()
    with write_atomically(path) as temporary_path:
        write(dataset, chain([dataset.frame.clear()], frames), temporary_path)


def open_reader(options: ScanOptions) -> Reader:
    """Return the reader of `options.path`, with its schema in `fields`."""
    if options.path.exists() and not options.path.is_file():  # opening a FIFO would block
        message, hint = f"{format_path(options.path)} is not a regular file", "Give the path of one data file."
        raise Error(Diagnostic(Condition.RESOURCE_PATH_NOT_REGULAR_FILE, message, options.location, hint))
    input_format = get_input_format(options.path, options.location)
    reader = (FixedWidthReader if options.fixed_width else input_format.load_reader())(options)
    reader.open()
    return reader

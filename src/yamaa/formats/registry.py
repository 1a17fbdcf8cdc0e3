"""The file formats, by extension.

An entry returns its reader or writer from a function, so that only the formats in use are imported.
"""

__lazy_modules__ = [
    "yamaa.formats.csv.reader",
    "yamaa.formats.csv.writer",
    "yamaa.formats.dataset_json.reader",
    "yamaa.formats.dataset_json.writer",
    "yamaa.formats.excel.reader",
    "yamaa.formats.excel.writer",
    "yamaa.formats.odm.reader",
    "yamaa.formats.parquet.reader",
    "yamaa.formats.parquet.writer",
    "yamaa.formats.sas.sas7bdat_reader",
    "yamaa.formats.sas.xpt_reader",
    "yamaa.formats.sas.xpt_writer",
]

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, format_path
from yamaa.formats.csv.reader import CsvReader
from yamaa.formats.csv.writer import write_csv
from yamaa.formats.dataset_json.reader import CompressedJsonReader, JsonReader, NdjsonReader
from yamaa.formats.dataset_json.writer import write_dsjc, write_json, write_ndjson
from yamaa.formats.excel.reader import XlsxReader
from yamaa.formats.excel.writer import write_xlsx
from yamaa.formats.odm.reader import OdmReader
from yamaa.formats.options import OutputDataset
from yamaa.formats.parquet.reader import ParquetReader
from yamaa.formats.parquet.writer import write_parquet
from yamaa.formats.reader import Reader
from yamaa.formats.sas.sas7bdat_reader import Sas7bdatReader
from yamaa.formats.sas.xpt_reader import XptReader
from yamaa.formats.sas.xpt_writer import write_xpt

if TYPE_CHECKING:
    import polars as pl

type Writer = Callable[[OutputDataset, Iterable[pl.DataFrame], Path], None]
"""Writes the rows of one or more frames to a path."""


class InputFormat(Struct, frozen=True):
    name: str
    """The `profile` of the run report."""
    load_reader: Callable[[], type[Reader]]


class OutputFormat(Struct, frozen=True):
    load_writer: Callable[[], Writer]
    is_text: bool = False
    """Whether the writer applies `OutputDataset.decimals` and `OutputDataset.missing_text`."""


INPUT_FORMATS = {
    ".csv": InputFormat("csv", lambda: CsvReader),
    ".csv.gz": InputFormat("csv", lambda: CsvReader),
    ".parquet": InputFormat("parquet", lambda: ParquetReader),
    ".xpt": InputFormat("xpt", lambda: XptReader),
    ".sas7bdat": InputFormat("sas7bdat", lambda: Sas7bdatReader),
    ".json": InputFormat("dataset_json", lambda: JsonReader),
    ".ndjson": InputFormat("dataset_ndjson", lambda: NdjsonReader),
    ".dsjc": InputFormat("dataset_dsjc", lambda: CompressedJsonReader),
    ".xml": InputFormat("odm", lambda: OdmReader),
    ".xlsx": InputFormat("xlsx", lambda: XlsxReader),
}
OUTPUT_FORMATS = {
    ".csv": OutputFormat(lambda: write_csv, is_text=True),
    ".parquet": OutputFormat(lambda: write_parquet),
    ".xpt": OutputFormat(lambda: write_xpt),
    ".json": OutputFormat(lambda: write_json),
    ".ndjson": OutputFormat(lambda: write_ndjson),
    ".dsjc": OutputFormat(lambda: write_dsjc),
    ".xlsx": OutputFormat(lambda: write_xlsx),
}


def get_input_format(path: Path, location: SourceLocation | None = None) -> InputFormat:
    """Return the format that reads `path`. An unknown extension raises an error at `location`."""
    if input_format := _find_by_extension(INPUT_FORMATS, path):
        return input_format
    message = f"{format_path(path)} does not have the extension of a readable format"
    hint = f"Use one of the extensions {', '.join(INPUT_FORMATS)}."
    raise Error(Diagnostic(Condition.SOURCE_PROFILE_UNKNOWN, message, location, hint))


def get_output_format(path: Path, location: SourceLocation | None = None) -> OutputFormat:
    """Return the format that writes `path`. An unknown extension raises an error at `location`."""
    if output_format := _find_by_extension(OUTPUT_FORMATS, path):
        return output_format
    message = f"{format_path(path)} does not have the extension of a writable format"
    hint = f"Use one of the extensions {', '.join(OUTPUT_FORMATS)}."
    raise Error(Diagnostic(Condition.UNKNOWN_ARTIFACT_PROFILE, message, location, hint))


def _find_by_extension[T](formats: Mapping[str, T], path: Path) -> T | None:
    return next((entry for extension, entry in formats.items() if path.name.lower().endswith(extension)), None)

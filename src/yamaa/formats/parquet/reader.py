"""Read Parquet files. The type mapping is `DATAFRAME_TYPES`.

Polars reads a file, unless it could misread a column. It panics at a UTC offset such as +05:30, reads an Arrow date64
as a timestamp in milliseconds, clamps an INT96 timestamp to the range of nanoseconds, and reads a time outside the day
as missing. pyarrow, which is slower to import, reads such files.
"""

__lazy_modules__ = ["pyarrow", "pyarrow.parquet", "yamaa.formats.arrow"]

import base64
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, cast

import polars as pl
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from yamaa.diagnostics import Condition
from yamaa.formats.arrow import convert_arrow_column
from yamaa.formats.batching import prefetch
from yamaa.formats.dataframe import TypedReader
from yamaa.formats.parquet import METADATA_KEY
from yamaa.formats.reader import LogicalField, PhysicalField
from yamaa.kernels.categorical import create_categorical_dtype
from yamaa.kernels.config import get_config
from yamaa.kernels.series import remove_name
from yamaa.types import Type

_UNRELIABLE_DTYPES = (pl.Datetime("ms"), pl.Datetime("ns"), pl.Time())
_UTC_OFFSET = re.compile(rb"[+-][0-9]{2}:[0-9]{2}")
_CARDINALITY_SAMPLE_ROWS = 1 << 15
_MIN_BATCH_ROWS = 1 << 18
"""The row group size of the writer. A smaller slice would decode a row group more than once."""


class ParquetReader(TypedReader):
    format_error_condition = Condition.SOURCE_PARQUET_INVALID

    def read_schema(self) -> Sequence[PhysicalField]:
        with self.options.path.open("rb") as file, self._translate_read_errors():
            metadata = pl.read_parquet_metadata(file)
            schema = self._read_polars_schema(metadata)
            self._uses_arrow = schema is None
            self.schema = self._read_arrow_schema() if schema is None else schema
        labels, self.stores_labels = _parse_labels(metadata.get(METADATA_KEY, "{}")), METADATA_KEY in metadata
        return [field._replace(label=str(labels.get(field.name, ""))) for field in self.get_physical_fields()]

    def read_frames(self, fields: Sequence[LogicalField], batch_size: int | None) -> Iterator[pl.DataFrame]:
        with self._translate_read_errors():
            if self._uses_arrow:
                yield from self._read_arrow_frames(fields)
                return
            scan = self._file_scan.select(self.build_projection(fields, self.schema))
            scan = self._encode_text(scan, fields) if self.encodes_text else scan
            step = 4 * _MIN_BATCH_ROWS if batch_size is None else max(batch_size, _MIN_BATCH_ROWS)
            if self._row_count <= step:
                yield scan.collect(engine="streaming")
                return
            # The caller converts one batch while the next is read, and then frees the text that it has encoded.
            batches = (scan.slice(start, step) for start in range(0, self._row_count, step))
            yield from prefetch(batch.collect(engine="streaming") for batch in batches)

    def scan(self) -> pl.LazyFrame:
        if not self._uses_arrow:
            return self._file_scan
        with self._translate_read_errors(), self._open_arrow_file() as file:
            return self._convert_arrow_table(file.read()).lazy()

    @cached_property
    def _file_scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.options.path.absolute(), glob=False, hive_partitioning=False)

    @cached_property
    def _row_count(self) -> int:
        return int(self._file_scan.select(pl.len()).collect(engine="in-memory").item())

    def _encode_text(self, scan: pl.LazyFrame, fields: Sequence[LogicalField]) -> pl.LazyFrame:
        """Cast text that has small dictionary pages to Categorical. The streaming engine then hashes only those.

        With larger pages, `CategoricalEncoder` is several times faster.
        """
        if self._row_count < get_config().min_parallel_rows:
            return scan
        columns = enumerate(zip(fields, scan.collect_schema().dtypes(), strict=True))
        texts = [pl.nth(index) for index, (field, dtype) in columns if field.type is Type.STR and dtype == pl.String]
        sample = scan.select(texts).head(_CARDINALITY_SAMPLE_ROWS).collect(engine="in-memory")
        return scan.with_columns(
            text.cast(create_categorical_dtype())
            for text, column in zip(texts, sample, strict=True)
            if 2 * cast(int, remove_name(column).approx_n_unique()) <= len(column)
        )

    def _read_polars_schema(self, metadata: Mapping[str, str]) -> pl.Schema | None:
        """Return None if the file needs pyarrow."""
        with suppress(pl.exceptions.DuplicateError, pl.exceptions.PanicException):
            if not _UTC_OFFSET.search(base64.b64decode(metadata.get("ARROW:schema", ""))):
                schema = self._file_scan.collect_schema()
                dtypes = [dtype for name, dtype in schema.items() if self.is_requested(name)]
                return None if any(dtype in _UNRELIABLE_DTYPES for dtype in dtypes) else schema
        return None

    @contextmanager
    def _open_arrow_file(self) -> Iterator[ParquetFile]:
        with self.options.path.open("rb") as file:
            try:
                yield ParquetFile(file, coerce_int96_timestamp_unit="us")
            except pa.ArrowException as error:
                raise ValueError(error) from None

    def _convert_arrow_table(self, table: Any) -> pl.DataFrame:
        self.validate_arrow_table(table)
        columns = zip(table.column_names, table.columns, strict=True)
        return pl.DataFrame({name: convert_arrow_column(column, self.is_declared(name)) for name, column in columns})

    def _read_arrow_schema(self) -> pl.Schema:
        with self._open_arrow_file() as file:
            self.check_unique_names(file.schema_arrow.names)
            return self._convert_arrow_table(file.schema_arrow.empty_table()).schema

    def _read_arrow_frames(self, fields: Sequence[LogicalField]) -> Iterator[pl.DataFrame]:
        with self._open_arrow_file() as file:
            yield pl.DataFrame(schema=self.schema).select(self.build_projection(fields, self.schema))
            for batch in file.iter_batches(_MIN_BATCH_ROWS, columns=[field.physical_name for field in fields]):
                frame = self._convert_arrow_table(batch)
                yield frame.select(self.build_projection(fields, frame.schema))

    @contextmanager
    def _translate_read_errors(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise self.make_format_error(f"is corrupt or is not a Parquet file: {reason}", "malformed") from None


def _parse_labels(metadata: str) -> dict[str, object]:
    try:
        return dict(json.loads(metadata)["labels"])
    except ValueError, LookupError, TypeError:
        return {}

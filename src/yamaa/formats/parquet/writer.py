"""Write Parquet files. Each column is stored in its Polars dtype, except that a time is in microseconds.

A Categorical column is stored as the same text would be, and is written faster.
"""

__lazy_modules__ = ["pyarrow", "pyarrow.parquet", "tempfile"]

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from yamaa.formats.batching import rebatch_frames
from yamaa.formats.options import OutputDataset
from yamaa.formats.parquet import METADATA_KEY

_ROW_GROUP_SIZE = 1 << 18


def write_parquet(dataset: OutputDataset, frames: Iterable[pl.DataFrame], path: Path) -> None:
    labels = {name: label for name in dataset.frame.columns if (label := dataset.labels.get(name))}
    metadata = {METADATA_KEY: json.dumps({"name": dataset.name, "label": dataset.label, "labels": labels})}
    empty_frame = dataset.frame.clear().cast({pl.selectors.categorical(): pl.String})
    if pl.Time in empty_frame.dtypes:
        _write_with_arrow(empty_frame, frames, metadata, path)
        return
    metadata = _get_schema_metadata(empty_frame) | metadata
    with _concat_frames((frame for frame in frames if len(frame)), empty_frame, path.parent) as rows:
        try:
            rows.sink_parquet(
                path, compression="zstd", compression_level=1, row_group_size=_ROW_GROUP_SIZE, metadata=metadata
            )
        except pl.exceptions.ComputeError as error:  # Polars reports a full disk as a ComputeError
            raise OSError(str(error)) from error


def _get_schema_metadata(empty_frame: pl.DataFrame) -> dict[str, str]:
    """Return the Arrow schema of `empty_frame` as file metadata. In it, a Categorical column is declared as text."""
    empty_frame.write_parquet(file := io.BytesIO())
    file.seek(0)
    return pl.read_parquet_metadata(file)


def _write_with_arrow(
    empty_frame: pl.DataFrame, frames: Iterable[pl.DataFrame], metadata: dict[str, str], path: Path
) -> None:
    """Polars can write a time only in nanoseconds, which many readers refuse."""
    fields = [
        field.with_type(pa.time64("us")) if pa.types.is_time(field.type) else field
        for field in empty_frame.to_arrow().schema
    ]
    schema = pa.schema(fields, metadata)
    with path.open("wb") as file, ParquetWriter(file, schema, compression="zstd") as writer:
        for frame in rebatch_frames(frames, _ROW_GROUP_SIZE):
            writer.write_table(frame.rechunk().to_arrow().cast(schema))


@contextmanager
def _concat_frames(
    frames: Iterator[pl.DataFrame], empty_frame: pl.DataFrame, directory: Path
) -> Iterator[pl.LazyFrame]:
    """Yield `frames` as one LazyFrame. Polars cannot append to Parquet, so two or more are spilled to `directory`."""
    first_frames = list(islice(frames, 2))
    if len(first_frames) < 2:
        yield (first_frames[0] if first_frames else empty_frame).lazy()
        return
    with TemporaryDirectory(".tmp", ".", directory) as spill_directory:
        spill_paths = []
        for index, frame in enumerate(chain((first_frames.pop(0) for _ in range(2)), frames)):
            spill_paths.append(Path(spill_directory, f"{index}.arrow"))
            frame.write_ipc(spill_paths[-1], compression="lz4")
        yield pl.scan_ipc(spill_paths, glob=False, hive_partitioning=False)

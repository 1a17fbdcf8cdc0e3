"""Write Dataset-JSON 1.1, as one JSON object or as NDJSON."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from yamaa.formats.batching import parallel_map, slice_frames
from yamaa.formats.dataset_json.types import JSON_TYPES, UNQUOTED_DATA_TYPES
from yamaa.formats.files import write_chunks
from yamaa.formats.options import OutputDataset
from yamaa.formats.transport import DEFAULT_CREATION_TIME
from yamaa.kernels.casts import to_text
from yamaa.kernels.dtypes import get_language_type

_ESCAPES = {chr(code): json.dumps(chr(code))[1:-1] for code in (*range(32), ord('"'), ord("\\"))}
_COLUMN_MEMBERS = "itemOID name label dataType targetDataType length displayFormat keySequence"
_dump_json = partial(json.dumps, ensure_ascii=False)


class JsonColumn(NamedTuple):
    """The metadata of one column. A member that is None is omitted."""

    item_oid: str
    name: str
    label: str
    data_type: str
    target_data_type: str | None = None
    length: int | None = None
    display_format: str | None = None
    key_sequence: int | None = None


def serialize_json(
    dataset: OutputDataset,
    columns: Sequence[JsonColumn],
    created: datetime,
    members: Mapping[str, object],
    *,
    lines: bool,
) -> Iterator[bytes]:
    """Yield the file in chunks, as NDJSON if `lines` is true. `members` has `fileOID` to `itemGroupOID`, in order."""
    metadata = _omit_none(
        {
            "datasetJSONCreationDateTime": created.isoformat(timespec="seconds"),
            "datasetJSONVersion": "1.1.0",
            **members,
            "records": len(dataset.frame),
            "name": dataset.name,
            "label": dataset.label,
        }
    )
    column_objects = [_omit_none(dict(zip(_COLUMN_MEMBERS.split(), column, strict=True))) for column in columns]
    frames = slice_frames([pl.DataFrame([dataset.frame[column.name] for column in columns])])
    if lines:
        yield _dump_json(metadata | {"columns": column_objects}).encode()
        yield from parallel_map(partial(_serialize_rows, row_prefix="\n["), frames)
        yield b"\n"
        return
    metadata_text = "".join(f'  "{name}": {_dump_json(value)},\n' for name, value in metadata.items())
    columns_text = ",".join(f"\n    {_dump_json(column)}" for column in column_objects)
    yield f'{{\n{metadata_text}  "columns": [{columns_text}\n  ],\n  "rows": ['.encode()
    for index, chunk in enumerate(parallel_map(partial(_serialize_rows, row_prefix=",\n    ["), frames)):
        yield chunk if index else chunk[1:]
    yield b"\n  ]\n}\n"


def write_json(
    dataset: OutputDataset, frames: Iterable[pl.DataFrame], path: Path, *, lines: bool = False, compress: bool = False
) -> None:
    """Write a Dataset-JSON file outside a submission."""
    columns = []
    for name, dtype in dataset.frame.schema.items():
        json_type, label = JSON_TYPES[get_language_type(dtype)], dataset.labels.get(name, "")
        columns.append(
            JsonColumn(
                f"IT.{dataset.name}.{name}",
                name,
                label,
                json_type.data_type,
                json_type.target_data_type,
                display_format=dataset.display_formats.get(name),
            )
        )
    dataset = OutputDataset(dataset.name, pl.concat(frames), dataset.labels, dataset.label)
    members = {"itemGroupOID": f"IG.{dataset.name}"}
    chunks = serialize_json(dataset, columns, DEFAULT_CREATION_TIME, members, lines=lines)
    write_chunks(_compress_chunks(chunks) if compress else chunks, path)


write_ndjson = partial(write_json, lines=True)
write_dsjc = partial(write_json, lines=True, compress=True)


def _compress_chunks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield a gzip stream whose header has no file name or time."""
    compressor = zlib.compressobj(wbits=zlib.MAX_WBITS | 16)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()


def _omit_none(members: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in members.items() if value is not None}


def _serialize_rows(frame: pl.DataFrame, row_prefix: str) -> bytes:
    cells = pl.DataFrame({str(index): _serialize_cells(values) for index, values in enumerate(frame)})
    row = pl.concat_str(pl.lit(row_prefix), pl.concat_str(pl.all(), separator=", "), pl.lit("]"))
    return bytes(cells.select(row.str.join().cast(pl.Binary)).item())


def _serialize_cells(values: pl.Series) -> pl.Series:
    text = to_text(values)
    if values.dtype == pl.String and text.str.join().str.contains(r'[\x00-\x1f"\\]').item():
        text = text.str.replace_many(_ESCAPES)
    is_unquoted = JSON_TYPES[get_language_type(values.dtype)].data_type in UNQUOTED_DATA_TYPES
    return (text if is_unquoted else '"' + text + '"').fill_null("null")

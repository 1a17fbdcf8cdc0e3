"""The table type of every public result."""

__lazy_modules__ = ["html", "polars", "pyarrow", "shutil"]

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from html import escape
from importlib import import_module
from shutil import get_terminal_size
from typing import Any

import polars as pl
import pyarrow as pa

from yamaa.types import Type

_HEAD_ROW_COUNT, _TAIL_ROW_COUNT, _CELL_WIDTH = 10, 5, 40
_ARROW_BATCH_ROWS = 65_536


class Table:
    """Rows and columns, convertible to Polars, pandas, Arrow or plain Python."""

    def __init__(self, load: Callable[[], pl.DataFrame], labels: Mapping[str, str] | None = None) -> None:
        self._load_frame = load
        self._rows: list[dict[str, Any]] | None = None
        self.labels = dict(labels or {})

    @classmethod
    def from_rows(
        cls, rows: list[dict[str, Any]], schema: Mapping[str, Type], list_columns: Collection[str] = ()
    ) -> Table:
        """A small table, which imports Polars only when a frame is requested. `list_columns` hold lists."""

        def load_frame() -> pl.DataFrame:
            classes = {name: dtype.descriptor.python_type for name, dtype in schema.items()}
            return pl.DataFrame(rows, schema=classes | {name: pl.List(classes[name]) for name in list_columns})

        table = cls(load_frame)
        table._rows, table.column_names = rows, list(schema)
        return table

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_frame": self._frame, "_load_frame": None}

    @cached_property
    def _frame(self) -> pl.DataFrame:
        return self._load_frame()

    @cached_property
    def column_names(self) -> list[str]:
        return self._frame.columns

    @property
    def num_rows(self) -> int:
        return self._frame.height if self._rows is None else len(self._rows)

    def __len__(self) -> int:
        return self.num_rows

    def to_pylist(self) -> list[dict[str, Any]]:
        return self._frame.to_dicts() if self._rows is None else [dict(row) for row in self._rows]

    def to_polars(self) -> pl.DataFrame:
        return self._frame.clone()

    def to_arrow(self) -> Any:
        """Text is `string`, and a datetime or a time counts seconds."""
        frame = self._frame
        return pa.Table.from_batches(iter_arrow_batches([frame]), to_arrow_table(frame.clear()).schema)

    def to_pandas(self) -> Any:
        """Each column keeps its Arrow type, so that integers stay exact beside a missing value."""
        return self.to_arrow().to_pandas(types_mapper=import_module("pandas").ArrowDtype)

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        """The first and last rows of every column, wrapped into blocks that fit the terminal's width."""
        lines, terminal_width = [f"yamaa.Table: {self._size_text}"], get_terminal_size().columns
        block: list[str] = []
        for name, *cells in zip(self.column_names, *self._format_preview_rows(), strict=True):
            label = [_truncate_text(self.labels.get(name, ""))] if self.labels else []
            cells = [name, *label, f"<{self._get_type_name(name)}>", *cells]
            width = max(map(len, cells))
            column = [cell.ljust(width) for cell in cells]
            column.insert(2 + len(label), "-" * width)
            if block and len(block[0]) + 2 + width > terminal_width:
                lines, block = [*lines, *block, ""], []
            block = [f"{left}  {right}" for left, right in zip(block, column, strict=True)] if block else column
        return "\n".join(line.rstrip() for line in lines + block)

    def _repr_html_(self) -> str:
        head = "".join(
            f"<th>{escape(name)}<br><small>{escape(self.labels.get(name, ''))}</small></th>"
            for name in self.column_names
        )
        rows = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in self._format_preview_rows())
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        return f'<table style="white-space:pre"><caption>{self._size_text}</caption><tr>{head}</tr>{body}</table>'

    def _get_type_name(self, name: str) -> str:
        return self._frame.schema[name].to_python().__name__

    @property
    def _size_text(self) -> str:
        return f"{self.num_rows:,} rows x {len(self.column_names)} columns"

    def _format_preview_rows(self) -> list[list[str]]:
        def format_rows(start: int, stop: int) -> list[list[str]]:
            rows: Sequence[Mapping[str, object]]
            rows = self._frame[start:stop].to_dicts() if self._rows is None else self._rows[start:stop]
            return [[_truncate_text(format_cell(row[name])) for name in self.column_names] for row in rows]

        if len(self) <= _HEAD_ROW_COUNT + _TAIL_ROW_COUNT:
            return format_rows(0, len(self))
        ellipsis_row = ["..."] * len(self.column_names)
        return [*format_rows(0, _HEAD_ROW_COUNT), ellipsis_row, *format_rows(len(self) - _TAIL_ROW_COUNT, len(self))]


def to_arrow_table(frame: pl.DataFrame) -> Any:
    table = frame.to_arrow()
    types = {
        pa.large_string(): pa.string(),
        pa.large_list(pa.large_string()): pa.list_(pa.string()),
        pa.timestamp("us"): pa.timestamp("s"),
        pa.time64("ns"): pa.time32("s"),
    }
    return table.cast(pa.schema([field.with_type(types.get(field.type, field.type)) for field in table.schema]))


def iter_arrow_batches(frames: Iterable[pl.DataFrame]) -> Iterator[Any]:
    """Convert a slice at a time, since an Arrow `string` array holds at most 2 GiB. No batch is empty."""
    for frame in frames:
        for rows in frame.iter_slices(_ARROW_BATCH_ROWS):
            yield from to_arrow_table(rows.rechunk()).to_batches()


def format_cell(value: object) -> str:
    """Format `value` for a preview. A missing value is an en dash."""
    match value:
        case None:
            return "\N{EN DASH}"
        case float():
            return repr(value).removesuffix(".0")
        case datetime():
            return value.isoformat()
        case str() if not value or not value.isprintable():
            return repr(value)
    return str(value)


def _truncate_text(text: str) -> str:
    return text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 3] + "..."

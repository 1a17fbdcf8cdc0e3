"""Spills selected rows of each partition, and restores them as one batch in unpartitioned order."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from yamaa.engine.partitioned.spill import SpillBlock, SpillFile
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.vector import Vector

SEQUENCE_KEY = "#sequence"
_CONTEXT_PREFIX = "#context "


@dataclass
class SpilledRows:
    """Rows of a batch on disk, with their context columns."""

    row_label: str
    names: list[str]
    block: SpillBlock | None
    height: int
    is_broadcast: bool = False
    """Whether other partitions may contain the same records."""

    @classmethod
    def from_batch(
        cls,
        batch: Batch,
        rows: pl.Series,
        context_columns: Mapping[str, Vector],
        sequence: pl.Series,
        spill: SpillFile,
        kept_columns: Collection[str] | None = None,
    ) -> SpilledRows:
        values = {name: vector for name, vector in batch.values.items() if kept_columns is None or name in kept_columns}
        values |= {_CONTEXT_PREFIX + name: vector for name, vector in context_columns.items()}
        if not len(rows) and kept_columns is None:
            return cls(batch.row_label, [*values], None, 0)
        table = pl.DataFrame(
            {name: vector.gather(rows) for name, vector in values.items()} | {SEQUENCE_KEY: sequence.cast(pl.Int64)}
        )
        return cls(batch.row_label, [*values], spill.append(table), len(rows))

    def read_first_sequence_number(self) -> int:
        assert self.block
        return int(self.block.read([SEQUENCE_KEY]).item(0, 0))


def restore_rows(samples: Sequence[SpilledRows]) -> tuple[Batch, dict[str, Vector]]:
    """Return the rows of all `samples` and their context columns. Each column is read on first use."""
    spilled = [sample for sample in samples if sample.block]
    blocks = [sample.block for sample in spilled if sample.block]
    if not blocks:
        return Batch(0, {}, samples[0].row_label), {}
    sequence = _read_column(blocks, SEQUENCE_KEY)
    order = sequence.to_frame().select(pl.arg_sort_by(SEQUENCE_KEY, maintain_order=True)).to_series()
    if any(sample.is_broadcast for sample in spilled):
        partition = pl.concat([pl.repeat(number, sample.height, eager=True) for number, sample in enumerate(spilled)])
        is_first_copy = pl.DataFrame({"partition": partition, SEQUENCE_KEY: sequence}).select(
            pl.col("partition") == pl.col("partition").min().over(SEQUENCE_KEY)
        )
        order = order.filter(is_first_copy.to_series().gather(order))
    names = [
        name
        for name in spilled[0].names
        if all(name in sample.names for sample in (spilled if name.startswith(_CONTEXT_PREFIX) else samples))
    ]
    schema = blocks[0].read().schema
    values: dict[str, Vector] = {name: _SpilledVector(blocks, name, schema[name], order) for name in names}
    context_columns = {
        name.removeprefix(_CONTEXT_PREFIX): values.pop(name) for name in names if name.startswith(_CONTEXT_PREFIX)
    }
    return Batch(len(order), values, spilled[0].row_label), context_columns


class _SpilledVector(Vector):
    def __init__(self, blocks: list[SpillBlock], name: str, dtype: pl.DataType, order: pl.Series) -> None:
        self.blocks, self.name, self.dtype, self.order, self.height = blocks, name, dtype, order, len(order)

    def _compute_series(self) -> pl.Series:
        return _read_column(self.blocks, self.name).gather(self.order)

    def gather(self, index: pl.Series) -> pl.Series:
        return _read_column(self.blocks, self.name).gather(self.order.gather(index))


def _read_column(blocks: list[SpillBlock], name: str) -> pl.Series:
    return pl.concat([block.read([name]) for block in blocks], how="vertical_relaxed").to_series()

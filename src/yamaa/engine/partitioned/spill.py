"""Tables spilled to disk. Each writer has its own file, so a task can be retried after a crash."""

import os
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import polars as pl


class SpillBlock(NamedTuple):
    """The byte range of one table in a spill file."""

    path: Path
    offset: int
    size: int

    def read(self, columns: list[str] | None = None) -> pl.DataFrame:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return pl.read_ipc_stream(BytesIO(file.read(self.size)), columns=columns)


class SpillFile:
    def __init__(self, directory: Path) -> None:
        self.path, self.size = directory / f"{os.urandom(8).hex()}.arrows", 0

    def append(self, table: pl.DataFrame) -> SpillBlock:
        data = BytesIO()
        table.write_ipc_stream(data, compression="lz4")
        with self.path.open("ab") as file:
            block = SpillBlock(self.path, self.size, file.write(data.getbuffer()))
        self.size += block.size
        return block


def read_blocks(blocks: Iterable[SpillBlock]) -> Iterator[pl.DataFrame]:
    return map(SpillBlock.read, blocks)

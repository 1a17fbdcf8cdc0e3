"""Dictionary-encoded text is read from and written to Parquet as plain text is."""

import random
from datetime import time

import polars as pl
import pyarrow.parquet as pq
import pytest

from yamaa import formats
from yamaa.engine.output import to_categorical_data_frame, to_data_frame
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.config import ExecutionConfig, use_config

TEXTS = ["a", "", "é", "a text that is longer than twelve bytes", None]


@pytest.mark.parametrize("keep_empty", [False, True])
@pytest.mark.parametrize("use_dictionary", [False, True])
def test_encoded_read_has_the_values_of_a_plain_read(source, keep_empty, use_dictionary):
    rng = random.Random(1)
    columns = {f"^C{count}$": rng.choices(TEXTS[:count], k=300) for count in range(1, 6)}
    columns |= {"EMPTY": [""] * 300, "NONE": [None] * 300, "ID": [*map(str, range(300))], "X": ["1"] * 300}
    options = source("a.parquet", keep_empty=keep_empty, X="int")
    table = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String)).to_arrow()
    pq.write_table(table, options.path, row_group_size=70, use_dictionary=use_dictionary)
    with use_config(ExecutionConfig(min_parallel_rows=2, min_factorize_rows=2)):
        encoded = formats.read_table(options, coded=True)
    assert [column.name for column in encoded if not isinstance(column.dtype, pl.Categorical)] == ["ID", "X"]
    expected = [column.to_list() for column in formats.read_table(options)]
    assert [Vector.from_series(column).series.to_list() for column in encoded] == expected


@pytest.mark.parametrize("other_value", [1, time(12)])
@pytest.mark.parametrize("seed", range(3))
def test_encoded_write_has_the_bytes_of_a_plain_write(tmp_path, seed, other_value):
    rng = random.Random(seed)
    dictionary = Vector(pl.Series([*TEXTS, "a", "a value that no row has"]))
    index = pl.Series(rng.choices([*range(6), None], k=200), dtype=pl.UInt32)
    columns = {
        "A": dictionary.take(index),
        "B": Vector(pl.Series([other_value] * 200)),
        "C": dictionary.take(index.clear(200)),
        "D": dictionary.take(index.fill_null(0) * 0),
    }
    encoded = to_categorical_data_frame(columns)
    assert isinstance(encoded["A"].dtype, pl.Categorical)
    formats.write_table(formats.OutputDataset("D", encoded), tmp_path / "encoded.parquet")
    formats.write_table(formats.OutputDataset("D", to_data_frame(columns)), tmp_path / "plain.parquet")
    assert (tmp_path / "encoded.parquet").read_bytes() == (tmp_path / "plain.parquet").read_bytes()

import polars as pl
import pytest

from yamaa.engine.vectors.supersets import collect_value_superset
from yamaa.engine.vectors.vector import ChunkedVector, Vector
from yamaa.types import Type

SOURCE = Vector(pl.Series([1, 2, None, 4]))
LONG_SOURCE = Vector(pl.Series(range(100)))


def take_rows(values, *indices):
    return values.take(pl.Series(indices, dtype=pl.UInt32))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (SOURCE, [1, 2, None, 4]),
        (Vector.repeat(7, Type.INT, 5), [7]),
        (take_rows(SOURCE, 0, 0, 3), [1, 2, None, 4]),
        (take_rows(LONG_SOURCE, 5, 3), [5, 3]),
        (ChunkedVector([SOURCE, take_rows(SOURCE, 1), Vector.repeat(7, Type.INT, 2)]), [1, 2, None, 4, 7]),
    ],
)
def test_each_short_source_is_read_once(values, expected):
    assert collect_value_superset(values).to_list() == expected

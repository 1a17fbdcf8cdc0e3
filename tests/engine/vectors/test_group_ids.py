"""Group ids order and distinguish rows as their values do."""

import random

import polars as pl
import pytest

from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.group_ids import GroupIds
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.config import ExecutionConfig, use_config

DOMAINS = [["a"], ["a", None], ["a", "b"], [None], [-(2**40), 1 - 2**40], [2**32 - 1, 2**32, None], [*range(-99, 99)]]


@pytest.mark.parametrize("seed", range(4))
def test_shared_sorts_and_uniqueness_match_polars(seed):
    rng = random.Random(seed)
    height = rng.choice([12, 40])
    frame = pl.DataFrame({str(i): rng.choices(domain, k=height) for i, domain in enumerate(DOMAINS)})
    frame = frame.cast({pl.Null: pl.String})
    batch = Batch(height, {column.name: Vector(column) for column in frame})
    for _ in range(150):
        names = rng.sample(frame.columns, rng.randint(1, 3))
        descending, nulls_last = (rng.choices([False, True], k=len(names)) for _ in range(2))
        ids = [
            GroupIds.from_vector(batch.values[name], descending=is_descending, nulls_last=is_last)
            for name, is_descending, is_last in zip(names, descending, nulls_last, strict=True)
        ]
        split = rng.randint(0, len(ids))
        order = batch.arg_sort(GroupIds.combine(ids[:split], height), GroupIds.combine(ids[split:], height))
        expected = frame.with_row_index().sort(names, descending=descending, nulls_last=nulls_last, maintain_order=True)
        assert [*(range(height) if order is None else order)] == expected["index"].to_list()
        assert GroupIds.combine(ids, height).is_unique == (frame[names].n_unique() == height)


@pytest.mark.parametrize("is_sorted", [False, True])
def test_sizes_and_extremes_do_not_depend_on_the_algorithm(is_sorted):
    rng = random.Random(0)
    numbers, ranks = rng.choices(range(30), k=50), rng.choices(range(3), k=50)
    numbers = sorted(numbers) if is_sorted else numbers
    groups, order = GroupIds(pl.Series(numbers, dtype=pl.UInt32), 30), GroupIds(pl.Series(ranks, dtype=pl.UInt32), 3)
    members = [sorted((row for row in range(50) if numbers[row] == id), key=ranks.__getitem__) for id in range(30)]
    assert groups.sizes.to_list() == [*map(len, members)]
    for keep, index in ("first", 0), ("last", -1):
        assert groups.arg_extreme(order, keep).to_list() == [rows[index] if rows else None for rows in members]


def test_repetitive_floats_are_ordered_by_value():
    values = pl.Series(random.Random(0).choices([None, 1.5, -2.0, 0.0, 7e9], k=20_000))
    assert GroupIds.from_vector(Vector(values)).numbers.to_list() == values.rank("dense").fill_null(0).to_list()


@pytest.mark.parametrize("sizes", [(2**16, 2**16 - 1), (2**31 + 5, 2), (3, 2**32 - 1, 2**20), (2**31, 2**31, 2**31)])
@pytest.mark.parametrize("slice_rows", [4, 1000])
def test_ids_near_the_limits_of_their_dtype_keep_their_order(sizes, slice_rows):
    rng = random.Random(0)
    columns = [rng.choices([0, 1, size - 2, size - 1], k=60) for size in sizes]
    keys = [GroupIds(pl.Series(column, dtype=pl.UInt32), size) for column, size in zip(columns, sizes, strict=True)]
    with use_config(ExecutionConfig(slice_rows=slice_rows)):
        order = GroupIds.combine(keys, 60).arg_sort()
    assert order.to_list() == sorted(range(60), key=lambda row: [column[row] for column in columns])

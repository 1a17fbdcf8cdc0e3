"""Every vector representation behaves like its flat series."""

import random
from itertools import compress

import polars as pl
import pytest

from yamaa.engine.vectors.group_ids import make_shared_ids
from yamaa.engine.vectors.union import CaseBranch, case_when
from yamaa.engine.vectors.vector import Vector, compute_elementwise
from yamaa.kernels.config import ExecutionConfig, use_config
from yamaa.types import Type

HEIGHT = 400
VALUES = {Type.STR: ["a", "b", "", "é", None], Type.INT: [-3, 0, 1, 7, None], Type.FLOAT: [-0.0, 0.0, 2.5, None]}


@pytest.fixture(autouse=True)
def low_thresholds():
    with use_config(ExecutionConfig(min_dictionary_rows=16, min_factorize_rows=16, slice_rows=70)):
        yield


def make_vector(rng, dtype, height, depth=3):
    """Return a random vector and its expected values."""
    kind = rng.choice(
        ["flat", "constant", *["dictionary", "dictionary", "filtered", "chunked", "encoded"] * (depth > 0)]
    )
    if kind == "constant":
        return Vector.repeat(value := rng.choice(VALUES[dtype]), dtype, height), [value] * height
    if kind == "dictionary":
        source, values = make_vector(rng, dtype, rng.choice([0, 3, 40, height]), depth - 1)
        index = rng.choices([*range(len(values)), *[None] * rng.randint(not values, 1)], k=height)
        return source.take(pl.Series(index, dtype=pl.UInt32)), [None if i is None else values[i] for i in index]
    if kind == "filtered":
        mask = [True] * height + [False] * rng.choice([0, 5, 3 * height])
        rng.shuffle(mask)
        source, values = make_vector(rng, dtype, len(mask), depth - 1)
        mask = pl.Series(mask, dtype=pl.Boolean)
        return source.take(mask.arg_true(), mask), [*compress(values, mask)]
    if kind == "chunked":
        split_index = rng.randint(0, height)
        (top, above), (bottom, below) = (
            make_vector(rng, dtype, size, depth - 1) for size in (split_index, height - split_index)
        )
        return Vector.concat([top, bottom]), above + below
    if kind == "encoded":
        vector, values = make_vector(rng, dtype, height, depth - 1)
        assert vector.encoding.dictionary[vector.encoding.codes].to_list() == values
        return vector, values
    values = rng.choices(VALUES[dtype], k=height)
    return Vector(pl.Series(values, dtype=Vector.repeat(None, dtype, 0).dtype)), values


@pytest.mark.parametrize("dtype", VALUES)
@pytest.mark.parametrize("seed", range(3))
def test_every_representation_gives_the_values_of_the_flat_series(dtype, seed):
    rng = random.Random(seed)
    for _ in range(40):
        (a, xs), (b, ys) = make_vector(rng, dtype, HEIGHT), make_vector(rng, dtype, HEIGHT)
        mask, pairs = rng.choices([True, False], k=HEIGHT), list(zip(xs, ys, strict=True))
        assert a.null_mask.to_list() == [x is None for x in xs]
        assert a.is_complete == (None not in xs)
        assert compute_elementwise(pl.Expr.eq_missing, a, b).series.to_list() == [x == y for x, y in pairs]
        is_first = compute_elementwise(lambda x: x == VALUES[dtype][0], a)
        assert is_first.true_mask.to_list() == [x == VALUES[dtype][0] for x in xs]
        assert is_first.series.to_list() == [None if x is None else x == VALUES[dtype][0] for x in xs]
        ids = make_shared_ids([a, b]).numbers.rank("dense")
        assert ids.to_list() == pl.Series(xs + ys, dtype=a.dtype).rank("dense").fill_null(0).rank("dense").to_list()
        chosen = case_when([CaseBranch(pl.Series(mask), a), CaseBranch(None, b)], dtype)
        assert repr(chosen.series.to_list()) == repr([pair[not m] for m, pair in zip(mask, pairs, strict=True)])
        assert repr(a.map_expression(lambda x: x).series.to_list()) == repr(xs)
        dictionary, index = a.to_range_encoded().get_dictionary()
        assert repr(dictionary.take(index).series.to_list()) == repr(xs)
        assert a.encoding.dictionary[a.encoding.codes].to_list() == xs

"""The encoder gives the values of a plain cast on each of its paths."""

import random

import polars as pl
import pytest

from yamaa.kernels.categorical import CategoricalEncoder
from yamaa.kernels.config import ExecutionConfig, use_config


@pytest.mark.parametrize("slots_per_category", [1, 16])
@pytest.mark.parametrize("seed", range(3))
def test_encoded_batches_keep_their_values_and_share_codes(monkeypatch, seed, slots_per_category):
    monkeypatch.setattr("yamaa.kernels.categorical._SLOTS_PER_CATEGORY", slots_per_category)
    rng, encoder, batches = random.Random(seed), CategoricalEncoder(), []
    texts = ["", None, *(f"{'long prefix é' * (i % 2)}{i}" for i in range(400))]
    for number in range(40):
        pool = texts[: rng.choice([1, 2, 5, 10 * number + 3])]
        run_length = rng.choice([1, 1, 20, 500])
        values = [value for value in rng.choices(pool, k=200) for _ in range(run_length)]
        batches.append(values[: rng.choice([0, 1, 200])])
    with use_config(ExecutionConfig(min_factorize_rows=2, encoding_sample_rows=16, slice_rows=35)):
        encoded = pl.concat(encoder.encode(pl.Series("^a$", batch, dtype=pl.String)) for batch in batches)
    expected = [value for batch in batches for value in batch]
    assert (encoded.name, encoded.to_list()) == ("^a$", expected)
    assert len(set(encoded.alias("").to_physical())) == len(set(expected))

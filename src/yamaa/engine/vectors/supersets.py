"""Reads the values that a vector can have from its dictionaries and sources, without gathering its rows."""

import polars as pl

from yamaa.engine.vectors.vector import ChunkedVector, ConstantVector, DictionaryVector, Vector


def collect_value_superset(values: Vector) -> pl.Series:
    """Return a series with each non-null value of `values`, and possibly duplicates and values of other rows."""
    pending, visited, parts = [values], {values}, list[pl.Series]()
    for vector in pending:
        sources: list[Vector] = []
        match vector:
            case ConstantVector():
                parts.append(vector.scalar)
            case ChunkedVector() if not vector.is_encoded:
                sources = [*vector.chunks]
            case DictionaryVector() if vector.source.dictionary_size <= 2 * values.height:
                sources = [vector.source]
            case _:
                parts.append(vector.get_dictionary()[0].series)
        pending += [source for source in dict.fromkeys(sources) if source not in visited]
        visited.update(sources)
    return pl.concat(parts)

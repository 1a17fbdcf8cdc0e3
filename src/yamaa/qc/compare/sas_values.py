"""Convert the SAS numbers of a compared dataset to the dates and times that their formats display."""

from copy import replace

import polars as pl

from yamaa.formats.sas.display_formats import get_displayed_type
from yamaa.formats.sas.types import SAS_TYPES
from yamaa.kernels.casts import to_text
from yamaa.kernels.series import set_null_where
from yamaa.qc.compare.cells import infer_temporal_type
from yamaa.qc.compare.datasets import ComparedDataset
from yamaa.qc.compare.special_values import find_special_values
from yamaa.types import Type


def decode_sas_numbers(dataset: ComparedDataset, other: ComparedDataset) -> ComparedDataset:
    """Decode each formatted column of `dataset`, unless `other` has it as plain numbers or as other text."""
    columns, special_values = [], dict(dataset.special_values)
    for name in dataset.display_formats:
        if (dtype := _get_encoded_type(dataset, name)) and name in other.frame and _is_chronological(other, name):
            values, special = _decode_numbers(dataset.frame[name], dtype)
            columns.append(values.alias(name))
            if special.count():
                special_values[name] = special.fill_null(special_values[name]) if name in special_values else special
    return replace(dataset, frame=dataset.frame.with_columns(columns), special_values=special_values)


def _get_encoded_type(dataset: ComparedDataset, name: str) -> Type | None:
    is_number = dataset.is_sas and dataset.frame[name].dtype == pl.Float64
    return get_displayed_type(dataset.display_formats.get(name, "")) if is_number else None


def _is_chronological(dataset: ComparedDataset, name: str) -> bool:
    values = dataset.frame[name]
    return values.dtype.is_temporal() or bool(_get_encoded_type(dataset, name) or infer_temporal_type(values))


def _decode_numbers(numbers: pl.Series, dtype: Type) -> tuple[pl.Series, pl.Series]:
    """Return the values and the special values. A number that is no value of `dtype` is special as it stands."""
    encoding = SAS_TYPES[dtype].numeric_encoding
    assert encoding
    values = encoding.decode(numbers)
    special = to_text(set_null_where(numbers, values.is_not_null()))
    if dtype is Type.DATE or not special.count():
        return values, special
    # A double near 2e9 seconds resolves a quarter of a microsecond.
    microseconds = (set_null_where(numbers, values.is_not_null()) * 1e6).round().cast(pl.Int64, strict=False)
    seconds = encoding.decode((microseconds // 10**6).cast(pl.Float64))
    ticks = microseconds % 10**6 * (1000 if dtype is Type.TIME else 1)
    fractions = find_special_values((seconds.to_physical() + ticks).cast(seconds.dtype))
    return values, special if fractions is None else fractions.fill_null(special)

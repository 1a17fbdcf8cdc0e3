"""Completes the metadata of a package from its saved datasets. A field that is declared is never replaced."""

import re
from copy import replace

import polars as pl

from yamaa.compiler.metadata.datasets import get_domain_prefix
from yamaa.compiler.metadata.iso8601 import INVALID_DATE_PATTERN, ISO_PATTERNS
from yamaa.compiler.metadata.items import ItemDef, get_define_type
from yamaa.compiler.model.submission import DataType
from yamaa.kernels.casts import to_text
from yamaa.submission.package import SubmissionPackage
from yamaa.submission.transport import iter_item_values, measure_items

_ISO_TYPES_BY_NAME: dict[str, tuple[DataType, ...]] = {
    r"\w+DTC": ("date", "datetime", "partialDate", "partialDatetime", "incompleteDatetime", "intervalDatetime"),
    r"\w+(DUR|ELTM|EVLINT|STINT|ENINT)": ("durationDatetime",),
}
"""The data types that a text variable may have by its name, narrowest first."""
_REQUIRED_NAMES = "STUDYID|DOMAIN|USUBJID|PARAMCD|PARAM|{prefix}(SEQ|TESTCD|TEST|TERM|TRT)"


def measure_metadata(package: SubmissionPackage) -> None:
    """Replace the items of each dataset by items that have a data type, a length and significant digits."""
    datasets = [dataset for dataset in package.datasets if not dataset.is_reproduced]
    text_lengths = {} if package.section.transport else measure_items(datasets)[0]
    for dataset in datasets:
        dataset.items = [_measure_item(item, values, text_lengths) for item, values in iter_item_values(dataset)]


def _measure_item(item: ItemDef, values: pl.Series, text_lengths: dict[ItemDef, int]) -> ItemDef:
    metadata = item.metadata.replace()
    required_names = _REQUIRED_NAMES.format(prefix=re.escape(get_domain_prefix(item.spec)))
    if metadata.mandatory is None and not metadata.core and re.fullmatch(required_names, item.column.name):
        metadata.mandatory = not values.has_nulls()
    if get_define_type(item.column.type).is_numeric:
        integer_width, decimals = _measure_numbers(values)
        metadata.length = item.length or integer_width + max(decimals, metadata.significant_digits or 0)
        if item.column.type == "float" and metadata.significant_digits is None:
            metadata.significant_digits = min(decimals, max(metadata.length - integer_width, 0))
    elif item.data_type == "text" and not item.length:
        metadata.data_type = metadata.data_type or (None if metadata.codelist else _find_iso_type(item, values))
        metadata.length = text_lengths.get(item) if metadata.data_type in (None, "text") else None
    return replace(item, metadata=metadata)


def _measure_numbers(values: pl.Series) -> tuple[int, int]:
    """Return the most characters before the decimal point, and the most digits after it."""
    if values.null_count() == len(values):
        return 1, 0
    if values.dtype.is_integer():
        return max(len(str(values.min())), len(str(values.max()))), 0
    parts = to_text(values.drop_nulls().unique()).str.split_exact(".", 1).struct.unnest()
    integer_width, decimals = parts.select(pl.all().str.len_bytes().max().fill_null(0)).row(0)
    return integer_width, decimals


def _find_iso_type(item: ItemDef, values: pl.Series) -> DataType | None:
    for name_pattern, data_types in _ISO_TYPES_BY_NAME.items():
        if re.fullmatch(name_pattern, item.column.name):
            texts = values.drop_nulls().unique()
            if not texts.str.contains(INVALID_DATE_PATTERN).any():
                return next(
                    (each for each in data_types if texts.str.contains(f"^({ISO_PATTERNS[each]})$").all()), None
                )
    return None

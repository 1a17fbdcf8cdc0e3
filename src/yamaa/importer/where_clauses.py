"""Generate the `where` of a value-level entry or an analysis dataset from imported range checks."""

import re
from contextlib import suppress
from typing import get_args

from yamaa.compiler.metadata.where_values import ORDERING_OPERATORS, from_sas_number, parse_where_value
from yamaa.compiler.model.submission import Comparator
from yamaa.importer.metadata import Fields, ImportedDataset, ImportedMetadata, RangeCheck
from yamaa.types import Type


def build_where(
    checks: list[RangeCheck], dataset: ImportedDataset, metadata: ImportedMetadata, owner: str | None = None
) -> Fields | None:
    """Return None if the language cannot express `checks`. `owner` is the column of a value-level entry."""
    where: Fields = {}
    for check in checks:
        is_own = check.dataset in ("", dataset.name)
        name = check.variable if is_own else f"{check.dataset}.{check.variable}"
        comparator, values = check.comparator, [*dict.fromkeys(check.values)]
        if name in where or not values or comparator not in get_args(Comparator):
            return None
        if len(values) > 1 and comparator in ("EQ", "NE"):
            comparator = "IN" if comparator == "EQ" else "NOTIN"
        is_ordered, dtype = comparator in ORDERING_OPERATORS, dataset.column_types.get(name)
        if (is_own and dtype is None) or (is_ordered and len(values) > 1):
            return None
        if dtype and dtype not in Type.STR | Type.NUMBER and (is_ordered or not metadata.is_reproduced):
            values = [_convert_sas_number(value, dtype) for value in values]
        is_typed = dtype and dtype != Type.STR and all(parse_where_value(each, dtype) is not None for each in values)
        if metadata.is_reproduced:
            dataset.requires_verbatim |= not is_own or (is_ordered and not is_typed)
        else:
            is_valid = is_typed if is_ordered else (dtype == Type.STR or (is_typed and not owner)) and all(values)
            if not is_valid or name == owner:
                return None
            if len(values) == 1:
                comparator = {"IN": "EQ", "NOTIN": "NE"}.get(comparator, comparator)
        is_default = comparator == ("IN" if len(values) > 1 else "EQ")
        where[name] = values if is_default else {"comparator": comparator, "values": values}
    return where


def format_range_checks(checks: list[RangeCheck]) -> str:
    return " and ".join(" ".join([*filter(None, check[:3]), ", ".join(check.values)]) for check in checks)


def _convert_sas_number(text: str, dtype: Type) -> str:
    """Return the ISO 8601 form of a SAS date, datetime or time, or `text` itself if it is not one."""
    with suppress(OverflowError):
        if re.fullmatch(r"-?[0-9]{1,12}", text):
            return from_sas_number(int(text), dtype).isoformat()
    return text

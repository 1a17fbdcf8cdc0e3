"""Detect the header row of a table that may have title rows above it."""

from collections.abc import Sequence, Set

from yamaa.diagnostics import Condition
from yamaa.formats.reader import PhysicalField, Reader, normalize_name

MAX_HEADER_SEARCH_ROWS = 50


def score_header(cells: Sequence[str], expected_names: Set[str]) -> float:
    """Count the `expected_names` in `cells`. Case-sensitive matches break a tie, as between names and labels."""
    normalized_matches = len({*map(normalize_name, cells)} & {*map(normalize_name, expected_names)})
    return normalized_matches + len({*cells} & expected_names) / (len(expected_names) + 1)


def parse_header_fields(reader: Reader, cells: Sequence[str], header_location: str) -> list[PhysicalField]:
    """Return a field for each distinct non-blank header cell. A repeated name is an error only if it is read."""
    names = [name for name in cells if name.strip()]
    if not names:
        raise reader.make_error(
            Condition.SOURCE_HEADER_ABSENT, "has no header", "Put the field names in the first row."
        )
    reader.check_unique_names(names, header_location)
    return [PhysicalField(name) for name in dict.fromkeys(names)]

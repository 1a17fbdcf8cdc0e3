"""The type mapping of Dataset-JSON."""

from typing import NamedTuple

from yamaa.types import Type, make_type_mapping

_TEXT_DATA_TYPES = ("string", "URI")
_NUMBER_DATA_TYPES = ("integer", "float", "double", "decimal")


class JsonType(NamedTuple):
    default_for: tuple[str, ...]
    """The values of `dataType` that are read as this type by default. The writer uses the first."""
    readable_from: tuple[str, ...]
    """The other values of `dataType` for which `types` may declare this type."""
    target_data_type: str | None = None

    @property
    def data_type(self) -> str:
        return self.default_for[0]


JSON_TYPES = make_type_mapping(
    {
        Type.STR: JsonType(_TEXT_DATA_TYPES, ("decimal", "date", "datetime", "time")),
        Type.INT: JsonType(("integer",), _TEXT_DATA_TYPES + _NUMBER_DATA_TYPES),
        Type.FLOAT: JsonType(("float", "double", "decimal"), _TEXT_DATA_TYPES + _NUMBER_DATA_TYPES),
        Type.DATE: JsonType(("date",), _TEXT_DATA_TYPES, target_data_type="integer"),
        Type.DATETIME: JsonType(("datetime",), _TEXT_DATA_TYPES, target_data_type="integer"),
        Type.TIME: JsonType(("time",), _TEXT_DATA_TYPES, target_data_type="integer"),
    }
)
DEFAULT_TYPES = {data_type: column_type for column_type, entry in JSON_TYPES.items() for data_type in entry.default_for}
"""The default column type of each `dataType` that can be read."""
UNQUOTED_DATA_TYPES = ("integer", "float", "double")
"""The values of `dataType` whose cells are not JSON strings."""


def get_readable_types(data_type: str) -> Type:
    """Return the union of the column types that a column with this `dataType` can be read as."""
    readable_types = Type.NULL
    for column_type, entry in JSON_TYPES.items():
        if data_type in entry.default_for + entry.readable_from:
            readable_types |= column_type
    return readable_types

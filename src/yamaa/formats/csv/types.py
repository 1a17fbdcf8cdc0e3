"""The type mapping of CSV. By default a cell is converted with `parse_text` and `to_text`."""

from msgspec import Struct

from yamaa.types import Type, make_type_mapping


class CsvType(Struct, frozen=True):
    native_read: bool = False
    """Whether the faster parser of Polars is tried first. It must accept no text that `type_coercion` rejects."""
    native_write: bool = False
    """Whether the faster formatter of Polars is used. It must produce the same text as `to_text`."""
    may_need_quotes: bool = False
    uses_decimals: bool = False
    """Whether `OutputDataset.decimals` applies."""


CSV_TYPES = make_type_mapping(
    {
        Type.STR: CsvType(may_need_quotes=True),
        Type.INT: CsvType(native_read=True, native_write=True),
        Type.FLOAT: CsvType(native_read=True, uses_decimals=True),
        Type.DATE: CsvType(),
        Type.DATETIME: CsvType(),
        Type.TIME: CsvType(),
    }
)

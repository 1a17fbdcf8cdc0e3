"""The base class of the SAS Transport and sas7bdat readers."""

__lazy_modules__ = ["polars", "yamaa.kernels.distinct", "yamaa.kernels.series"]

import codecs

import polars as pl

from yamaa.diagnostics import Condition
from yamaa.formats.reader import LogicalField, PhysicalField, Reader
from yamaa.formats.sas.display_formats import get_displayed_type
from yamaa.kernels.distinct import map_in_python
from yamaa.kernels.series import replace_where
from yamaa.types import Type

RAW_ENCODING = "ISO-8859-1"
"""Maps each byte to one character."""
PADDING = " \0"
_PRINTABLE_ASCII = bytes(range(32, 127))


class SasReader(Reader):
    """SAS stores text and floats. `types` may declare a float as any other type in `SAS_TYPES` except `str`."""

    format_error_condition = Condition.SOURCE_SAS_INVALID
    uses_sas_epoch = stores_labels = True

    def make_field(self, name: str, label: str, display_format: str, *, is_text: bool) -> PhysicalField:
        """In a specification, a number has the type that its format displays, and `float` as its fallback."""
        if display_format.strip("."):
            self.display_formats[name] = display_format if "." in display_format else f"{display_format}."
        field = PhysicalField(name, Type.STR if is_text else Type.FLOAT, label)
        if not is_text and self.options.projection is not None and (type := get_displayed_type(display_format)):
            return field._replace(type=type, fallback_type=Type.FLOAT)
        return field

    def validate_field_type(self, field: LogicalField, physical_field: PhysicalField) -> None:
        if (field.type is Type.STR) != (physical_field.type is Type.STR):
            storage = "text" if physical_field.type is Type.STR else "numbers"
            message = f"stores {field.name} as {storage}, but types declares {field.type}"
            hint = f"Remove {field.name} from types, and convert it in a derivation."
            raise self.make_format_error(message, "field_type", hint)
        displayed_type = get_displayed_type(display_format := self.display_formats.get(field.physical_name, ""))
        if displayed_type and field.type not in Type.STR | Type.NUMBER | displayed_type:
            message = f"has the format {display_format} for {field.name}"
            message += f", so it is a {displayed_type}, but types declares {field.type}"
            hint = f"Declare it as {displayed_type}, and convert it in a derivation."
            raise self.make_format_error(message, "field_type", hint)

    def decode_text(self, raw_values: pl.Series, record_offset: int = 0) -> pl.Series:
        """Remove the padding of `raw_values`, which are in `RAW_ENCODING`, and decode them."""

        def decode_or_raise(raw_text: str) -> str:
            try:
                return self.decode_value(raw_text.encode(RAW_ENCODING), raw_values.name)
            except UnicodeError:
                invalid_values.append(raw_text)
                return ""

        raw_values, invalid_values = raw_values.str.strip_chars_end(PADDING), list[str]()
        if _PRINTABLE_ASCII.decode(self.encoding, "replace") == _PRINTABLE_ASCII.decode():
            is_encoded = raw_values.str.contains("[^ -~]")  # ISO 2022 has only 7-bit bytes, but also escapes
        else:
            is_encoded = raw_values.is_not_null()
        text = replace_where(
            raw_values, is_encoded, raw_values, lambda values: map_in_python(values, decode_or_raise, pl.String())
        )
        if invalid_values:
            index = raw_values.is_in(invalid_values).arg_true()[0]
            message = f"record {record_offset + index + 1}: {raw_values.name} is not {self.encoding} text"
            hint = "Set the encoding of the input to that of the SAS session that wrote it, such as windows-1252."
            if self.decode_whole_characters(raw_values[index].encode(RAW_ENCODING)) is not None:
                message += ", or ends in an incomplete character"
                hint += " If SAS truncated the value, increase the variable's length and export it again."
            raise self.make_format_error(message, "encoding", hint)
        return self.reject_embedded_nul(text, record_offset)

    def decode_value(self, data: bytes, field_name: str) -> str:
        return data.decode(self.encoding)

    def decode_whole_characters(self, data: bytes) -> str | None:
        """Decode `data` without its incomplete last character. Return None if it has another error."""
        try:
            return codecs.getincrementaldecoder(self.encoding)().decode(data)
        except UnicodeError:
            return None

    def reject_embedded_nul(self, text: pl.Series, record_offset: int) -> pl.Series:
        if len(indices := text.str.contains("\0", literal=True).arg_true()):
            message = f"record {record_offset + indices[0] + 1}: {text.name} contains a NUL character"
            raise self.make_format_error(message, "encoding")
        return text

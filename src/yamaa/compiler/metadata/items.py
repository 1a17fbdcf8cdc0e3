"""The effective submission metadata of a column or a value-level entry, after defaults and inheritance."""

import re

from msgspec import Struct

from yamaa.compiler.model.checks import MaxLength
from yamaa.compiler.model.field_info import get_fields
from yamaa.compiler.model.spec import Column, Specification
from yamaa.compiler.model.submission import ColumnMetadata, ItemMetadata, MetadataMode, ValueMetadata
from yamaa.types import Type, make_type_mapping


class DefineType(Struct, frozen=True):
    """How Define-XML and the transport files represent a column type."""

    data_type: str
    adam_format: str | None = None
    """If set, ADaM submits the value as a number with this SAS format."""
    is_numeric: bool = False
    """Whether every model submits the value as a number."""
    is_tabulation_type: bool = True
    """Whether SDTM and SEND allow an output column of this type."""


DEFINE_TYPES = make_type_mapping(
    {
        Type.STR: DefineType("text"),
        Type.INT: DefineType("integer", is_numeric=True),
        Type.FLOAT: DefineType("float", is_numeric=True),
        Type.DATE: DefineType("date", "DATE9."),
        Type.DATETIME: DefineType("datetime", "DATETIME20.", is_tabulation_type=False),
        Type.TIME: DefineType("time", "TIME8.", is_tabulation_type=False),
    }
)


def get_define_type(type_name: str | None) -> DefineType:
    """Return the entry of `DEFINE_TYPES` for the `type` of a column. An undeclared type is treated as `str`."""
    return DEFINE_TYPES[Type.from_name(type_name or "str")]


def get_column_type(column: Column) -> Type:
    return Type.from_name(column.type or "str")


def get_metadata_mode(spec: Specification) -> MetadataMode:
    return spec.submission.mode if spec.submission else "validated"


def is_reproduced(spec: Specification) -> bool:
    """Return whether the metadata of `spec` is written as declared, and is not checked against the dataset."""
    return get_metadata_mode(spec) != "validated"


class ItemDef(Struct, frozen=True, eq=False):
    spec: Specification
    column: Column
    metadata: ItemMetadata
    """For an entry, its own fields merged over those of its column."""
    entry: ValueMetadata | None = None

    @property
    def name(self) -> str:
        return f"{self.column.name}.{self.entry.id}" if self.entry else str(self.column.name)

    @property
    def label(self) -> str | None:
        if self.entry and (self.entry.label or is_reproduced(self.spec)):
            return self.entry.label
        return self.column.label

    @property
    def date_format(self) -> str | None:
        """The fixed SAS format of a temporal column in ADaM, which submits it as a number. Otherwise None."""
        is_fixed = self.spec.model == "ADaM" and not is_reproduced(self.spec)
        return get_define_type(self.column.type).adam_format if is_fixed else None

    @property
    def default_data_type(self) -> str:
        return "integer" if self.date_format else get_define_type(self.column.type).data_type

    @property
    def data_type(self) -> str:
        return self.metadata.data_type or self.default_data_type

    @property
    def display_format(self) -> str | None:
        return self.date_format or self.metadata.display_format

    @property
    def length_limits(self) -> list[int]:
        return [check.max for check in self.column.verifications if isinstance(check, MaxLength)]

    @property
    def length(self) -> int | None:
        if is_reproduced(self.spec):
            return self.metadata.length
        return 8 if self.date_format else self.metadata.length or next(iter(self.length_limits), None)

    @property
    def is_key(self) -> bool:
        return self.column.name in self.spec.keys

    @property
    def key_sequence(self) -> int | None:
        if is_reproduced(self.spec):
            return self.metadata.key_sequence
        keys = (self.spec.submission and self.spec.submission.key_variables) or self.spec.keys
        return keys.index(self.column.name) + 1 if self.column.name in keys and not self.entry else None

    @property
    def order(self) -> int | None:
        """The order number that reproduced metadata declares for a column."""
        return self.metadata.order if isinstance(self.metadata, ColumnMetadata) else None

    @property
    def mandatory(self) -> bool:
        if is_reproduced(self.spec):
            return bool(self.metadata.mandatory)
        is_required = self.metadata.core == "Req" and self.spec.model != "ADaM" and bool(self.spec.submission)
        return self.is_key or (is_required if self.metadata.mandatory is None else self.metadata.mandatory)


def get_item_defs(spec: Specification, column: Column) -> list[ItemDef]:
    """Return the item of `column` followed by its value-level entries, or an empty list if it has no `submission`."""
    if not (metadata := column.submission) or (metadata.omitted and is_reproduced(spec)):
        return []
    inheritable = ("data_type", "mandatory") if is_reproduced(spec) else get_fields(ItemMetadata)
    items = [ItemDef(spec, column, metadata)]
    for entry in metadata.value_level or []:
        inherited = [name for name in inheritable if getattr(entry, name) in (None, [])]
        items.append(
            ItemDef(spec, column, entry.replace(**{name: getattr(metadata, name) for name in inherited}), entry)
        )
    return items


def get_display_formats(spec: Specification) -> dict[str, str]:
    """Return the `display_format` that each column declares. Reproduced metadata does not describe the output."""
    formats = {str(column.name): column.submission.display_format for column in spec.columns if column.submission}
    return {name: text for name, text in formats.items() if text and not is_reproduced(spec)}


def find_parent_domain(dataset_name: str) -> str | None:
    """Return the domain that the name of an SDTM supplemental qualifier or split dataset implies, as DM for SUPPDM."""
    match = re.fullmatch(r"(?:SUPP|SQ)(AP\w\w|\w\w)\w*|(?!AP)([A-Z]{2})\w{1,2}", dataset_name)
    return (match[1] or match[2]) if match else None

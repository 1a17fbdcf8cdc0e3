"""Generate the column of a specification from an imported variable."""

import re
from dataclasses import dataclass
from typing import Any, get_args

from yamaa.compiler.metadata.items import DEFINE_TYPES, get_define_type
from yamaa.compiler.model.field_info import get_fields
from yamaa.compiler.model.submission import ColumnMetadata, Core, DataType, Role
from yamaa.importer.metadata import Fields, ImportedDataset, ImportedItem, ImportedMetadata, parse_integer, parse_yes_no
from yamaa.importer.where_clauses import build_where, format_range_checks
from yamaa.importer.yaml_formatter import apply_shorthand, format_block, remove_empty_fields

_ORIGINS = ("Assigned", "Collected", "Derived", "Not Available", "Other", "Predecessor", "Protocol")
_SOURCES = ("Investigator", "Sponsor", "Subject", "Vendor")
# A Define-XML 2.0 origin has no source attribute, but its definition implies one.
_DEFINE_2_0_ORIGINS = {"crf": ("Collected", "Investigator"), "edt": ("Collected", "Vendor")}
_DEFINE_2_0_ORIGINS |= {name.lower(): (name, "Sponsor") for name in ("Assigned", "Derived", "Protocol")}
_SYNONYMS = {"char": "text", "num": "float", "required": "Req", "expected": "Exp", "permissible": "Perm"}
_RESERVED_KEYS = {"origin", *get_fields(ColumnMetadata)} - {"has_no_data"}
_ID_PREFIXES = {"NE": "NOT", "NOTIN": "NOT", "LT": "LT", "LE": "LE", "GT": "GT", "GE": "GE"}
_KEPT_IN_METADATA_HINT = "The original value is kept under the column's metadata."
_NUMERIC_TYPES = {entry.data_type: str(column_type) for column_type, entry in DEFINE_TYPES.items() if entry.is_numeric}
_DATE_FORMAT = re.compile(r"(?i)(DATE|(YYMMDD|MMDDYY|DDMMYY)[BCDNPS]?|[EB]8601DA|IS8601DA)\d*\.?")
_DATETIME_FORMAT = re.compile(r"(?i)(DATETIME|[EB]8601DT|IS8601DT)\d*\.?\d*")
_TIME_FORMAT = re.compile(r"(?i)TIME8\.?")
"""Any other format of a time is kept, on a column of type int."""


def normalize_keyword(text: str, keywords: tuple[str, ...]) -> str | None:
    """Return the member of `keywords` that `text` matches, ignoring letter case and spacing, or None."""
    text = " ".join(text.lower().replace("_", " ").split())
    return next((keyword for keyword in keywords if keyword.lower() == _SYNONYMS.get(text, text).lower()), None)


def infer_column_type(item: ImportedItem, model: str) -> str:
    """Return the name of the type of `item`, or an empty string if its data type is unknown."""
    data_type = normalize_keyword(item.data_type, get_args(DataType))
    if model == "ADaM" and data_type in ("integer", "float", "date", "datetime"):
        for type, pattern in (("date", _DATE_FORMAT), ("datetime", _DATETIME_FORMAT), ("time", _TIME_FORMAT)):
            if pattern.fullmatch(item.display_format):
                return type
    return _NUMERIC_TYPES.get(data_type, "str") if data_type else ""


def make_entry_id(entry: ImportedItem, existing: dict[str, Fields], fallback: str, preferred: str = "") -> str:
    """Return `preferred` if it is a valid and unused id, else an id made of the where clause, else `fallback`."""
    words = [word for check in entry.where for word in [_ID_PREFIXES.get(check.comparator, ""), *check.values]]
    derived = re.sub(r"[^A-Za-z0-9]+", "_", "_".join(words)).strip("_")
    candidates = [preferred if not preferred.startswith("IT.") else "", derived if len(derived) <= 32 else ""]
    return next((id for id in candidates if re.fullmatch(r"[A-Za-z][\w.-]*", id) and id not in existing), fallback)


def build_custom_metadata(notes: dict[str, str], reserved: set[str]) -> dict[str, str]:
    """Return `notes` as a `metadata` mapping. A name in `reserved` gets the prefix `source_`."""
    return {f"source_{name}" if name in reserved else name: text for name, text in notes.items()}


@dataclass
class ColumnGenerator:
    metadata: ImportedMetadata
    dataset: ImportedDataset

    @property
    def model(self) -> str:
        return self.dataset.model

    def add_warning(self, item: ImportedItem, message: str, hint: str = _KEPT_IN_METADATA_HINT) -> None:
        self.metadata.add_warning(message, hint, f"{self.dataset.name}.{item.name}")

    def infer_type(self, item: ImportedItem) -> str:
        return infer_column_type(item, self.model)

    def parse_keyword(
        self, item: ImportedItem, field: str, text: str, keywords: tuple[str, ...], notes: dict[str, str]
    ) -> str | None:
        """Return the keyword that `text` matches. Any other `text` is added to `notes`, with a warning."""
        if not (keyword := normalize_keyword(text, keywords)) and text:
            notes[field] = text
            self.add_warning(item, f"{text!r} is not a valid {field} for {self.model}")
        return keyword

    def normalize_origin(self, item: ImportedItem, origin: Fields, notes: dict[str, str]) -> Fields | None:
        type, implied_source = _DEFINE_2_0_ORIGINS.get(origin["type"].lower()) or (
            self.parse_keyword(item, "origin", origin["type"], _ORIGINS, notes),
            None,
        )
        if self.metadata.is_reproduced and type != "Collected":
            implied_source = None
        source = self.parse_keyword(item, "source", origin["source"], _SOURCES, notes) or implied_source
        return origin | {"type": type, "source": source} if type else None

    def build_column(self, item: ImportedItem, derivation: str | None) -> Fields:
        notes = dict(item.notes)
        submission = self.build_column_submission(item, notes)
        if item.assigned and not derivation:
            notes["assigned_value"] = item.assigned
        return {
            "name": item.name,
            "type": self.infer_type(item),
            "label": item.label,
            "derivation": derivation,
            "submission": submission,
            "metadata": build_custom_metadata(notes, _RESERVED_KEYS),
        }

    def build_column_submission(self, item: ImportedItem, notes: dict[str, str]) -> Fields:
        type = self.infer_type(item)
        submission = self.build_submission(item, type, notes)
        if submission["data_type"] == get_define_type(type).data_type:
            submission["data_type"] = None
        if item.name in self.dataset.row_keys:
            if submission["mandatory"] is False:
                notes["mandatory"] = item.mandatory
                self.add_warning(item, "a key must be mandatory, but the source has keys that are not")
            submission["mandatory"] = True
        submission["origins"] = submission["origins"] or self.collect_entry_origins(item)
        return submission | {"value_level": self.build_value_entries(item, submission, notes)}

    def build_submission(self, item: ImportedItem, type: str, notes: dict[str, str]) -> Fields:
        """Return the fields that a column and an entry share. What they cannot hold is added to `notes`."""
        self.metadata.codelist_column_types.setdefault(item.codelist, set()).add(type)
        notes["has_no_data"] = item.has_no_data  # A submission measures it again.
        data_type = self.parse_keyword(item, "data_type", item.data_type, get_args(DataType), notes)
        adam_format = (get_define_type(type).adam_format or "").rstrip(".")
        is_temporal = bool(adam_format)
        is_sized = not is_temporal and data_type in (None, "text", "integer", "float")
        if is_temporal and item.display_format.upper().rstrip(".") != adam_format:
            notes["display_format"] = item.display_format
            self.add_warning(item, f"the display format of an ADaM {type} must be {adam_format}")
        origins, method = [], _build_method(item.method)
        for origin in filter(None, (self.normalize_origin(item, each, notes) for each in item.origins)):
            if origin["type"] == "Predecessor" and self.is_self_reference(origin["description"], item):
                notes["origin"], method = f"Predecessor {origin['description']}", method or origin["description"]
                origin |= {"type": "Derived", "source": origin["source"] or "Sponsor", "description": None}
                self.add_warning(item, "origin Predecessor was changed to Derived for a copy within one dataset")
            has_implied_source = origin["type"] == "Predecessor" or self.model == "ADaM"
            origins.append(origin | {"source": None} if has_implied_source else origin)
        return {
            "core": self.parse_keyword(item, "core", item.core, get_args(Core), notes),
            "mandatory": parse_yes_no(item.mandatory),
            "role": self.parse_keyword(item, "role", item.role, get_args(Role) * (self.model != "ADaM"), notes),
            "data_type": None if is_temporal else data_type,
            "length": parse_integer(item.length) if is_sized else None,
            "significant_digits": parse_integer(item.significant_digits) if is_sized and data_type == "float" else None,
            "display_format": None if is_temporal else item.display_format,
            "codelist": item.codelist,
            "origins": origins,
            "method": method,
            "comment": self.metadata.build_comment(item.comment),
        }

    def is_self_reference(self, predecessor: str, item: ImportedItem) -> bool:
        variable = predecessor.removeprefix(f"{self.dataset.name}.").partition(" ")[0]
        return variable != item.name and variable in self.dataset.names

    def collect_entry_origins(self, item: ImportedItem) -> list[Fields]:
        """Merge the origins of the entries of `item`. Return none if one is missing, Derived or Predecessor."""
        entry_origins = [self.build_submission(entry, self.infer_type(item), {})["origins"] for entry in item.entries]
        merged: dict[tuple[str, str], Fields] = {}
        for origin in (origin for origins in entry_origins for origin in origins):
            documents = merged.setdefault((origin["type"], origin["source"]), origin | {"documents": []})["documents"]
            documents += [each for each in origin["documents"] if each not in documents]
        can_merge = all(entry_origins) and not any(kind in ("Derived", "Predecessor") for kind, _ in merged)
        return [*merged.values()] if can_merge else []

    def build_value_entries(self, item: ImportedItem, column: Fields, notes: dict[str, str]) -> list[Fields]:
        """Return the `value_level` entries, each with only the fields that differ from `column`."""
        entries: dict[str, Fields] = {}
        inherited = column | {"data_type": normalize_keyword(item.data_type, get_args(DataType)), "label": item.label}
        for number, entry in enumerate(item.entries, 1):
            id = make_entry_id(entry, entries, f"{item.name}_{number}")
            entry_notes = entry.notes | {"assigned_value": entry.assigned}
            fields = {"label": entry.label} | self.build_submission(entry, self.infer_type(item), entry_notes)
            # An entry has its column's type and inherits its length, which a temporal type does not allow.
            is_retyped = column["length"] and fields["data_type"] not in (None, inherited["data_type"])
            if is_retyped or self.infer_type(entry) not in ("", self.infer_type(item)):
                sizes = ("data_type", "length", "significant_digits")
                entry_notes["type"] = ", ".join(
                    f"{name} {size}" for name in sizes if (size := fields.pop(name)) is not None
                )
                self.add_warning(item, "a value-level entry must have the type of its column")
            if item.name in self.dataset.row_keys:
                del fields["mandatory"]
            fields = {name: value for name, value in fields.items() if value != inherited[name]}
            notes |= {f"{id}_{name}": text for name, text in entry_notes.items()}
            if where := build_where(entry.where, self.dataset, self.metadata, item.name):
                entries[id] = {"id": id, "where": where} | fields
            else:
                self.keep_entry_as_note(item, number, entry, fields, notes)
        return [*entries.values()]

    def keep_entry_as_note(
        self, column: ImportedItem, number: int, entry: ImportedItem, fields: Fields, notes: dict[str, str]
    ) -> None:
        fields = {"where": format_range_checks(entry.where)} | fields
        notes[f"value_level_{number}"] = format_block(remove_empty_fields(fields))
        hint = "The entry is kept under the column's metadata."
        if not self.metadata.is_reproduced:
            hint += " An import with --reproduce allows more kinds of where clause."
        self.add_warning(column, "some value-level entries cannot be expressed", hint)


def _build_method(method: Fields | None) -> Any:
    if not method:
        return None
    # Tools generate a method name from the variable name, so such a name is redundant.
    is_generated = re.fullmatch(r"(Algorithm to derive )?[A-Z][A-Z0-9_]*(\.\S+)*", method["name"])
    type = "Imputation" if method["type"].lower() == "imputation" else None
    description = method["description"] or method["name"]
    return apply_shorthand(
        method
        | {"description": description, "name": None if is_generated else method["name"], "type": type, "oid": None}
    )

"""The common model of an imported define.xml or specification workbook. An empty string means not specified."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation
from yamaa.importer.yaml_formatter import apply_shorthand
from yamaa.types import Type

Fields = dict[str, Any]
"""A mapping whose keys are YAML keys of the language."""
_MAX_LISTED_NAMES = 10
"""The maximum number of variables that one warning lists."""
_MAX_PAGE_RANGE = 10_000
_PAGE_RANGE = re.compile(r"(?<!\S)([0-9]{1,9}) ?[-\u2013] ?([0-9]{1,9})(?!\S)")


class TerminologyKey(NamedTuple):
    publishing_set: str
    version: str


class RangeCheck(NamedTuple):
    dataset: str
    variable: str
    comparator: str
    values: list[str]


@dataclass(kw_only=True)
class ImportedItem:
    """A variable, or a value-level entry for the records that `where` selects."""

    name: str
    label: str
    data_type: str
    length: str
    significant_digits: str
    display_format: str
    mandatory: str
    role: str
    codelist: str
    origins: list[Fields]
    method: Fields | None
    comment: Fields | None
    oid: str = ""
    sas_field_name: str = ""
    where_oid: str = ""
    order: str = ""
    key_sequence: str = ""
    has_no_data: str = ""
    core: str = ""
    assigned: str = ""
    where: list[RangeCheck] = field(default_factory=list)
    entries: list[ImportedItem] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    """Source attributes that have no corresponding field in the language."""


@dataclass(kw_only=True)
class ImportedDataset:
    name: str
    purpose: str = ""
    link: str = ""
    keys: list[str] = field(default_factory=list)
    submission: Fields = field(default_factory=dict)
    items: list[ImportedItem] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    model: str = ""
    row_keys: list[str] = field(default_factory=list)
    """The `keys` of the specification, which unlike the declared keys can never be missing."""
    column_types: dict[str, Type] = field(default_factory=dict)
    requires_verbatim: bool = False
    """Whether it has a where clause that `mode: reproduced` does not allow."""

    @property
    def names(self) -> list[str]:
        return [item.name for item in self.items]


@dataclass
class ImportedMetadata:
    path: Path
    is_reproduced: bool = False
    """Whether to generate reproduced metadata instead of validated metadata."""
    study: Fields = field(default_factory=dict)
    section: Fields = field(default_factory=dict)
    guides: dict[str, Fields] = field(default_factory=dict)
    """The implementation guides, by the OID that a dataset's `standard` holds."""
    terminologies: dict[TerminologyKey, Fields] = field(default_factory=dict)
    displays: list[Fields] = field(default_factory=list)
    documents: list[Fields] = field(default_factory=list)
    datasets: list[ImportedDataset] = field(default_factory=list)
    codelists: dict[TerminologyKey | None, list[Fields]] = field(default_factory=dict)
    codelist_column_types: dict[str, set[str]] = field(default_factory=dict)
    """The types of the columns that use each codelist."""
    warning_subjects: dict[tuple[str, str | None], list[str]] = field(default_factory=dict)
    """The affected variables, keyed by the message and hint of a warning."""
    _references: set[tuple[str, str]] = field(default_factory=set)
    _claimed_oids: dict[str, object] = field(default_factory=dict)

    @property
    def is_version_2_0(self) -> bool:
        return self.section.get("define_version") == "2.0.0"

    def make_error(self, message: str, hint: str, line: int = 0) -> Error:
        return Error(Diagnostic(Condition.IMPORT_SOURCE_INVALID, message, SourceLocation(self.path, line), hint))

    def add_warning(self, message: str, hint: str | None = None, *variables: str) -> None:
        self.warning_subjects.setdefault((message, hint), []).extend(variables)

    def collect_warnings(self) -> Iterator[Diagnostic]:
        for (message, hint), variables in self.warning_subjects.items():
            if names := [*dict.fromkeys(variables)]:
                suffix = f" and {len(names) - _MAX_LISTED_NAMES} more" if names[_MAX_LISTED_NAMES:] else ""
                message += f": {', '.join(names[:_MAX_LISTED_NAMES])}{suffix}"
            yield Diagnostic(Condition.IMPORT_INCOMPLETE, message, SourceLocation(self.path), hint).as_warning()

    def resolve_reference[T](self, definitions: dict[str, T], id: str, kind: str) -> T | None:
        """Return the definition of `id`. A non-empty `id` that is not in `definitions` adds a warning."""
        self._references.add((kind, id))
        if id and id not in definitions:
            self.add_warning(f"the {kind} {id} is referenced but not defined")
        return definitions.get(id)

    def add_definition[T](self, definitions: dict[str, T], id: str, definition: T, kind: str) -> None:
        if definitions.setdefault(id, definition) is not definition:
            self.add_warning(f"only the first {kind} of each identifier is imported", None, id or "(none)")

    def warn_of_unreferenced[T](self, definitions: dict[str, T], kind: str) -> None:
        if ids := [id or "(none)" for id in definitions if not id or (kind, id) not in self._references]:
            self.add_warning(f"each {kind} that nothing refers to is not imported", None, *ids)

    def claim_oid(self, prefix: str, oid: str, definition: object = None, *, generated: str = "") -> str | None:
        """Return `oid` in the form that a specification may declare, or None to have it generated.

        Several elements may claim one OID only with an equal `definition` that is not None.
        """
        if not oid:
            return None
        allowed_characters = " -~" if prefix in ("RD.", "AR.") else "!-~"
        oid = prefix + re.sub(f"[^{allowed_characters}]", "_", oid.removeprefix(prefix))
        definition = object() if definition is None else definition
        return oid if self._claimed_oids.setdefault(oid, definition) == definition and oid != generated else None

    def build_comment(self, comment: Fields | None) -> Any:
        if not comment:
            return None
        oid = self.claim_oid("COM.", comment.get("oid", ""), comment) if self.is_reproduced else None
        return apply_shorthand(comment | {"oid": oid}, "text")


def parse_yes_no(text: str) -> bool | str:
    """Convert Yes or No to a Boolean. Any other `text` is returned unchanged, so that `check` reports it."""
    return {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}.get(text.lower(), text)


def parse_integer(text: str) -> int | str:
    return int(text) if text.isdecimal() and len(text) < 19 else text


def parse_order_number(order: str) -> float:
    """Return the sort key of an order number. A missing or invalid number sorts last."""
    return float(order) if order.replace(".", "", 1).isdecimal() else float("inf")


def list_explicit_orders(orders: list[Any], *, keep_default: bool = False) -> list[int]:
    """Return `orders` if they are distinct positive integers, and not just 1 to n unless `keep_default`."""
    is_valid = all(type(order) is int and order > 0 for order in orders) and len(set(orders)) == len(orders)
    return orders if is_valid and (keep_default or orders != [*range(1, len(orders) + 1)]) else []


def build_document_reference(document: str, pages: str, *, is_named: bool = False, title: str = "") -> Fields:
    """A range of page numbers, such as 4-6, is expanded, because `refs` is a list separated by spaces."""

    def expand_range(match: re.Match[str]) -> str:
        numbers = range(int(match[1]), int(match[2]) + 1)
        return " ".join(map(str, numbers)) if 0 < len(numbers) <= _MAX_PAGE_RANGE else f"{match[1]} {match[2]}"

    type, refs = ("NamedDestination", pages) if is_named else ("PhysicalRef", _PAGE_RANGE.sub(expand_range, pages))
    return {"document": document, "pages": {"type": type, "refs": refs, "title": title} if pages else None}

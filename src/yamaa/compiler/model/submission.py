"""The submission metadata of a specification."""

from dataclasses import field
from typing import Literal, NamedTuple

from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Node

MetadataMode = Literal["validated", "reproduced", "verbatim"]
Comparator = Literal["EQ", "NE", "IN", "NOTIN", "LT", "LE", "GT", "GE"]
Core = Literal["Req", "Exp", "Perm", "Cond"]
Role = Literal[
    "Identifier", "Topic", "Timing", "Grouping Qualifier", "Result Qualifier", "Synonym Qualifier",
    "Record Qualifier", "Variable Qualifier", "Rule",
]  # fmt: skip
DataType = Literal[
    "text", "integer", "float", "date", "datetime", "time", "partialDate", "partialTime", "partialDatetime",
    "incompleteDate", "incompleteTime", "incompleteDatetime", "durationDatetime", "intervalDatetime", "URI",
]  # fmt: skip
DatasetClass = Literal[
    "ADAM OTHER", "BASIC DATA STRUCTURE", "DEVICE LEVEL ANALYSIS DATASET", "EVENTS", "FINDINGS", "FINDINGS ABOUT",
    "INTERVENTIONS", "MEDICAL DEVICE BASIC DATA STRUCTURE", "MEDICAL DEVICE OCCURRENCE DATA STRUCTURE",
    "OCCURRENCE DATA STRUCTURE", "REFERENCE DATA STRUCTURE", "RELATIONSHIP", "SPECIAL PURPOSE", "STUDY REFERENCE",
    "SUBJECT LEVEL ANALYSIS DATASET", "TRIAL DESIGN",
]  # fmt: skip
DatasetSubclass = Literal[
    "ADVERSE EVENT", "MEDICAL DEVICE TIME-TO-EVENT", "NON-COMPARTMENTAL ANALYSIS",
    "POPULATION PHARMACOKINETIC ANALYSIS", "TIME-TO-EVENT",
]  # fmt: skip


class Pages(Node):
    """Pages or named destinations in a PDF document."""

    type: Literal["PhysicalRef", "NamedDestination"]
    refs: str
    title: str | None = None


class DocumentReference(Node, shorthand="document"):
    """One of the project's documents."""

    document: LocatedStr
    pages: Pages | None = None


class Note(Node, shorthand="text"):
    """Text with supporting documents."""

    text: LocatedStr
    documents: list[DocumentReference] = field(default_factory=list)


class Comment(Note, shorthand="text"):
    """A remark for the reviewer. Only reproduced metadata declares `oid`."""

    oid: LocatedStr | None = None


class FormalExpression(Node):
    """A method as code."""

    context: str
    code: str


class Method(Node, shorthand="description"):
    """How a value is derived, in the author's words."""

    description: LocatedStr
    name: str | None = None
    type: Literal["Computation", "Imputation"] = "Computation"
    expression: FormalExpression | None = None
    oid: LocatedStr | None = None
    documents: list[DocumentReference] = field(default_factory=list)


class Origin(Node, shorthand="type"):
    """Where a value comes from."""

    type: Literal["Assigned", "Collected", "Derived", "Not Available", "Other", "Predecessor", "Protocol"]
    source: Literal["Investigator", "Sponsor", "Subject", "Vendor"] | None = None
    description: LocatedStr | None = None
    documents: list[DocumentReference] = field(default_factory=list)


class Designation(Node):
    """A variable's core status and role in its dataset."""

    core: Core | None = None
    mandatory: bool | None = None
    role: Role | None = None


class ItemMetadata(Designation):
    """The define.xml metadata of a variable, or of some of its values."""

    data_type: DataType | None = None
    length: int | None = None
    significant_digits: int | None = None
    display_format: str | None = None
    codelist: LocatedStr | None = None
    inventory_vocabulary: bool | None = None
    origins: list[Origin] | None = None
    method: Method | None = None
    comment: Comment | None = None
    has_no_data: bool | None = None
    key_sequence: int | None = None


class Comparison(Node):
    """Compares a column with `values`. NE and NOTIN select a missing value, and the other comparators do not."""

    values: list[str]
    comparator: Comparator | None = None


class WhereClause(NamedTuple):
    """The condition on one column of a `where`."""

    column: LocatedStr
    comparator: Comparator
    values: list[str]

    @property
    def is_exclusion(self) -> bool:
        return self.comparator in ("NE", "NOTIN")

    @property
    def is_ordered(self) -> bool:
        return self.comparator in ("LT", "LE", "GT", "GE")


def list_where_clauses(where: dict[LocatedStr, list[str] | Comparison]) -> list[WhereClause]:
    """Return the conditions of `where`. The default comparator is EQ for one value and IN for several."""
    clauses = []
    for column, condition in where.items():
        comparator, values = (
            (None, condition) if isinstance(condition, list) else (condition.comparator, condition.values)
        )
        clauses.append(WhereClause(column, comparator or ("IN" if len(values) > 1 else "EQ"), values))
    return clauses


class ValueMetadata(ItemMetadata):
    """Metadata for the rows that `where` selects. Each field that is written replaces the column's."""

    id: LocatedStr
    where_: dict[LocatedStr, list[str] | Comparison]
    label: LocatedStr | None = None
    oid: LocatedStr | None = None
    name: LocatedStr | None = None
    sas_field_name: LocatedStr | None = None
    where_oid: LocatedStr | None = None

    @property
    def clauses(self) -> list[WhereClause]:
        return list_where_clauses(self.where_)


class ColumnMetadata(ItemMetadata):
    """The define.xml metadata of a variable."""

    value_level: list[ValueMetadata] | None = None
    order: int | None = None
    omitted: bool | None = None


class DatasetMetadata(Node):
    """The define.xml metadata of a dataset. `class`, `structure` and `repeating` are required unless inferred."""

    label: LocatedStr
    class_: DatasetClass | None = None
    structure: LocatedStr | None = None
    repeating: bool | None = None
    subclass: DatasetSubclass | None = None
    domain: LocatedStr | None = None
    standard: LocatedStr | None = None
    reference_data: bool = False
    has_no_data: bool = False
    non_standard: bool = False
    comment: Comment | None = None
    domain_description: LocatedStr | None = None
    key_variables: list[LocatedStr] | None = None
    mode: MetadataMode = "validated"
    artifact: LocatedStr | None = None
    codelists: list[LocatedStr] | None = None

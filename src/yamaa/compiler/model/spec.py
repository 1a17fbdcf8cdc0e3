"""A specification, after its layers are merged."""

import re
from dataclasses import field
from pathlib import Path
from typing import Literal

from yamaa.compiler.model.checks import ColumnCheck, DatasetCheck
from yamaa.compiler.model.guards import AllowedName
from yamaa.compiler.model.ops.base import Binding, ColumnType, Derivation, Keep, Key, OrderTerm, Range, Ties
from yamaa.compiler.model.ops.temporal import Unit
from yamaa.compiler.model.ops.windows import Window
from yamaa.compiler.model.rules import Rule, Use
from yamaa.compiler.model.submission import ColumnMetadata, DatasetMetadata, Designation, Origin
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Constant, Expr, Node, Ordered, Predicate

DERIVED_TEMPLATE_FIELDS = ("after", "order_by", "keep", "pivot", "locf", "for_each")
"""The fields of a row template that require `dataset: SELF`."""


class File(Node):
    """A YAML file of the language."""

    yamaa: str
    type: str
    encoding: Literal["ascii", "utf-8"] | None = None
    """Describes only the file that declares it. Every file is read as UTF-8, of which ASCII is a subset."""


class FileReference(Node):
    """A path relative to the layer that declares it or, with `relative_to: entry`, to the file that is run."""

    path: LocatedStr
    relative_to: Literal["declaring", "entry"] = "declaring"

    def resolve_path(self, written_path: LocatedStr, entry_path: Path) -> Path:
        if self.relative_to == "entry":
            return LocatedStr.from_text(written_path, written_path.location._replace(file=entry_path)).resolved_path
        return written_path.resolved_path


class FixedWidthField(Node):
    """A field of a fixed-width file. `columns` has its first and last character positions from 1, as in `5-7`."""

    name: LocatedStr
    columns: LocatedStr

    @property
    def positions(self) -> tuple[int, int] | None:
        match = re.fullmatch("([1-9][0-9]{0,99})-([1-9][0-9]{0,99})", self.columns)
        return (int(match[1]), int(match[2])) if match else None


class Input(FileReference, shorthand="path"):
    """A dataset to read. With `key`, `NAME.FIELD` joins to it; with `schema`, another specification builds it."""

    types: dict[LocatedStr, ColumnType] | None = None
    key: list[LocatedStr] | None = None
    match_missing: bool | None = None
    require_match: bool = False
    schema: LocatedStr | None = None
    ordinal: LocatedStr | None = None
    empty_string: Literal["missing", "present"] = "missing"
    encoding: LocatedStr | None = None
    sheet: LocatedStr | None = None
    byte_order_mark: bool | None = None
    fixed_width: list[FixedWidthField] | None = None
    skip: int | None = None
    origin: Origin | None = None
    """With `infer_metadata`, the origin of each SDTM or SEND variable that is read from this input."""
    rule_table: bool = False
    """Whether its records are rules, which the mapping specification prints and its hash covers."""


class Output(FileReference):
    """The file to write, its columns, the rows to keep and their order, and where to write the run report."""

    columns: list[LocatedStr]
    filter: Predicate | None = None
    order_by: list[OrderTerm] = field(default_factory=list)
    decimals: int | None = None
    missing: Literal["."] | None = None
    report: LocatedStr | None = None


class Column(Node):
    """A variable. One that `output.columns` does not list is internal."""

    name: LocatedStr
    type: ColumnType | None = None
    label: LocatedStr | None = None
    derivation: Derivation | None = None
    verifications: list[ColumnCheck] = field(default_factory=list)
    submission: ColumnMetadata | None = None
    metadata: dict[LocatedStr, str] = field(default_factory=dict)


class Copied(Node):
    """Columns to take from a linked input, with their types, labels and submission metadata."""

    dataset: LocatedStr
    columns: list[LocatedStr]
    submission: Designation | None = None


class Copy(Node):
    """An entry of `columns` that expands to several columns."""

    copy: Copied


class Nearest(Node):
    """Choose the record whose `source` is closest to `to`; then the earlier `source`, then the earlier record."""

    source: LocatedStr
    to: Ordered
    unit: Unit


class Pivot(Node):
    """Select a record for each of `fields` among those whose field `name` equals it, and expose its field `value`."""

    name: LocatedStr
    value: LocatedStr
    fields: list[LocatedStr]


class Repetition(Node):
    """Give each record `count` times. `index` names the number of each copy, from 1."""

    count: Expr
    index: LocatedStr


class Grid(Node):
    """Each of `values` as `field`, or each record of `dataset`, of which `field` and `fields` are taken."""

    fields: list[LocatedStr] = field(default_factory=list)
    field: LocatedStr | None = None
    values: list[Constant] | None = None
    dataset: LocatedStr | None = None

    @property
    def field_names(self) -> list[LocatedStr]:
        return [*filter(None, [self.field]), *self.fields]


class RecordExpansion(Grid):
    """Give each record once for each value, each record of `dataset`, or each date from `start` to `end`."""

    start: Expr | None = None
    end: Expr | None = None
    every: Expr | None = None
    unit: Literal["minute", "hour", "day", "week"] | None = None
    frequency: Expr | None = None
    """A dosing frequency, such as QD, BID, Q8H or Q2W, in place of `every` and `unit`."""
    index: LocatedStr | None = None

    @property
    def field_names(self) -> list[LocatedStr]:
        return [*super().field_names, *filter(None, [self.index])]


class Intermediate(Node):
    """A named lookup, a filtered and extended input, its records repeated, or with `inner_join` the pairs of two."""

    id: LocatedStr
    dataset: LocatedStr
    inner_join: LocatedStr | None = None
    repeat: Repetition | None = None
    expand: RecordExpansion | None = None
    key: Key | Literal["none"] | None = None
    match_missing: bool | None = None
    between: Range | None = None
    derivations: dict[LocatedStr, Binding | Expr] = field(default_factory=dict)
    filter: Predicate | None = None
    order_by: list[OrderTerm] = field(default_factory=list)
    keep: Keep | None = None
    ties: Ties | None = None
    nearest: Nearest | None = None
    pivot: Pivot | None = None
    absent: Constant | None = None
    require_match: bool = False
    columns: list[LocatedStr] | None = None
    verifications: list[DatasetCheck] = field(default_factory=list)

    @property
    def field_names(self) -> list[LocatedStr]:
        """The fields that it derives."""
        return [*(self.expand.field_names if self.expand else []), *self.derivations]

    @property
    def has_own_records(self) -> bool:
        """Whether its records are new ones, and not a selection of those of its `dataset`."""
        return bool(self.inner_join or self.repeat or self.expand)


class RowTemplate(Node):
    """Builds a row from each record of `dataset`, or each `group_by` group. SELF is the rows built so far."""

    id: LocatedStr
    dataset: LocatedStr | None = None
    group_by: list[Expr] | None = None
    filter: Predicate | None = None
    derivations: dict[LocatedStr, Derivation] = field(default_factory=dict)
    after: LocatedStr | None = None
    """The windows that are declared up to this column are derived first, and copied to the new rows."""
    order_by: list[OrderTerm] = field(default_factory=list)
    keep: Keep | None = None
    ties: Ties | None = None
    pivot: Pivot | None = None
    locf: Grid | None = None
    """The visits to which each group's last earlier row is carried forward, if the group has no row there."""
    for_each: LocatedStr | None = None
    """A dataset whose records are the groups, so that a group without a source row gets a row too."""

    @property
    def is_derived(self) -> bool:
        """Whether it builds its rows from those of the earlier templates."""
        return self.dataset == "SELF"

    @property
    def is_summary(self) -> bool:
        """Whether each row stands for a whole group, and is not a copy of one of its rows."""
        return bool(self.group_by) and not (self.keep or self.locf or self.for_each)


class Specification(File):
    """How one dataset is derived."""

    domain: LocatedStr
    keys: list[LocatedStr]
    input: dict[LocatedStr, Input]
    output: Output
    columns: list[Column]
    model: Literal["SDTM", "SEND", "ADaM"] | None = None
    base: LocatedStr | None = None
    filter: Predicate | None = None
    intermediates: list[Intermediate] = field(default_factory=list)
    windows: dict[LocatedStr, Window] = field(default_factory=dict)
    rows: list[RowTemplate] = field(default_factory=list)
    verifications: list[DatasetCheck] = field(default_factory=list)
    allow: list[AllowedName] = field(default_factory=list)
    submission: DatasetMetadata | None = None
    working: bool = False
    """Whether the dataset is built only for other specifications to read, and is never submitted."""
    metadata: dict[LocatedStr, str] = field(default_factory=dict)


class Layer(Specification):
    """One file of a specification. What it leaves out comes from `parent` and `include`, less what it clears."""

    columns: list[Column | Copy | Use]  # type: ignore[assignment]
    intermediates: list[Intermediate | Use] = field(default_factory=list)  # type: ignore[assignment]
    rows: list[RowTemplate | Use] = field(default_factory=list)  # type: ignore[assignment]
    rules: dict[LocatedStr, Rule] = field(default_factory=dict)
    library: int | None = None
    parent: LocatedStr | None = None
    include: list[LocatedStr] = field(default_factory=list)
    clear: list[LocatedStr] = field(default_factory=list)

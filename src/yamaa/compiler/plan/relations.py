"""The relation nodes. A chain of unary relations is a pipeline; it may be deep, so it is iterated, not recursed."""

from collections.abc import Iterable
from dataclasses import field as default
from pathlib import Path

from yamaa.compiler.loader.spec_loader import LoadedSpec
from yamaa.compiler.model import checks
from yamaa.compiler.model.ops.base import OrderTerm
from yamaa.compiler.model.spec import Input, Intermediate
from yamaa.compiler.plan.base import (
    RECORD_NUMBER,
    TEMPLATE_NUMBER,
    FieldRef,
    NamedExpr,
    Ordering,
    Relation,
    Schema,
)
from yamaa.compiler.plan.expressions import JoinCondition
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Expr, Node
from yamaa.diagnostics import SourceLocation
from yamaa.types import Type


class Scan(Relation, references=("declared",)):
    """The records of an input file."""

    declared: Input
    path: Path
    header: Schema
    default_type: Type | None = None
    """If the header has not been read, the type of every field that is not in `header`."""
    producer: LoadedSpec | None = None
    is_odm: bool = False
    projection: set[str] = default(default_factory=set)
    """The fields to read."""

    @property
    def is_working(self) -> bool:
        """Whether it is linked to a working dataset."""
        return bool(self.producer and self.producer.spec.working)

    @property
    def schema(self) -> Schema:
        return self.header | ({self.declared.ordinal: Type.INT} if self.declared.ordinal else {})

    @property
    def ordering(self) -> Ordering:
        return (f"{self.name}.{RECORD_NUMBER}",)

    def resolve_field(self, name: str, location: SourceLocation) -> FieldRef | None:
        is_ordinal = name == self.declared.ordinal
        dtype = Type.INT if is_ordinal else self.header.get(name, self.default_type)
        key = f"{self.name}.{RECORD_NUMBER if is_ordinal else name}"
        return FieldRef(relation=self, name=name, key=key, dtype=dtype, location=location) if dtype else None


class SelfReference(Relation):
    """`SELF`: the rows of the templates that have already run."""

    columns: Schema

    @property
    def schema(self) -> Schema:
        return self.columns

    @property
    def ordering(self) -> Ordering:
        return (TEMPLATE_NUMBER,)

    def resolve_field(self, name: str, location: SourceLocation) -> FieldRef | None:
        if name not in self.columns:
            return None
        return FieldRef(relation=self, name=name, key=name, dtype=self.columns[name], location=location)


class FinishedRows(SelfReference):
    """The rows of the first `template_count` templates, from which the next one builds its own."""

    template_count: int

    def make_reference(self, name: str, location: SourceLocation) -> FieldRef:
        """The key differs from the column's, which holds the new row's own value."""
        return FieldRef(relation=self, name=str(name), key=f"SELF.{name}", dtype=self.columns[name], location=location)

    def resolve_field(self, name: str, location: SourceLocation) -> FieldRef | None:
        return self.make_reference(name, location) if name in self.columns else None


class InnerJoin(Relation, references=("left",)):
    """Each record of `left` with each record that satisfies `match`. Only the fields in `steps` are exposed."""

    left: Relation
    match: JoinCondition
    steps: dict[str, NamedExpr] = default(default_factory=dict)

    def get_inputs(self) -> list[Node]:
        return [self.left, self.match.relation]

    @property
    def schema(self) -> Schema:
        return _get_step_types(self.steps)

    @property
    def ordering(self) -> Ordering:
        return (*self.left.ordering, *self.match.relation.ordering)

    def resolve_field(self, name: str, location: SourceLocation) -> FieldRef | None:
        return _make_step_reference(self, self.steps[name], location) if name in self.steps else None


class UnaryRelation(Relation, references=("input",)):
    """An operator on one input. A subclass overrides `transform_schema` and `transform_ordering` as needed."""

    input: Relation

    def get_inputs(self) -> list[Node]:
        return [self.input]

    def transform_schema(self, schema: Schema) -> Schema:
        """Return the output schema, given the schema of `input`."""
        return schema

    def transform_ordering(self, ordering: Ordering) -> Ordering:
        """Return the output ordering, given the ordering of `input`."""
        return ordering

    @property
    def schema(self) -> Schema:
        source, operators = split_pipeline(self)
        schema = source.schema
        for operator in operators:
            schema = operator.transform_schema(schema)
        return schema

    @property
    def ordering(self) -> Ordering:
        source, operators = split_pipeline(self)
        ordering = source.ordering
        for operator in operators:
            ordering = operator.transform_ordering(ordering)
        return ordering

    def resolve_field(self, name: str, location: SourceLocation) -> FieldRef | None:
        return self.input.resolve_field(name, location)


class Project(UnaryRelation):
    """Adds the fields in `steps`, in order. A step may read the steps before it."""

    steps: dict[str, NamedExpr] = default(default_factory=dict)
    templates: list[int] | None = None
    """If set, the steps run only on the rows of these templates, and the other rows keep their values."""
    hides_input: bool = False
    """Whether only the fields in `steps` are exposed."""
    completed_templates: int = 0
    """The number of templates on whose rows the steps have already run, as one of `Union.early_projections`."""

    def transform_schema(self, schema: Schema) -> Schema:
        return ({} if self.hides_input else schema) | _get_step_types(self.steps)

    def resolve_field(self, name: str, location: SourceLocation) -> FieldRef | None:
        if name in self.steps:
            return _make_step_reference(self, self.steps[name], location)
        return None if self.hides_input else super().resolve_field(name, location)


class Window(Project):
    """A projection that contains a window function, so that its result depends on which rows its input has."""


class History(Project):
    """Columns that read their own values on earlier rows of one window. `steps` is in the order within a row."""


class Filter(UnaryRelation):
    """Keeps the records for which `predicate` is true."""

    predicate: Expr


class Repeat(UnaryRelation):
    """Gives each record `count` times, numbered from 1 in the field `index_name`."""

    count: Expr
    index_name: str

    def make_index_reference(self, location: SourceLocation) -> FieldRef:
        """The index is not in `schema`, because a field of the input may have the same name."""
        key = f"{self.name}:{self.index_name}"
        return FieldRef(relation=self, name=self.index_name, key=key, dtype=Type.INT, location=location)


class Aggregate(UnaryRelation):
    """One row for each distinct `group_by`, in order of first appearance. `GroupRows` reads a row's records."""

    group_by: list[FieldRef]

    def transform_schema(self, schema: Schema) -> Schema:
        return {field.name: field.dtype for field in self.group_by}


class TemplateRows(UnaryRelation):
    """Turns records into the output rows of template `number`. They have no columns yet, but keep their fields."""

    number: int

    def transform_schema(self, schema: Schema) -> Schema:
        return {}


class MergeKeys(UnaryRelation):
    """Merges the rows that have equal `keys`. A row with a missing key is never merged."""

    keys: list[str]


class Check(UnaryRelation, references=("intermediate",)):
    """Runs one verification and passes its input through."""

    check: checks.Check
    column: str = ""
    """The column that it verifies, if it is a column check."""
    intermediate: Intermediate | None = None
    """The intermediate that it verifies, if `input` holds its records and not the output rows."""


class KeyCheck(UnaryRelation):
    """Verifies that no key is missing and, if `requires_unique`, that no two rows have equal keys."""

    keys: list[LocatedStr]
    requires_unique: bool = True


class Sort(UnaryRelation):
    """A stable sort."""

    order_by: list[OrderTerm]

    def transform_ordering(self, ordering: Ordering) -> Ordering:
        return (*self.order_by, *ordering)


class Select(UnaryRelation):
    """Keeps only `columns`, in that order."""

    columns: list[str]

    def transform_schema(self, schema: Schema) -> Schema:
        return {name: schema[name] for name in self.columns if name in schema}


class Union(Relation, references=("inputs", "self_checks", "early_projections")):
    """Concatenates `inputs`. They run in order, and `SELF` holds the rows of those that have finished."""

    inputs: list[Relation]
    self_checks: list[Check] = default(default_factory=list)
    """The verifications of intermediates over `SELF`. They run after each input."""
    early_projections: dict[int, list[Project]] = default(default_factory=dict)
    """By the number of inputs that have run, the copies of later projections that then run on their rows."""

    def get_inputs(self) -> list[Node]:
        return [*self.inputs, *self.self_checks]

    @property
    def schema(self) -> Schema:
        return {name: dtype for relation in self.inputs for name, dtype in relation.schema.items()}

    @property
    def ordering(self) -> Ordering:
        return (TEMPLATE_NUMBER,)


def chain(source: Relation, operators: Iterable[UnaryRelation]) -> Relation:
    """Return the pipeline that applies `operators` to `source` in order. Each is copied with its new input."""
    for operator in operators:
        source = operator.replace(input=source, name=operator.name or source.name)
    return source


def split_pipeline(relation: Relation, source: Relation | None = None) -> tuple[Relation, list[UnaryRelation]]:
    """The inverse of `chain`. It stops at `source`, or else at the first relation that is not unary."""
    operators = []
    while isinstance(relation, UnaryRelation) and relation is not source:
        operators.append(relation)
        relation = relation.input
    return relation, operators[::-1]


def _get_step_types(steps: dict[str, NamedExpr]) -> Schema:
    return {name: step.value.dtype for name, step in steps.items()}


def _make_step_reference(relation: Relation, step: NamedExpr, location: SourceLocation) -> FieldRef:
    return FieldRef(relation=relation, name=step.name, key=step.key, dtype=step.value.dtype, location=location)

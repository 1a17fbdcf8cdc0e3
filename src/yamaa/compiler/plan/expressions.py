"""The expression nodes that only the binder creates. Bound operations and operators keep their syntax classes."""

__lazy_modules__ = ["yamaa.compiler.model.project"]

from dataclasses import field as default

from yamaa.compiler.model.ops.base import Closed, Keep, MissingBound, OrderTerm, Ties
from yamaa.compiler.model.project import FunctionFile
from yamaa.compiler.model.spec import Intermediate
from yamaa.compiler.plan.base import FieldRef, NamedExpr, Relation
from yamaa.compiler.syntax.node import Constant, Expr, Node, Operand, OperandRows
from yamaa.diagnostics import Condition


class EquiJoinKey(Node):
    """One term of a join key: `right`, a field of the joined relation, equals `left`, a value of the current row."""

    right: Expr
    left: Expr


class RangeCondition(Node):
    """`value`, of the current row, is between the fields `lower` and `upper` of the joined relation."""

    value: Expr
    lower: Expr | None = None
    upper: Expr | None = None
    closed: Closed = "both"
    missing_bound: MissingBound | None = None

    @property
    def bounds(self) -> list[tuple[Expr, str]]:
        """Each stated bound, with the operator of the condition `bound operator value`."""
        lower = self.lower, "<=" if self.closed in ("both", "left") else "<"
        upper = self.upper, ">=" if self.closed in ("both", "right") else ">"
        return [(bound, operator) for bound, operator in (lower, upper) if bound]


class AsofCondition(Node):
    """Select the record whose `source` is nearest to `to`, a value of the current row."""

    source: Expr
    to: Expr
    unit: str


class RecordSet(Node):
    """The records that one row reads. `filter` is applied first, and `derivations` then add fields."""

    filter: Expr | None = None
    derivations: list[NamedExpr] = default(default_factory=list)

    def make_operands(self, *nodes: Node | None) -> list[Operand]:
        """Declare that `nodes` are evaluated on these records."""
        return [Operand(node, rows=OperandRows.RECORDS, records=self) for node in nodes if node]

    def get_operands(self) -> list[Operand]:
        return self.make_operands(self.filter, *self.derivations)


class GroupRows(RecordSet):
    """The driver records from which the current row was built."""


class WindowPartition(RecordSet):
    """The output rows that equal the current row in `group_by`. Missing equals missing."""

    group_by: list[Expr]

    def get_operands(self) -> list[Operand]:
        return [*(Operand(term, rows=OperandRows.WINDOW) for term in self.group_by), *super().get_operands()]


class JoinCondition(RecordSet, references=("relation",)):
    """The records of `relation` that match the current row. A missing key matches nothing, unless `missing_matches`."""

    relation: Relation
    key: list[EquiJoinKey]
    between: RangeCondition | None = None
    steps: list[NamedExpr] = default(default_factory=list)
    """Derivations that are evaluated on the records whose key matches, before `between` and `filter`."""
    correlated: bool = False
    """Whether anything but `key` and `between` reads the current row, through an `OuterReference`."""
    missing_matches: bool | None = None
    """None if the specification does not say, which is false with a warning."""

    @property
    def has_pair_steps(self) -> bool:
        """Whether `steps` read the current row, so that they run for each pair and not once for each record."""
        return any(isinstance(node, OuterReference) for step in self.steps for node in step.walk())

    def get_inputs(self) -> list[Node]:
        return [self.relation]

    def get_operands(self) -> list[Operand]:
        operands = [operand for term in self.key for operand in (Operand(term.left), *self.make_operands(term.right))]
        if between := self.between:
            operands += [Operand(between.value), *self.make_operands(between.lower, between.upper)]
        return [*operands, *self.make_operands(*self.steps), *super().get_operands()]


class PivotFields(Node, references=("name", "value")):
    """The fields of a pivoted lookup, and the check that each row's candidates have no other `name`."""

    name: Expr
    value: FieldRef
    fields: list[str]
    unlisted_count: Expr
    """The number of the row's candidates whose name is missing or not in `fields`."""
    unlisted_name: Expr
    """The name of the first of them."""


class Lookup(Node, references=("declared",)):
    """Selects at most one record for each row. Several matches are an error, unless `keep` or `nearest` is set."""

    name: str
    match: JoinCondition
    order_by: list[OrderTerm] = default(default_factory=list)
    keep: Keep | None = None
    ties: Ties | None = None
    nearest: AsofCondition | None = None
    pivot: PivotFields | None = None
    """If set, `match` keeps the candidates of one pivoted field, and `name` is that field's qualified name."""
    declared: Intermediate | None = None
    """None for an implicit join."""

    def get_operands(self) -> list[Operand]:
        operands = [Operand(self.match), *self.match.make_operands(*self.order_by)]
        if self.nearest:
            operands += [*self.match.make_operands(self.nearest.source), Operand(self.nearest.to)]
        return [*operands, Operand(self.pivot)] if self.pivot else operands


class ColumnRef(Expr):
    """An output column of the current row, after its conversion to the declared type."""

    is_elementwise = True
    can_fail = False

    name: str

    def __str__(self) -> str:
        return self.name


class OuterReference(Expr):
    """Inside a join, a value of the left row."""

    is_elementwise = False
    can_fail = False

    value: Expr

    def get_operands(self) -> list[Operand]:
        return [Operand(self.value, rows=OperandRows.OUTER)]


class RowIdentity(Expr):
    """An integer that is unique to each row."""

    is_elementwise = False
    can_fail = False


class TemplateTest(Expr):
    """True on the rows that were built by one of the templates with these numbers."""

    is_elementwise = True
    can_fail = False

    templates: list[int]


class LookupField(Expr):
    """A field of the record that `lookup` selects. Without a match it is `absent`, or fails under `require_match`."""

    is_elementwise = False
    can_fail = True
    handlers = ("absent",)

    lookup: Lookup
    field: FieldRef
    absent: Constant | None = None
    require_match: bool = False

    def get_operands(self) -> list[Operand]:
        handlers = [Operand(self.absent)] if self.absent else []
        return [Operand(self.lookup), *self.lookup.match.make_operands(self.field), *handlers]

    def __str__(self) -> str:
        return self.lookup.name if self.lookup.pivot else f"{self.lookup.name}.{self.field.name}"


class GroupValue(Expr):
    """The single distinct value of `field` among `records`, or the value that `order_by` and `keep` select."""

    is_elementwise = False
    can_fail = True
    handlers = ("absent",)

    field: FieldRef
    records: GroupRows
    order_by: list[OrderTerm] = default(default_factory=list)
    keep: Keep | None = None
    ties: Ties | None = None
    absent: Constant | None = None
    """The result if the filter of `records` keeps none."""

    def get_operands(self) -> list[Operand]:
        handlers = [Operand(self.absent)] if self.absent else []
        return [Operand(self.records), *self.records.make_operands(self.field, *self.order_by), *handlers]


class AggregateCall(Expr):
    """Reduces `argument` over `records` to one value. The result is missing if there is no record."""

    is_elementwise = False
    can_fail = True

    function: str
    """One of `REDUCERS`, or FIRST for a `group_by` field that is read outside a reducer."""
    argument: Expr
    records: RecordSet
    distinct: bool = False
    order_by: list[OrderTerm] = default(default_factory=list)
    separator: str = ""
    quantile: float | None = None
    ambiguity_condition: Condition = Condition.AGGREGATE_MULTIPLE_RECORDS
    """The condition that ONLY reports for more than one record."""

    def get_operands(self) -> list[Operand]:
        return [Operand(self.records), *self.records.make_operands(self.argument, *self.order_by)]


class LoweredOperation(Expr, references=("written",)):
    """An `aggregate` or `odm` operation. `value` is the expression over aggregate calls that computes it."""

    is_elementwise = True
    can_fail = False

    value: Expr
    written: Expr
    """The unbound operation."""


class FunctionCall(Expr, references=("function",)):
    """A call of a project function, with an argument for every parameter."""

    is_elementwise = True
    can_fail = True

    function: FunctionFile
    arguments: dict[str, Expr]


class UnionExtract(Expr):
    """`value`, which has a union type, as the single type `dtype`. A value of another type is an error."""

    is_elementwise = True
    can_fail = True

    value: Expr


class Cast(Expr):
    """`value` converted to `dtype`."""

    is_elementwise = True
    can_fail = True
    handlers = ("unconvertible",)

    value: Expr
    unconvertible: Constant | None = None

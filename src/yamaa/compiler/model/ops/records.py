"""Operations that read other records. The binder lowers each to lookups and aggregate calls."""

from dataclasses import field
from typing import Annotated

from yamaa.compiler.model.ops.base import Binding, Keep, Key, Operation, OrderTerm, Range, Ties
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Constant, Expr, Ordered, Predicate


class Source(Operation, keyword="source", shorthand="variable"):
    """Read a field from the one record that matches, narrowed by `between` and `filter` or chosen by `keep`."""

    variable: Expr
    filter: Predicate | None = None
    between: Range | None = None
    order_by: list[OrderTerm] = field(default_factory=list)
    keep: Keep | None = None
    ties: Ties | None = None
    absent: Constant | None = None
    require_match: bool = False


class Aggregate(Operation, keyword="aggregate", shorthand="expr"):
    """Reduce an input's matching records, the rows of a `group_by`, or a grouped template's records to one value."""

    expr: Annotated[Expr, "aggregate"]
    key: Key | None = None
    match_missing: bool | None = None
    between: Range | None = None
    group_by: list[Ordered] | None = None
    filter: Predicate | None = None
    derivations: dict[LocatedStr, Binding | Expr] = field(default_factory=dict)
    distinct: bool = False
    order_by: list[OrderTerm] = field(default_factory=list)
    separator: str | None = None
    quantile: float | None = None


class Odm(Operation, keyword="odm", shorthand="item"):
    """The value of one ODM item, written `INPUT.ItemOID`, among the records that belong to the row."""

    item: LocatedStr
    event: list[str] | None = None
    form: list[str] | None = None
    item_group: list[str] | None = None
    filter: Predicate | None = None

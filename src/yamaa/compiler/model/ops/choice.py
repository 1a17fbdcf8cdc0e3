"""Operations that choose among values."""

from collections.abc import Iterator
from functools import reduce
from operator import and_

from yamaa.compiler.model.ops.base import Operation
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import (
    Constant,
    Expr,
    Guard,
    GuardTest,
    Node,
    Operand,
    Ordered,
    Predicate,
    get_comparable_types,
    guard_sequentially,
)
from yamaa.compiler.syntax.operators import unite_types
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.types import Type


class Branch(Node):
    """`when` and `then`, or for the last branch `otherwise` alone."""

    when: Predicate | None = None
    then: Expr | None = None
    otherwise: Expr | None = None

    @property
    def value(self) -> Expr:
        value = self.then or self.otherwise
        assert value
        return value


class Case(Operation, keyword="case", shorthand="branches"):
    """The result of the first branch whose condition is true. A row evaluates no later branch."""

    can_fail = False
    branches: list[Branch]

    def get_operands(self) -> list[Operand]:
        operands, unmatched = [], None
        for branch in self.branches:
            if not branch.when:
                operands.append(Operand(branch.value, unmatched))
                continue
            operands.append(Operand(branch.when, unmatched))
            operands.append(Operand(branch.value, Guard(branch.when, GuardTest.TRUE, unmatched)))
            unmatched = Guard(branch.when, GuardTest.NOT_TRUE, unmatched)
        return operands

    def infer_type(self) -> Type:
        return unite_types(*(branch.value for branch in self.branches))

    def validate(self) -> Iterator[Diagnostic]:
        if not self.branches or self.branches[0].otherwise:
            yield self.make_diagnostic(
                Condition.INVALID_FIELD_TYPE, "the first branch of `case` requires `when` and `then`"
            )
        for branch in self.branches:
            if branch.otherwise and (branch.when or branch.then or branch is not self.branches[-1]):
                yield branch.make_diagnostic(
                    Condition.INVALID_FIELD_TYPE, "`otherwise` must be the only field of the last branch"
                )
            elif not branch.otherwise and not (branch.when and branch.then):
                yield branch.make_diagnostic(
                    Condition.MISSING_REQUIRED_FIELD, "a branch requires both `when` and `then`"
                )


class Flag(Operation, keyword="flag", shorthand="condition"):
    """`true_value` (Y) where the condition is true, `false_value` where false, `missing` where unknown."""

    can_fail = False
    condition: Predicate
    true_value: Constant | None = None
    false_value: Constant | None = None
    missing: Constant | None = None

    def infer_type(self) -> Type:
        return (self.true_value.dtype if self.true_value else Type.STR) | unite_types(self.false_value, self.missing)

    def validate(self) -> Iterator[Diagnostic]:
        if self.false_value and not self.missing and can_be_unknown(self.condition):
            message = "`false_value` requires `missing`, because the condition is unknown where a value is missing"
            yield self.make_diagnostic(
                Condition.MISSING_VALUE_REQUIRED, message, "false_value", "Add `missing`, which may be null."
            )


def can_be_unknown(condition: Node) -> bool:
    if isinstance(condition, operators.LogicalExpr | operators.Not):
        return any(map(can_be_unknown, condition.get_children()))
    return not isinstance(condition, operators.IsMissing)


class FirstAvailable(Operation, keyword="first_available", shorthand="sources"):
    """The first of the sources that has a value. A row reads no later source."""

    can_fail = False
    sources: list[Expr]
    missing: Constant | None = None

    def get_operands(self) -> list[Operand]:
        return guard_sequentially([*self.sources, *filter(None, [self.missing])], GuardTest.MISSING)

    def infer_type(self) -> Type:
        return unite_types(*self.sources, self.missing)


class Extremum(Operation):
    """Greatest or least."""

    sources: list[Expr]

    def infer_type(self) -> Type:
        return unite_types(*self.sources)

    def validate(self) -> Iterator[Diagnostic]:
        if not reduce(and_, (get_comparable_types(source.dtype) for source in self.sources), Type.ANY):
            message = f"the types of `sources` cannot be compared: {unite_types(*self.sources)}"
            yield self.make_diagnostic(Condition.INCOMPARABLE_SOURCES, message)


class Greatest(Extremum, keyword="greatest", shorthand="sources"):
    """The largest of the sources that have a value; among equals, the first."""


class Least(Extremum, keyword="least", shorthand="sources"):
    """The smallest of the sources that have a value; among equals, the first."""


class Mapping(Operation, keyword="mapping"):
    """Look the source up in `dict`, a mapping or the path of a YAML file. An unlisted value stops the run."""

    source: Ordered
    dict_: dict[LocatedStr, Constant] | LocatedStr
    case_sensitive: bool = True
    missing: Constant | None = None
    unmapped: Constant | None = None

    @property
    def entries(self) -> dict[LocatedStr, Constant]:
        assert isinstance(self.dict_, dict), "the binder loads a dictionary file"
        return self.dict_

    @property
    def dictionary_name(self) -> str:
        """How a message refers to `entries`."""
        return "dict"

    def get_lookup_key(self, key: LocatedStr) -> object:
        """Return the value of `source` that selects the entry `key`."""
        if self.source.dtype in (Type.INT, Type.FLOAT):
            return key.numeric_value
        return str(key) if self.case_sensitive else key.encode().upper().decode()

    def get_operand_type(self, field: str) -> Type | None:
        is_numeric = self.entries and all(key.numeric_value is not None for key in self.entries)
        return (Type.STR | Type.NUMBER if is_numeric else Type.STR) if field == "source" else None

    def infer_type(self) -> Type:
        return unite_types(*self.entries.values()) | self.handler_types

    def validate(self) -> Iterator[Diagnostic]:
        seen: dict[object, LocatedStr] = {}
        for key in self.entries:
            if (first := seen.setdefault(self.get_lookup_key(key), key)) is not key:
                yield Diagnostic(
                    Condition.AMBIGUOUS_DICTIONARY, f"the keys {first} and {key} of `dict` are equal", key.location
                )


class Decode(Operation, keyword="decode"):
    """The `decode` of the item of the project's `codelist` that equals the source. An unlisted value stops the run."""

    source: Ordered
    codelist: LocatedStr
    missing: Constant | None = None
    unmapped: Constant | None = None


class Function(Operation, keyword="function"):
    """Call one of the project's own functions, once for each row."""

    name: LocatedStr
    args: dict[LocatedStr, Expr] | None = None

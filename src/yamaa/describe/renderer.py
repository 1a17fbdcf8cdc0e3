"""Renders a bound expression as lines of English. Other modules register the rule of each node class."""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any, NamedTuple

from yamaa.compiler.model.ops.base import OrderTerm
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax import operators as op
from yamaa.compiler.syntax.node import Constant, Expr, Node
from yamaa.describe import load_rules
from yamaa.describe.lines import (
    NO_VALUE,
    RUN_STOPS,
    Line,
    format_literal,
    join_words,
    lowercase_first_letter,
    quote_text,
)
from yamaa.types import Type

Sentences = Iterator[str | Line]
"""Strings are sentences, which are joined into one paragraph. A `Line` stands alone."""

NULL_COMPARISON_NOTE = "A comparison never holds when a side has no value."

FUNCTION_PHRASES = {
    "ABS": ("the absolute value of {}", ""),
    "CEIL": ("{} rounded up to a whole number", ""),
    "FLOOR": ("{} rounded down to a whole number", ""),
    "TRUNC": ("{} without its fraction", ""),
    "SQRT": ("the square root of {}", "The square root of a negative number"),
    "LN": ("the natural logarithm of {}", "The logarithm of zero or less"),
    "LOG10": ("the base 10 logarithm of {}", "The logarithm of zero or less"),
    "EXP": ("e to the power {}", ""),
    "POWER": ("{} to the power {}", "A power without a real result"),
    "MOD": ("the remainder of {0} divided by {1}, with the sign of {0}", "Division by zero"),
    "NULLIF": ("{}, or no value if it equals {}", ""),
    "NORM_CDF": ("the standard normal probability below {}", ""),
    "NORM_INV": ("the standard normal quantile of {}", "A probability that is not strictly between 0 and 1"),
    "ROUND": ("{} rounded half away from zero to {} decimals", ""),
    "SIGNIF": ("{} rounded half away from zero to {} significant digits", ""),
}
"""For each function, its phrase and the argument that fails the run."""

AGGREGATE_PHRASES = {
    "COUNT": "the number of {}values of {}",
    "SUM": "the sum of {1}",
    "MIN": "the lowest {1}",
    "MAX": "the highest {1}",
    "ONLY": "the one {1}",
    "FIRST": "{1}",
    "MEAN": "the mean of {1}",
    "GEOMEAN": "the geometric mean of {1}",
    "VARIANCE": "the sample variance of {1}",
    "STDDEV": "the sample standard deviation of {1}",
    "MEDIAN": "the median of {1}",
    "Q1": "the first quartile of {1}",
    "Q3": "the third quartile of {1}",
    "QUANTILE": "the {2} quantile of {1}",
    "STR_JOIN": "the {}values of {} joined into one text",
}
_TEMPORAL_AGGREGATE_PHRASES = {"MIN": "the earliest {1}", "MAX": "the latest {1}"}

SOURCE_ROW = "source row"
"""The `row_label` of the rows that a template with `dataset: SELF` selects from."""

_NEGATED_OPERATORS = {"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_COMPARISON_VERBS = {
    "=": "is",
    "<>": "is not",
    "<": "is less than",
    "<=": "is at most",
    ">": "is greater than",
    ">=": "is at least",
}
_TEMPORAL_COMPARISON_VERBS = _COMPARISON_VERBS | {
    "<": "is before",
    "<=": "is on or before",
    ">": "is after",
    ">=": "is on or after",
}
_TEXT_COMPARISON_VERBS = _COMPARISON_VERBS | {
    "<": "sorts before",
    "<=": "does not sort after",
    ">": "sorts after",
    ">=": "does not sort before",
}


@singledispatch
def describe_expression(node: Expr, renderer: ExpressionRenderer) -> Sentences:
    """Describe `node`. The first sentence states the operation, and the others its edge cases."""
    raise NotImplementedError(f"{type(node).__name__} has no description rule")


class RelationDescription(NamedTuple):
    record: str = ""
    """The noun phrase for one of the relation's records, such as "AE record where AE.AESER is missing"."""
    sentences: Sequence[str] = ()
    """What the relation does."""


@singledispatch
def describe_relation(
    node: nodes.Relation, source: RelationDescription, renderer: ExpressionRenderer
) -> RelationDescription:
    """Describe `node`. For a unary relation, `source` is the description of its input."""
    raise NotImplementedError(f"{type(node).__name__} has no description rule")


def register_source_rule(rule: Callable[[Any, ExpressionRenderer], Sentences]) -> None:
    """Register `rule` for an operation on one `source`, and append the result for a missing source."""

    @describe_expression.register(rule.__annotations__["node"])
    def describe_with_missing_source(node: Any, renderer: ExpressionRenderer) -> Sentences:
        yield from rule(node, renderer)
        handler = node.missing if "missing" in node.handlers else None
        yield renderer.describe_missing(node.source, result=format_literal(handler))


@dataclass
class ExpressionRenderer:
    """Renders one rule.

    An operand that needs its own sentences gets a label such as [A], and is described afterwards.
    """

    templates: Sequence[nodes.RowTemplatePlan] = ()
    row_label: str = "row"
    window_scope: str = ""
    """The rows that a window reads, if not all of them."""
    brief: bool = False
    """Whether a complex operand is summarized inline instead of labelled."""
    non_null_operands: frozenset[str] = frozenset()
    """The operands that cannot be missing here, because an enclosing `case` has tested them."""
    operand_labels: dict[Expr, str] = field(default_factory=dict)
    lookup_fields: list[nodes.LookupField] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        load_rules()

    def add_note(self, sentence: str) -> None:
        self.notes[sentence] = None

    def __call__(self, node: Expr) -> str:
        """Format `node` as an operand of a sentence."""
        node = strip_implicit_casts(node)
        match node:
            case Constant():
                return format_literal(node)
            case nodes.FieldRef() | nodes.LookupField() if name := get_source_column(node):
                return name if self.row_label == SOURCE_ROW else f"the source row's {name}"
            case nodes.FieldRef(relation=nodes.SelfReference()):
                return f"that row's {node.name}"
            case nodes.FieldRef() if is_aggregate_local_field(node):
                return node.name
            case nodes.FieldRef() | nodes.ColumnRef():
                return str(node)
            case nodes.OuterReference():
                return "this row's " * (self.row_label != "pair") + self(node.value)
            case nodes.RowIdentity():
                return "identity"
            case nodes.LookupField() if is_inline_lookup(node):
                self.lookup_fields.append(node)
                return str(node)
            case op.BooleanExpr() | nodes.TemplateTest():
                return self.format_condition(node)
            case op.Arithmetic() | op.UnaryArithmetic() | op.Call() | nodes.AggregateCall():
                return self._format_formula(node)
        if self.brief:
            return f"({summarize_expression(node, self)})"
        number = len(self.operand_labels)
        return self.operand_labels.setdefault(node, f"[{chr(ord('A') + number % 26)}{number // 26 or ''}]")

    def describe_missing(self, *operands: Expr | None, result: str = NO_VALUE) -> str:
        """Describe the `result` when any of `operands` is missing."""
        names = [name for name in self._format_leaf_operands(*operands) if name not in self.non_null_operands]
        return f"If {join_words(names, 'or')} has no value: {result}." if names else ""

    def assume_condition(self, condition: Expr, *, true: bool | None) -> ExpressionRenderer:
        """Return a renderer for the rows where `condition` is true, or for all other rows if `true` is None."""
        return replace(self, non_null_operands=self.non_null_operands | self._find_non_null_operands(condition, true))

    def _find_non_null_operands(self, condition: Expr, true: bool | None) -> set[str]:
        """Return the operands that are non-missing if `condition` is true, false, or (with None) false or unknown."""
        match node := strip_implicit_casts(condition):
            case op.Not() if true is not None:
                return self._find_non_null_operands(node.operand, not true)
            case op.LogicalExpr():
                parts = [self._find_non_null_operands(each, true) for each in node.operands]
                return set.union(*parts) if (node.operator == "AND") == bool(true) else set.intersection(*parts)
            case op.IsMissing() if not true:
                return {*self._format_leaf_operands(node.operand)}
            case op.Comparison() if true is not None:
                return {*self._format_leaf_operands(node.left, node.right)}
            case op.In() | op.Between() | op.Contains() | op.Like() if true is not None:
                return {*self._format_leaf_operands(node.operand)}
        return set()

    def _format_leaf_operands(self, *operands: Expr | None) -> list[str]:
        return [*dict.fromkeys(self(leaf) for operand in operands if operand for leaf in _iter_leaf_operands(operand))]

    def format_order(self, terms: Sequence[OrderTerm]) -> str:
        nulls_last = {term.nulls_last for term in terms}
        null_orders = {False: "missing values first", True: "missing values last"}
        words = [
            self(term.variable)
            + " descending" * (term.direction == "desc")
            + f" ({null_orders[term.nulls_last]})" * (len(nulls_last) > 1)
            for term in terms
        ]
        each = " in each" * (len(terms) > 1)
        return ", then ".join(words) + (f" ({null_orders[nulls_last.pop()]}{each})" if len(nulls_last) == 1 else "")

    def format_where(self, filter: Expr | None) -> str:
        return f" where {self.format_condition(filter)}" if filter else ""

    def format_condition(self, node: Expr, *, true: bool = True, outer_conjunction: str = "") -> str:
        """Describe when `node` is true, or false.

        Negation is pushed down, so that a missing value satisfies neither.
        """
        match node := strip_implicit_casts(node):
            case op.Not():
                return self.format_condition(node.operand, true=not true, outer_conjunction=outer_conjunction)
            case op.LogicalExpr():
                conjunction = "and" if (node.operator == "AND") == true else "or"
                conjunction = conjunction if len(node.operands) > 1 else outer_conjunction
                text = f" {conjunction} ".join(
                    self.format_condition(each, true=true, outer_conjunction=conjunction) for each in node.operands
                )
                return f"({text})" if outer_conjunction not in ("", conjunction) else text
            case op.IsMissing():
                return f"{self._format_operand(node.operand)} has {'no' if true else 'a'} value"
            case Constant():
                return "every case applies" if node.value is true else "no case applies"
            case nodes.TemplateTest():
                names = [format_template_name(each) for each in self.templates if each.number in node.templates]
                return f"the row was built by {join_words(names, 'or') if names else 'a template with this input'}"
        if not (true and _is_positive_match(node)):
            self.add_note(NULL_COMPARISON_NOTE)
        return self._format_predicate(node, true=true)

    def _format_predicate(self, node: Expr, *, true: bool) -> str:
        match node:
            case op.Comparison():
                verbs = get_comparison_verbs(node.left.dtype & node.right.dtype & Type.ANY)
                verb = verbs[node.operator if true else _NEGATED_OPERATORS[node.operator]]
                never = " (which never holds)" * (not (node.left.dtype and node.right.dtype))
                return f"{self._format_operand(node.left)} {verb} {self._format_operand(node.right)}{never}"
            case op.In():
                verb = ("is" if true else "is not") if len(node.items) == 1 else "is one of" if true else "is none of"
                return f"{self._format_operand(node.operand)} {verb} {', '.join(map(self._format_operand, node.items))}"
            case op.Between():
                span = f"{self._format_operand(node.lower)} to {self._format_operand(node.upper)} inclusive"
                return f"{self._format_operand(node.operand)} is {'from' if true else 'outside'} {span}"
            case op.Contains():
                verb = "contains" if true else "does not contain"
                if re.fullmatch(r"[\w ]+(\|[\w ]+)*", node.pattern):
                    texts = ", ".join(map(quote_text, node.pattern.split("|")))
                    return f"{self(node.operand)} {verb} {'any of ' * ('|' in node.pattern)}{texts}"
                return f"{self(node.operand)} {verb} a match of the regular expression {quote_text(node.pattern)}"
            case op.Like():
                return f"{self(node.operand)} {self._format_like(node, true=true)}"
        raise NotImplementedError(f"{type(node).__name__} has no description rule")

    def _format_like(self, node: op.Like, *, true: bool) -> str:
        text = str(node.pattern.value) if isinstance(node.pattern, Constant) and node.pattern.value else ""
        if not node.escape and (parts := re.fullmatch(r"(%?)([^%_]+)(%?)", text)) and "%" in text:
            verb = "start{} with" if not parts[1] else "contain{}" if parts[3] else "end{} with"
            return f"{verb.format('s') if true else 'does not ' + verb.format('')} {quote_text(parts[2])}"
        self.add_note("In a pattern, % stands for any text and _ for any one character.")
        escape = f" (in which the character after {quote_text(node.escape)} stands for itself)" if node.escape else ""
        return f"{'fits' if true else 'does not fit'} the pattern {self(node.pattern)}{escape}"

    def _format_formula(self, node: op.Arithmetic | op.UnaryArithmetic | op.Call | nodes.AggregateCall) -> str:
        if isinstance(node, nodes.AggregateCall):
            if is_row_count(node):
                return "the count"
            is_temporal = node.dtype and node.dtype in Type.CHRONOLOGICAL
            phrases = AGGREGATE_PHRASES | _TEMPORAL_AGGREGATE_PHRASES if is_temporal else AGGREGATE_PHRASES
            return phrases[node.function].format(
                "different " * node.distinct, self._format_operand(node.argument, 3), format_literal(node.quantile)
            )
        if isinstance(node, op.UnaryArithmetic):
            return node.operator + self._format_operand(node.operand, 3)
        if isinstance(node, op.Call):
            words, invalid_argument = FUNCTION_PHRASES[node.function]
            if invalid_argument and not (node.function == "POWER" and _is_nonnegative_integer(node.arguments[1])):
                self.add_note(f"{invalid_argument}: {RUN_STOPS}.")
            return words.format(*(self._format_operand(argument, 3) for argument in node.arguments), 0)
        if node.operator == "/" and not _is_never_zero(node.right):
            self.add_note(f"Division by zero: {RUN_STOPS}.")
        precedence = _get_precedence(node)
        left, right = self._format_operand(node.left, precedence), self._format_operand(node.right, precedence + 1)
        return f"{left} {node.operator} {right}"

    def _format_operand(self, node: Expr, precedence: int = 1) -> str:
        """Format an operand, in parentheses if its precedence is lower than `precedence`."""
        return f"({self(node)})" if _get_precedence(strip_implicit_casts(node)) < precedence else self(node)


def get_comparison_verbs(dtype: Type) -> dict[str, str]:
    if dtype == Type.STR:
        return _TEXT_COMPARISON_VERBS
    return _TEMPORAL_COMPARISON_VERBS if dtype and dtype in Type.CHRONOLOGICAL else _COMPARISON_VERBS


def _is_positive_match(node: Expr) -> bool:
    """Whether a missing value evidently fails this predicate, so that no note is needed."""
    if isinstance(node, op.Comparison):
        return node.operator == "=" and isinstance(node.right, Constant) and node.right.value is not None
    return isinstance(node, op.Contains | op.Like | op.In)


def _is_never_zero(node: Expr) -> bool:
    match node:
        case op.Call(function="NULLIF", arguments=[_, Constant(value=0)]):
            return True
    return isinstance(node, Constant) and node.value != 0


def _is_nonnegative_integer(node: Expr) -> bool:
    return isinstance(node, Constant) and isinstance(node.value, int) and node.value >= 0


def _get_precedence(node: Expr) -> int:
    if isinstance(node, op.Arithmetic):
        return 1 if node.operator in "+-" else 2
    return 0 if isinstance(node, op.Call | nodes.AggregateCall) else 3


def _iter_leaf_operands(node: Expr) -> Iterator[Expr]:
    """Yield the operands that make a formula missing if they are missing."""
    match node := strip_implicit_casts(node):
        case op.Call(function="NULLIF"):
            yield from _iter_leaf_operands(node.arguments[0])
        case op.Arithmetic() | op.UnaryArithmetic() | op.Call():
            yield from (
                leaf for child in node.get_children() if isinstance(child, Expr) for leaf in _iter_leaf_operands(child)
            )
        case _ if not isinstance(node, Constant):
            yield node


def strip_implicit_casts(node: Expr) -> Expr:
    """Remove the outer union extractions and lossless casts, which a description omits."""
    while isinstance(node, nodes.UnionExtract) or (isinstance(node, nodes.Cast) and _is_implicit_cast(node)):
        node = node.value
    return node


def _is_implicit_cast(node: nodes.Cast) -> bool:
    source_type = node.value.dtype
    lossless_types = Type.NUMBER if node.dtype is Type.FLOAT else node.dtype
    is_lossless = Type.UNKNOWN in source_type or not source_type & ~lossless_types
    return is_lossless and not node.unconvertible


def is_aggregate_local_field(node: Node) -> bool:
    """Whether `node` defines or reads a field that an aggregate derives locally and describes in its own rule."""
    return isinstance(node, nodes.FieldRef | nodes.NamedExpr) and node.key.endswith(f":{node.name}")


def get_source_column(node: Node) -> str | None:
    """Return the column that `node` reads from the source row of a template with `dataset: SELF`."""
    field = node.field if isinstance(node, nodes.LookupField) else node
    return field.name if isinstance(field, nodes.FieldRef) and isinstance(field.relation, nodes.FinishedRows) else None


def is_row_count(node: Expr) -> bool:
    """Whether `node` is `COUNT(*)`, which is bound as the count of a non-missing literal."""
    match node:
        case nodes.AggregateCall(function="COUNT", argument=Constant(value=value)):
            return value is not None
    return False


def is_inline_lookup(lookup_field: nodes.LookupField) -> bool:
    """Whether the qualified name alone identifies the matched record."""
    lookup = lookup_field.lookup
    return bool(lookup.declared) or not (
        lookup.match.filter or lookup.match.between or lookup.keep or lookup_field.absent
    )


def format_template_name(template: nodes.RowTemplatePlan) -> str:
    return quote_text(template.declared.id) if template.declared else "the dataset"


def summarize_expression(node: Expr, renderer: ExpressionRenderer) -> str:
    return lowercase_first_letter(str(next(describe_expression(strip_implicit_casts(node), renderer))).rstrip(".:"))

"""The part of a specification that is being bound."""

from enum import Flag, auto


class Clause(Flag):
    """One top-level clause, plus the nested clauses that enclose the expression.

    The language reports some errors under different conditions in different clauses.
    """

    NONE = 0
    # Top-level clauses. Entering one replaces the current value, even when an expression refers to it.
    ROOT_FILTER = auto()
    TEMPLATE_GROUP_BY = auto()
    TEMPLATE_FILTER = auto()
    TEMPLATE_DERIVATION = auto()
    COLUMN_DERIVATION = auto()
    INTERMEDIATE = auto()
    INPUT_KEY = auto()
    NAMED_WINDOW = auto()
    VERIFICATION = auto()
    OUTPUT_FILTER = auto()
    OUTPUT_ORDER = auto()
    # Nested clauses. Entering one adds to the current value.
    RANGE = auto()
    ORDER_BY = auto()
    STRING_TEMPLATE = auto()
    WINDOW = auto()
    AGGREGATE = auto()
    AGGREGATE_DERIVATION = auto()
    BESIDE_AGGREGATE = auto()
    """Anywhere in a column's derivation that contains an aggregate."""

    NESTED = RANGE | ORDER_BY | STRING_TEMPLATE | WINDOW | AGGREGATE | AGGREGATE_DERIVATION | BESIDE_AGGREGATE

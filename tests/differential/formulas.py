"""Random formulas, predicates and regular expressions over the names in a scope."""

from collections.abc import Callable
from copy import replace
from dataclasses import dataclass, field

from tests.differential.values import TYPES, RandomSource, get_column_type

_ATOMS = ["a", "b", "B", ".", r"\d", r"\w", r"\s", r"\S", r"\W", "[a-c]", "[^a ]", "[]", "[^]", r"\u00e9", " ", r"\."]


@dataclass
class Scope:
    rng: RandomSource
    groups: list[dict[str, str]] = field(default_factory=list)
    """Names and their kinds, grouped by source."""
    operand_only_prefixes: tuple[str, ...] = ()
    """Qualifiers that the reference rejects inside a formula in this scope."""
    window: Scope | None = None
    """The scope of a window operation, or None where windows are not permitted."""
    readers: list[Callable] = field(default_factory=list)
    """Each takes a type and returns an operation that reads other records."""
    declare_helper: Callable | None = None
    """Declares a helper column of a given kind, which the nested form of the example inlines."""

    def replace(self, **changes):
        return replace(self, **changes)

    def draw_name(self, *kinds, in_formula=False):
        """Draw a name of one of `kinds`, or raise LookupError if there is none."""
        excluded_prefixes = self.operand_only_prefixes if in_formula else ()
        groups = [
            candidates
            for group in self.groups
            if (
                candidates := [
                    name for name, kind in group.items() if kind in kinds and not name.startswith(excluded_prefixes)
                ]
            )
        ]
        return self.rng.choose(groups[-1] if self.rng.draw_bool(0.3) else self.rng.choose(groups))

    def draw_operand(self, *kinds):
        if self.declare_helper and self.rng.draw_bool(0.25):
            return self.declare_helper(self.rng.choose(kinds))
        return self.draw_name(*kinds)

    def draw_filtered_operand(self, *kinds):
        """Draw an operand or a filtered source, which is written without its keyword."""
        read = self.rng.choose(self.readers)(self.rng.choose(kinds)) if self.readers and self.rng.draw_bool(0.4) else {}
        return read["source"] if isinstance(read, dict) and "source" in read else self.draw_operand(*kinds)

    def draw_literal(self, kind):
        value, type = self.rng.draw_value(kind), get_column_type(kind)
        if type in ("int", "float"):
            return repr(value)
        quoted = "'" + value.replace("'", "''") + "'"
        return quoted if type == "str" else f"{type.upper()} {quoted}"

    def draw_term(self, type):
        """Draw a name or a literal."""
        try:
            return self.draw_name(type) if self.rng.draw_bool(0.6) else self.draw_literal(type)
        except LookupError:
            return self.draw_literal(type)

    def draw_arithmetic(self, type, depth=2, leaf=None):
        """Draw a formula of exactly `type`. `leaf` draws its operands, which are names by default."""
        rng = self.rng
        if depth <= 0 or rng.draw_bool(0.15):
            try:
                if rng.draw_bool(0.75):
                    return leaf(type) if leaf else self.draw_name(type, in_formula=True)
            except LookupError:
                pass
            return f"({self.draw_literal(type)})"
        parts = [self.draw_arithmetic(kind, depth - 1, leaf) for kind in (type, rng.choose([type, "int"]))]
        forms = ["{} + {}", "({} - {})", "({} * {})", "{} * {}", "MOD({}, {})", "NULLIF({}, {})", "ABS({})", "(-({}))"]
        if type == "float":
            forms += ["{} / NULLIF({}, 0)", "({} / {})", "({} / 2.54)", "CEIL({})", "floor({})", "TRUNC({})"]
            forms += ["SQRT(ABS({}))", "POWER({}, 2)", "({1} / 100)"]
        return rng.choose(forms).format(*parts)

    def draw_inexact_formula(self):
        """Draw a formula whose last bit depends on the math library."""
        x, y = self.draw_arithmetic("float", 0), self.draw_arithmetic(self.rng.choose(["int", "float"]), 0)
        forms = ["LN({})", "LOG10({1})", "EXP({})", "POWER({}, {})", "NORM_CDF({})", "NORM_INV({} / 200)", "SQRT({})"]
        return self.rng.choose(forms).format(x, y)

    def draw_predicate(self, depth=1):
        rng = self.rng
        if depth and rng.draw_bool(0.35):
            parts = self.draw_predicate(depth - 1), self.draw_predicate(depth - 1)
            return rng.choose(["({} AND {})", "({} OR {})", "NOT ({})", "{} AND {}"]).format(*parts)
        type, negated = rng.choose(["int", "float", *TYPES]), rng.choose(["", "", " NOT"])

        def draw_right_operand():
            kind = rng.choose(["int", "float"]) if type in ("int", "float") else type
            if kind in ("int", "float") and rng.draw_bool(0.15):
                return self.replace(operand_only_prefixes=()).draw_arithmetic(kind, 1)
            return "NULL" if rng.draw_bool(0.03) else self.draw_term(kind)

        try:
            left = self.draw_name(type)
        except LookupError:
            left = self.draw_literal(type)
        form = rng.choose(
            ["compare"] * 4 + ["null", "null", "in", "between"] + ["like", "contains"] * 2 * (type == "str")
        )
        if form == "compare":
            return f"{left} {rng.choose(['=', '<>', '<', '<=', '>', '>='])} {draw_right_operand()}"
        if form == "null":
            return f"{left} IS{rng.choose(['', ' NOT', ' NOT'])} NULL"
        if form == "in":
            return f"{left}{negated} IN ({', '.join(draw_right_operand() for _ in rng.draw_range(1, 7))})"
        if form == "between":
            return f"{left}{negated} BETWEEN {draw_right_operand()} AND {draw_right_operand()}"
        if form == "like":
            like_pattern = rng.choose(["'a%'", "'_'", "'%b%'", "'%\\_%'", "'a_b'", self.draw_term("str")])
            return f"{left}{negated} LIKE {like_pattern}" + rng.choose(["", " ESCAPE '\\'"])
        return f"str_contains({left}, '{draw_pattern(rng)}')"

    def draw_order_by(self, max_count=2):
        terms = []
        for name in dict.fromkeys(self.draw_name(*TYPES) for _ in self.rng.draw_range(1, max_count)):
            details = self.rng.draw_fields(0.35, direction="desc", nulls=self.rng.choose(["first", "last"]))
            terms.append({"variable": name, **details} if details else name)
        return terms


def draw_pattern(rng, depth=2):
    def draw_atom():
        if rng.draw_bool(0.12):
            return rng.choose(["^", "$", r"\b", r"\B"])
        atom = rng.choose(_ATOMS)
        if depth and rng.draw_bool(0.3):
            options = "|".join(draw_pattern(rng, depth - 1) if rng.draw_bool(0.9) else "" for _ in rng.draw_range(1, 2))
            atom = rng.choose(["({})", "({})", "(?:{})"]).format(options)
        return atom + rng.choose(["", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{1,}"])

    return "".join(draw_atom() for _ in rng.draw_range(1, 3))

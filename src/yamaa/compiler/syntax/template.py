"""Parses text with `{NAME}` placeholders."""

import re

from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.formula import split_name
from yamaa.compiler.syntax.node import Constant, ErrorExpr, Expr, Identifier
from yamaa.diagnostics import Condition, Diagnostic

_PART = re.compile(r"(?P<text>(?:[^{}]|\{\{|\}\})++)|\{(?P<name>[^\W\d]\w*(?:\.[^\W\d]\w*)*)\}|[{}]")


def parse_template(source: LocatedStr) -> list[Expr]:
    """The constants and identifiers of `source`, in order."""
    parts: list[Expr] = []
    for match in _PART.finditer(source):
        location = source.locate_substring(match.start(), len(match[0]))
        if match["text"]:
            parts.append(Constant(value=re.sub(r"([{}])\1", r"\1", match["text"]), location=location))
        elif match["name"]:
            qualifier, name = split_name(match["name"])
            parts.append(Identifier(name=name, qualifier=qualifier, location=location))
        else:
            hint = "Write {NAME} for a value, and {{ or }} for a brace."
            error = Diagnostic(
                Condition.INVALID_STRING_TEMPLATE, "this brace is not part of a placeholder", location, hint
            )
            return [ErrorExpr(location=location, diagnostics=(error,))]
    return parts

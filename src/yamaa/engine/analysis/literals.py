"""Guards on unquoted YAML scalars that give another value than they appear to."""

from collections.abc import Iterator

from yamaa.compiler.model.ops.choice import Case, Extremum, FirstAvailable, Flag, Mapping
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.document import parse_plain_scalar
from yamaa.compiler.syntax.formula import split_name
from yamaa.compiler.syntax.node import Constant, Expr, Node
from yamaa.diagnostics import Condition
from yamaa.engine.analysis.sites import EvaluationSite
from yamaa.engine.log import RowError, format_value
from yamaa.engine.vectors.union import split_union
from yamaa.engine.vectors.vector import compute_elementwise
from yamaa.types import Type

_NAME_COLUMNS = ("IDVAR", "QNAM", "SRCDOM", "SRCVAR")
"""The CDISC variables whose values are names."""


def detect_handler_names(site: EvaluationSite) -> Iterator[RowError]:
    """Report the rows that take a handler whose unquoted text is the name of a column or field."""
    node = site.node
    for handler in node.handlers if isinstance(node, Expr) else ():
        constant: Constant | None = getattr(node, handler)
        if not (constant and isinstance(text := constant.value, str) and constant.location.get_text() == text):
            continue
        if _names_variable(text, site) and not _is_evidently_text(text, site):
            message = f"`{handler}` takes a value and not a formula, so it gives the text {text!r}"
            hint = (
                f'For that text, write {handler}: "{text}". For the value of {text}, write {handler}: null '
                f"and put the operation in first_available: {{sources: [..., {text}]}}."
            )
            yield from _report_constant(site, node, constant, Condition.HANDLER_NAMES_VARIABLE, message, hint)


def _names_variable(text: str, site: EvaluationSite) -> bool:
    """Without a qualifier, a field counts only if the rule reads it: raw files have fields such as OTHER."""
    spec, (qualifier, name) = site.execution.plan.loaded.spec, split_name(text)
    if qualifier:
        qualifiers = {spec.domain, *spec.input, *(each.id for each in spec.intermediates)}
        return qualifier in qualifiers and name.isidentifier()
    return any(column.name == name for column in spec.columns) or any(
        isinstance(node, nodes.FieldRef) and node.name == name for node in site.root.walk()
    )


def _is_evidently_text(text: str, site: EvaluationSite) -> bool:
    """Return whether `text` is also an ordinary result of the operation, or the rule gives names of variables."""
    node, plan = site.node, site.execution.plan
    if isinstance(site.root, nodes.NamedExpr) and site.root.name in _NAME_COLUMNS:
        return True
    if isinstance(node, Flag):
        return text in ("Y", "N", *(each.value for each in (node.true_value, node.false_value) if each))
    labels = {each.value for each in node.entries.values()} if isinstance(node, Mapping) else set()
    names = {*plan.columns, *(name for scan in plan.inputs.values() for name in scan.header)}
    return text in labels or (len(labels) > 1 and labels <= names)


def detect_numbers_for_text(site: EvaluationSite) -> Iterator[RowError]:
    """Report the rows on which a text column takes a number that is written in another way, such as 001."""
    node = site.node
    if not (isinstance(node, nodes.Cast) and node.dtype is Type.STR and node.value.dtype & Type.NUMBER):
        return
    for constant in _list_results(node.value):
        written = constant.location.get_text()
        if not (constant.dtype in Type.NUMBER and written and parse_plain_scalar(written) == constant.value):
            continue
        if (text := format_value(constant.value)) != written.removeprefix("+"):
            message = f"{written} is a number, so as text it becomes {text!r}"
            hint = f"""Write "'{written}'", or in a handler or `dict` "{written}". For the number, write {text}."""
            yield from _report_constant(site, node.value, constant, Condition.NUMBER_FOR_TEXT, message, hint)


def _list_results(value: Node) -> Iterator[Constant]:
    """Yield the constants that `value` can return unchanged."""
    results: list[Expr | None] = [getattr(value, name) for name in value.handlers] if isinstance(value, Expr) else []
    match value:
        case Constant():
            yield value
        case Case():
            results += [branch.value for branch in value.branches]
        case FirstAvailable() | Extremum():
            results += value.sources
        case Mapping():
            results += value.entries.values()
        case Flag():
            results += [value.true_value, value.false_value]
    for result in filter(None, results):
        yield from _list_results(result)


def _report_constant(
    site: EvaluationSite, value: Node, constant: Constant, condition: Condition, message: str, hint: str
) -> Iterator[RowError]:
    """Report the rows on which `value` equals `constant`."""
    assert isinstance(value, Expr)
    for values in site.evaluate_operands(value) or []:
        if member := split_union(values).get(constant.dtype):
            mask = compute_elementwise(lambda each: each == constant.value, member).series
            yield from site.with_node(constant).report_warning(mask, condition, message, {}, hint)

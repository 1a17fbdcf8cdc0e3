"""The `shadowed_key` guard.

In a template, an input's `key` reads the driver's field, and after the templates it reads the column of that name.
"""

from collections.abc import Iterator
from contextlib import suppress

from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.node import Expr, Node, get_comparable_types
from yamaa.diagnostics import Condition
from yamaa.engine.analysis.comparisons import find_matches
from yamaa.engine.analysis.replay import get_derived_rows, get_template_context, replay_template
from yamaa.engine.analysis.sites import DisabledFunctions, FunctionCallRequired
from yamaa.engine.context import EvaluationContext
from yamaa.engine.executor import Executor
from yamaa.engine.expressions.predicates import compare_vectors
from yamaa.engine.log import RowError


def detect_shadowed_keys(executor: Executor, template: nodes.RowTemplatePlan) -> Iterator[RowError]:
    if not template.declared:
        return
    steps = {step.name: step for step in [*template.steps, *template.late_steps]}
    roots = [*steps.values(), *filter(None, [template.filter])]
    for lookup in {node: None for root in roots for node in root.walk() if _is_implicit_lookup(node)}:
        assert isinstance(lookup, nodes.Lookup)
        for term in lookup.match.key:
            field = term.left
            if not (isinstance(field, nodes.FieldRef) and field.name in template.declared.derivations):
                continue
            if (step := steps.get(field.name)) and _may_differ(field, step.value, lookup, steps):
                yield from _report_rows(_make_context(executor, template, lookup, steps), lookup, term, field, steps)


def _is_implicit_lookup(node: Node) -> bool:
    return isinstance(node, nodes.Lookup) and not node.declared


def _walk_dependencies(root: Node, steps: dict[str, nodes.NamedExpr]) -> Iterator[Node]:
    """Yield the nodes of `root` and of the `steps` that it depends on."""
    pending, visited = [root], set[str]()
    while pending:
        for node in pending.pop().walk():
            yield node
            if isinstance(node, nodes.ColumnRef) and node.name in steps and node.name not in visited:
                visited.add(node.name)
                pending.append(steps[node.name])


def _reads_input(root: Node, lookup: nodes.Lookup, steps: dict[str, nodes.NamedExpr]) -> bool:
    return any(isinstance(node, nodes.Lookup) and node.name == lookup.name for node in _walk_dependencies(root, steps))


def _may_differ(field: nodes.FieldRef, value: Expr, lookup: nodes.Lookup, steps: dict[str, nodes.NamedExpr]) -> bool:
    """Return whether the column is no copy of `field`, and could be the key: it does not come from the lookup."""
    is_copy = isinstance(value, nodes.FieldRef) and value.key == field.key
    return not is_copy and value.dtype in get_comparable_types(field.dtype) and not _reads_input(value, lookup, steps)


def _make_context(
    executor: Executor, template: nodes.RowTemplatePlan, lookup: nodes.Lookup, steps: dict[str, nodes.NamedExpr]
) -> EvaluationContext:
    """Select the rows that the template kept, and those that its filter may have discarded because of `lookup`."""
    execution = get_template_context(executor, template)
    execution.functions = DisabledFunctions()
    if (node := template.filter_node) and _reads_input(predicate := node.predicate, lookup, steps):
        is_conjunction = isinstance(predicate, operators.LogicalExpr) and predicate.operator == "AND"
        with suppress(FunctionCallRequired):
            unfiltered = nodes.split_pipeline(node.input, template.driver)[1]
            batch = replay_template(executor, template, unfiltered, execution)
            context = EvaluationContext(batch, execution)
            for conjunct in predicate.get_children() if is_conjunction else []:
                if isinstance(conjunct, Expr) and not _reads_input(conjunct, lookup, steps):
                    context = context.with_mask(context.evaluate_predicate(conjunct))
            return context
    return EvaluationContext(get_derived_rows(executor, template), execution)


def _report_rows(
    context: EvaluationContext,
    lookup: nodes.Lookup,
    term: nodes.EquiJoinKey,
    field: nodes.FieldRef,
    steps: dict[str, nodes.NamedExpr],
) -> Iterator[RowError]:
    step, name = steps[field.name], field.name
    if not (column_values := context.batch.values.get(step.key)):
        return
    field_values = context.evaluate(field)
    is_equal = compare_vectors("=", field_values, column_values).true_mask
    mask = context.intersect_mask(~is_equal & ~column_values.null_mask)
    if mask.any() and any(
        isinstance(n, nodes.FieldRef) and n.key == field.key for n in _walk_dependencies(step, steps)
    ):
        # The column recodes the field, so it is a plausible key only where the input has the new code too.
        column = nodes.ColumnRef(name=name, dtype=step.value.dtype, location=field.location)
        key = [each.replace(left=column) if each is term else each for each in lookup.match.key]
        mask = find_matches(lookup.match.replace(key=key, filter=None, between=None), context, mask).match_count > 0
    if len(rows := mask.arg_true()):
        message = (
            f"the key {name} of {lookup.name} is matched with {field}, but the template sets {name} to another value"
        )
        hint = (
            f"Read {lookup.name} through an intermediate, with key: {{{name}: {name}}} for the column "
            f"or key: {{{name}: {field}}} for the field."
        )
        columns = {str(field): field_values, name: column_values}
        yield RowError(Condition.SHADOWED_KEY, message, lookup.location, context.batch, rows, columns, hint)

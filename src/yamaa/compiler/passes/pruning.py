"""Removes the declarations that the output does not depend on, and reports their errors as warnings."""

from copy import replace

from yamaa.compiler.passes.scheduling import sort_columns
from yamaa.compiler.plan import nodes
from yamaa.compiler.plan.references import Symbol, SymbolKind
from yamaa.diagnostics import Condition, Diagnostic

_INCOMPLETE_CONDITIONS = (Condition.MISSING_DERIVATION, Condition.MISSING_REQUIRED_FIELD)


def prune_unused(plan: nodes.LogicalPlan) -> None:
    reachable = plan.references.find_reachable()

    def is_used(kind: SymbolKind, name: str, qualifier: str = "") -> bool:
        return Symbol(kind, name, qualifier) in reachable

    unused_columns = {name for name in plan.columns if not is_used(SymbolKind.COLUMN, name)}
    diagnostics = plan.references.diagnostics
    plan.references.unbound &= reachable
    plan.errors += [diagnostic for owner, diagnostic in diagnostics if owner in reachable]
    unused_errors = [diagnostic for owner, diagnostic in diagnostics if owner not in reachable]
    plan.warnings += _make_warnings(plan, [*unused_errors, *_find_cycles(plan, unused_columns)])

    plan.columns = {name: column for name, column in plan.columns.items() if name not in unused_columns}
    plan.inputs = {name: scan for name, scan in plan.inputs.items() if is_used(SymbolKind.INPUT, name)}
    for scan in plan.inputs.values():
        scan.projection = {field for field in scan.projection if is_used(SymbolKind.FIELD, field, scan.name)}
    plan.intermediates = [declared for declared in plan.intermediates if is_used(SymbolKind.INTERMEDIATE, declared.id)]
    plan.setup = [node for node in plan.setup if is_used(SymbolKind.INTERMEDIATE, node.name)]
    plan.functions = {name: function for name, function in plan.functions.items() if is_used(SymbolKind.FUNCTION, name)}
    plan.resources = [path for path in plan.resources if is_used(SymbolKind.RESOURCE, str(path))]
    if unused_columns:
        for template in plan.templates:
            template.set_pipeline(_remove_steps(node, unused_columns) for node in template.pipeline)
        plan.set_operators(node for node in plan.operators if not _belongs_to_columns(node, unused_columns))


def _remove_steps(node: nodes.UnaryRelation, columns: set[str]) -> nodes.UnaryRelation:
    if not isinstance(node, nodes.Project):
        return node
    return node.replace(steps={name: step for name, step in node.steps.items() if name not in columns})


def _belongs_to_columns(node: nodes.UnaryRelation, columns: set[str]) -> bool:
    if isinstance(node, nodes.Check):
        return node.column in columns
    return isinstance(node, nodes.Project) and not columns.isdisjoint(node.steps)


def _find_cycles(plan: nodes.LogicalPlan, columns: set[str]) -> list[Diagnostic]:
    """Return the dependency cycles among `columns`, which scheduling does not see after they are removed."""
    derivations = {name: plan.get_derivations(name) for name in columns}
    cycles = []
    for template in plan.templates if columns else []:
        cycles += sort_columns(plan, {name: steps.get(template.number) for name, steps in derivations.items()})[1]
    return cycles


def _make_warnings(plan: nodes.LogicalPlan, errors: list[Diagnostic]) -> list[Diagnostic]:
    warnings = []
    for error in dict.fromkeys(errors):
        if error.location and error.location.rules:  # a rule may offer columns whose inputs this dataset lacks
            continue
        is_inherited = error.location and error.location.file != plan.loaded.path
        # A parent may leave a declaration for some of its children to complete.
        if error not in plan.errors and not (is_inherited and error.condition in _INCOMPLETE_CONDITIONS):
            warnings.append(replace(error, message=f"in an unused declaration, {error.message}", severity="warning"))
    return warnings

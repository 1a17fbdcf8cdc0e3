"""Orders derivations and checks by their dependencies, and marks the nodes after which errors abort the run."""

from collections.abc import Mapping, Sequence

from yamaa.compiler.model.ops.windows import WindowFunction
from yamaa.compiler.passes.history import (
    HISTORY_HINT,
    find_current_row_references,
    find_history_groups,
)
from yamaa.compiler.plan import nodes
from yamaa.diagnostics import Condition, Diagnostic


def schedule_operators(plan: nodes.LogicalPlan) -> None:
    for template in plan.templates:
        _schedule_template(template, plan)
    relations = [node for node in plan.setup if not isinstance(node, nodes.Check)]
    plan.setup = [*relations, *_end_stage([node for node in plan.setup if isinstance(node, nodes.Check)])]
    plan.union.self_checks = _end_stage(plan.union.self_checks)
    plan.set_operators([*_schedule_columns(plan), *_schedule_output(plan)])


def sort_columns(
    plan: nodes.LogicalPlan, steps: Mapping[str, nodes.NamedExpr | None]
) -> tuple[list[list[str]], list[Diagnostic]]:
    """Sort the keys of `steps` topologically, and otherwise in declaration order. Also return each cycle's error.

    The result has one list for each column, except that the columns of a calculated history share one.
    """
    declarations = {str(column.name): column for column in plan.loaded.spec.columns if column.name in steps}
    dependencies = {name: nodes.find_column_references(step) if step else [] for name, step in steps.items()}
    groups = {name: group for group in find_history_groups(plan, steps) for name in group}
    external = {
        name: [read for member in declarations if member in group for read in dependencies[member] if read not in group]
        for name, group in groups.items()
    }
    for name, step in steps.items():
        if step and name in groups:
            dependencies[name] = [*external[name], *find_current_row_references(step)]
    ordered: dict[str, None] = {}
    cycles = []
    for root in declarations:
        stack = [root]
        while stack:
            dependency = next((name for name in dependencies[stack[-1]] if name in steps and name not in ordered), None)
            if dependency is None:
                ordered[stack.pop()] = None
            elif dependency in stack:
                cycle = stack[stack.index(dependency) :]
                message = f"{dependency} depends on itself: {' -> '.join([*cycle, dependency])}"
                cycle_nodes = nodes.walk_plan(*filter(None, (steps[name] for name in cycle)))
                hint = HISTORY_HINT if any(isinstance(node, WindowFunction) for node in cycle_nodes) else None
                cycles.append(
                    declarations[dependency].make_diagnostic(Condition.DEPENDENCY_CYCLE, message, "name", hint)
                )
                ordered[dependency] = None
            else:
                stack.append(dependency)
    stages: dict[str, list[str]] = {}
    for name in ordered:
        stages.setdefault(min(groups.get(name, [name])), []).append(name)
    return list(stages.values()), cycles


def _end_stage[R: nodes.Relation](stage: Sequence[R]) -> list[R]:
    """Return `stage` with its last node as a barrier."""
    return [*stage[:-1], *(node.replace(is_barrier=True) for node in stage[-1:])]


def _make_projection(original: nodes.Project, steps: list[nodes.NamedExpr]) -> nodes.Project:
    """Return a projection of `steps` that replaces `original`, as a `Window` or a `History` if it is one."""
    node_class = nodes.Window if any(map(nodes.has_window, steps)) else nodes.Project
    if steps and not {step.name for step in steps}.isdisjoint(nodes.find_column_references(steps[0])):
        node_class = nodes.History
    return node_class(
        input=original.input,
        steps={step.name: step for step in steps},
        templates=original.templates,
        location=original.location,
    )


def _schedule_template(template: nodes.RowTemplatePlan, plan: nodes.LogicalPlan) -> None:
    """Sort the template's derivations, and move its window functions after its filter."""
    operators = template.pipeline
    index, projection = next((i, node) for i, node in enumerate(operators) if type(node) is nodes.Project)
    stages, cycles = sort_columns(plan, projection.steps)
    plan.errors += cycles
    steps = [projection.steps[name] for stage in stages for name in stage]
    windowed = _find_window_dependents(steps)
    merge = [operators.pop()] if template.mode == "keys" else []
    if windowed and merge:  # a key that a window derives gives each record its own row
        merge, windowed = [], set()
    if predicate := template.filter:
        filtered = [name for name in nodes.find_column_references(predicate) if name in windowed]
        if filtered and template.mode == "groups":  # all windows over groups run first if the filter reads one
            windowed = set()
        else:
            for name in filtered:
                message = f"`filter` cannot read {name}, because its window function runs after the filter"
                plan.errors.append(predicate.make_diagnostic(Condition.PHASE_BOUNDARY, message))
    operators[index] = _make_projection(projection, [step for step in steps if step.name not in windowed])
    late_steps = [step for step in steps if step.name in windowed]
    late_stage = [_make_projection(projection, late_steps)] if late_steps else []
    template.set_pipeline([*_end_stage(operators), *_end_stage(late_stage), *merge])


def _find_window_dependents(steps: list[nodes.NamedExpr]) -> set[str]:
    """Return the names of the sorted `steps` that have a window function or depend on one."""
    names: set[str] = set()
    for step in steps:
        if nodes.has_window(step) or not names.isdisjoint(nodes.find_column_references(step)):
            names.add(step.name)
    return names


def _schedule_columns(plan: nodes.LogicalPlan) -> list[nodes.UnaryRelation]:
    """Sort the columns' projections, and put each column check directly after the last column that it reads.

    With `output.filter`, all checks follow that instead.
    """
    stages, cycles = sort_columns(plan, {name: column.step for name, column in plan.columns.items()})
    plan.errors += cycles
    positions = {name: index for index, stage in enumerate(stages) for name in stage}
    plan.columns = {name: plan.columns[name] for name in positions}
    projections = {name: node for node in plan.operators if isinstance(node, nodes.Project) for name in node.steps}
    checks: list[list[nodes.Check]] = [[] for _ in stages]
    column_checks = [node for node in plan.operators if isinstance(node, nodes.Check) and node.column]
    for node in sorted(column_checks, key=lambda node: positions[node.column]):
        checks[max(positions[name] for name in (node.column, *nodes.find_column_references(node)))].append(node)
    operators: list[nodes.UnaryRelation] = []
    output_filter = plan.output_filter
    for names, ready_checks in zip(stages, checks, strict=True):
        if projection := projections.get(names[0]):
            operators += _end_stage([_make_projection(projection, [projections[name].steps[name] for name in names])])
        operators += [] if output_filter else _end_stage(ready_checks)
    if output_filter:
        operators += _end_stage([output_filter])
        operators += [node.replace(phase="output_keys") for stage in checks for node in _end_stage(stage)]
    return operators


def _schedule_output(plan: nodes.LogicalPlan) -> list[nodes.UnaryRelation]:
    """Return the operators that follow the derivations, with a barrier at the end of each phase."""
    phases: dict[str, list[nodes.UnaryRelation]] = {}
    for node in plan.operators:
        if isinstance(node, nodes.KeyCheck):
            node.requires_unique = not any(template.mode == "keys" for template in plan.templates)
        if node.phase != "derivation":
            phases.setdefault(node.phase, []).append(node)
    return [node for stage in phases.values() for node in _end_stage(stage)]

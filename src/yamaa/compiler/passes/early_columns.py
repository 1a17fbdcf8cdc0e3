"""Schedules the columns that a template with `dataset: SELF` reads to be derived before that template."""

from yamaa.compiler.plan import nodes


def schedule_early_columns(plan: nodes.LogicalPlan) -> None:
    """Copy each such projection into `Union.early_projections`. The original then runs on the later rows only."""
    derived = [template.number for template in plan.templates if template.finished_rows]
    if not derived or not plan.is_executable:
        return
    projections = [node for node in plan.operators if isinstance(node, nodes.Project)]
    reads = {name: nodes.find_column_references(step) for node in projections for name, step in node.steps.items()}
    fields = [node for node in nodes.walk_plan(plan) if isinstance(node, nodes.FieldRef)]
    looked_up = [field.name for field in fields if type(field.relation) is nodes.SelfReference]
    for count in (*derived, len(plan.templates)):
        sources = [field.name for field in fields if getattr(field.relation, "template_count", None) == count]
        windows = [name for name, column in plan.columns.items() if column.finished_before == count]
        required = nodes.find_reachable_columns([*looked_up, *sources, *windows], reads)
        early_projections = plan.union.early_projections[count] = []
        for node in projections:
            if not required.isdisjoint(node.steps):
                numbers = [number for number in node.templates or range(count) if number < count]
                early_projections.append(node.replace(templates=numbers if len(numbers) < count else None))
                node.completed_templates = count

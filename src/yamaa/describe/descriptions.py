"""Entry points: a short phrase for an expression, or the full rule of a column, row template or lookup."""

from collections.abc import Iterable
from copy import replace

from yamaa.compiler.model.ops.base import Operation
from yamaa.compiler.model.ops.choice import Case
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Expr, Node
from yamaa.describe.derived_rows import describe_derived_template, describe_source_lookup, describe_visit_column
from yamaa.describe.lines import (
    TYPE_NAMES,
    Line,
    add_heading,
    format_lines,
    group_paragraphs,
    join_words,
)
from yamaa.describe.records import (
    describe_lookup_sources,
    describe_lookup_steps,
    describe_record,
)
from yamaa.describe.renderer import (
    NULL_COMPARISON_NOTE,
    SOURCE_ROW,
    ExpressionRenderer,
    RelationDescription,
    describe_expression,
    describe_relation,
    format_template_name,
    strip_implicit_casts,
    summarize_expression,
)

OPEN_RULE = "Open: no rule has been programmed yet."


def render_lines(renderer: ExpressionRenderer, sentences: Iterable[str | Line]) -> list[Line]:
    """Render `sentences`, followed by the labelled operands, lookups and notes that they refer to."""
    lines, operand_count, lookup_count = group_paragraphs(sentences), 0, 0
    while operand_count < len(renderer.operand_labels) or lookup_count < len(renderer.lookup_fields):
        for node, label in list(renderer.operand_labels.items())[operand_count:]:
            lines += add_heading(f"{label}:", group_paragraphs(describe_expression(node, renderer)))
            operand_count += 1
        new_lookups, lookup_count = renderer.lookup_fields[lookup_count:], len(renderer.lookup_fields)
        lines += [line for line in describe_lookup_sources(new_lookups, renderer) if line not in lines]
    return lines + group_paragraphs(sorted(renderer.notes, key=NULL_COMPARISON_NOTE.__eq__))


def format_phrase(node: Expr, plan: nodes.LogicalPlan | None = None) -> str:
    """Format `node` as a short phrase, without its edge cases."""
    renderer = ExpressionRenderer(plan.templates if plan else (), brief=True)
    node = strip_implicit_casts(node)
    if isinstance(node, nodes.Cast):
        return f"{format_phrase(node.value, plan)}, as {TYPE_NAMES[node.dtype]}"
    if isinstance(node, nodes.LookupField):
        return str(node)
    if isinstance(node, Case):
        return "the first branch that applies"
    is_operation = isinstance(node, Operation | nodes.GroupValue | nodes.LoweredOperation | nodes.FunctionCall)
    return summarize_expression(node, renderer) if is_operation else renderer(node)


def describe_derivation(
    node: Expr, plan: nodes.LogicalPlan, *, row_label: str = "row", window_scope: str = ""
) -> list[Line]:
    """Describe `node` in full.

    `row_label` names what it is evaluated on, and `window_scope` the rows of its windows.
    """
    renderer = ExpressionRenderer(plan.templates, row_label, window_scope)
    return render_lines(renderer, describe_expression(strip_implicit_casts(node), renderer))


def describe_called_rules(plan: nodes.LogicalPlan, column: str) -> list[Line]:
    """Give the author's description of each rule that the derivations of `column` call directly.

    A rule that declares a template is described there, unless it also declares the column.
    """
    parts = [node for step in plan.get_derivations(column).values() for node in step.value.walk()]
    # Every read of an input shares one lookup, which has the location of the first read.
    lookups = [node for node in parts if isinstance(node, nodes.Lookup) and node.name in plan.inputs]
    shared: set[Node] = {node for each in lookups for node in (each, each.match)}
    shared |= {node for each in lookups for key in each.match.key for node in key.walk()}
    of_templates = set(_describe_origin_rules(each.declared for each in plan.templates if each.declared))
    of_templates -= set(_describe_origin_rules([plan.columns[column].declared]))
    return [line for line in _describe_origin_rules(n for n in parts if n not in shared) if line not in of_templates]


def _describe_origin_rules(parts: Iterable[Node]) -> list[Line]:
    """For each of `parts`, give the description of the outermost rule that produced it and has one."""
    sites = (next((site for site in node.location.rules if site.description), None) for node in parts)
    return [*dict.fromkeys(Line(site.description, f"Rule {site.name}:") for site in sites if site)]


def describe_column(plan: nodes.LogicalPlan, column: str) -> list[Line]:
    """Describe the derivation of `column`. If templates differ, each rule is listed under its templates' names."""
    steps, column_derivation = plan.get_derivations(column), plan.columns[column].step
    rules: dict[str, tuple[list[str], list[Line]]] = {}
    for each in plan.templates:
        step = steps.get(each.number)
        window_scope = "" if step is column_derivation or not each.declared else "the rows of the same template"
        window_scope += " (before its filter)" * bool(window_scope and each.filter and step in each.steps)
        if step is column_derivation and (count := plan.columns[column].finished_before):
            window_scope = f"the rows of the templates before {format_template_name(plan.templates[count])}"
        lines = describe_derivation(step.value, plan, window_scope=window_scope) if step else [Line(OPEN_RULE)]
        lines = describe_visit_column(each, column) or lines
        names, merged = rules.setdefault(format_lines(lines), ([], lines))
        names.append(format_template_name(each))
        merged[:] = [
            replace(old, coverage_keys=tuple(dict.fromkeys(old.coverage_keys + new.coverage_keys)))
            for old, new in zip(merged, lines, strict=True)
        ]
    called_rules = describe_called_rules(plan, column)
    if len(rules) == 1:
        return called_rules + merged
    return called_rules + [
        line
        for names, lines in rules.values()
        for line in add_heading(f"Rows of template{'s' * (len(names) > 1)} {join_words(names)}:", lines)
    ]


def describe_operator(relation: nodes.Relation, renderer: ExpressionRenderer | None = None) -> str:
    """Describe what `relation` does to its input, without the notes."""
    return " ".join(describe_relation(relation, RelationDescription(), renderer or ExpressionRenderer()).sentences)


def describe_row_source(plan: nodes.LogicalPlan, template: nodes.RowTemplatePlan) -> list[Line]:
    """Describe how `template` builds its rows: its entire pipeline except the row filter."""
    called_rules = _describe_origin_rules(filter(None, [template.declared]))
    if template.finished_rows:
        renderer = ExpressionRenderer(plan.templates, SOURCE_ROW)
        return called_rules + render_lines(renderer, describe_derived_template(template, renderer))
    renderer, row_filter = ExpressionRenderer(plan.templates), template.filter_node
    description = RelationDescription(describe_record(template.driver, renderer))
    for operator in template.pipeline:
        if operator is not row_filter:
            description = describe_relation(operator, description, renderer)
    return called_rules + render_lines(renderer, description.sentences)


def describe_row_filter(plan: nodes.LogicalPlan, template: nodes.RowTemplatePlan) -> list[Line]:
    """Describe which rows `template` keeps."""
    renderer, row_filter = ExpressionRenderer(plan.templates), template.filter_node
    return render_lines(renderer, [describe_operator(row_filter, renderer) if row_filter else "Keep every row."])


def describe_template(plan: nodes.LogicalPlan, template: nodes.RowTemplatePlan) -> list[Line]:
    return describe_row_source(plan, template) + (describe_row_filter(plan, template) if template.filter else [])


def describe_output_filter(plan: nodes.LogicalPlan) -> list[Line]:
    if not plan.output_filter:
        return []
    renderer = ExpressionRenderer(plan.templates)
    sentences = [
        "Derive every variable on all of these rows.",
        describe_operator(plan.output_filter, renderer),
        "The keys and the checks apply to the kept rows only.",
    ]
    return render_lines(renderer, sentences)


def describe_lookup(lookup: nodes.Lookup) -> list[Line]:
    if isinstance(nodes.split_pipeline(lookup.match.relation)[0], nodes.FinishedRows):
        renderer = ExpressionRenderer(row_label=SOURCE_ROW)
        return render_lines(renderer, describe_source_lookup(lookup, renderer))
    renderer = ExpressionRenderer()
    return render_lines(renderer, describe_lookup_steps(lookup, renderer))

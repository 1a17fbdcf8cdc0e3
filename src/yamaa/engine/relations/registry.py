"""The table that maps each relation class to its execution rule."""

__lazy_modules__ = ["yamaa.engine.relations.history", "yamaa.engine.relations.repeat"]

from yamaa.compiler.plan import nodes
from yamaa.engine.context import RelationRules
from yamaa.engine.relations import checks, operators, sources
from yamaa.engine.relations.history import execute_history
from yamaa.engine.relations.repeat import execute_repeat

RELATION_RULES: RelationRules = {
    nodes.Scan: sources.execute_scan,
    nodes.SelfReference: sources.execute_self_reference,
    nodes.FinishedRows: sources.execute_finished_rows,
    nodes.InnerJoin: sources.execute_inner_join,
    nodes.Union: sources.execute_union,
    nodes.Filter: operators.execute_filter,
    nodes.Project: operators.execute_project,
    nodes.Window: operators.execute_project,
    nodes.History: lambda node, context: execute_history(node, context),  # The lambdas defer the imports.
    nodes.Repeat: lambda node, context: execute_repeat(node, context),
    nodes.Aggregate: operators.execute_aggregate,
    nodes.TemplateRows: operators.execute_template_rows,
    nodes.MergeKeys: operators.execute_merge_keys,
    nodes.Sort: operators.execute_sort,
    nodes.Select: operators.execute_select,
    nodes.Check: checks.execute_check,
    nodes.KeyCheck: checks.execute_key_check,
}

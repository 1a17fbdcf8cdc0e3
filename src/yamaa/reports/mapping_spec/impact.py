"""Finds the variables whose values may change between two versions of the rules, and the changed rules behind each."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from yamaa.compiler.plan import nodes
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.compiler.syntax.node import Node
from yamaa.describe import descriptions, variables
from yamaa.describe.lines import format_lines
from yamaa.describe.renderer import is_aggregate_local_field
from yamaa.reports.mapping_spec.rule_tables import read_rule_table
from yamaa.system.paths import get_path_key

ROWS = "#rows"
"""Stands for the rules that build, filter and identify the rows of a dataset."""


class RuleId(NamedTuple):
    dataset: str
    name: str
    """A column, a field such as `LB.LBSTRESN`, a project function such as `bsa()`, or `ROWS`."""

    def __str__(self) -> str:
        return f"the rows of {self.dataset}" if self.name == ROWS else f"{self.dataset}.{self.name}"


class StaleMethod(NamedTuple):
    """An authored method whose text stayed the same while the programmed rule changed."""

    dataset: str
    variable: str
    value_level: str | None
    text: str
    changed_rules: list[str]


@dataclass
class RuleImpact:
    causes: dict[RuleId, list[RuleId]]
    """For each delivered variable and for the `ROWS` of each dataset, the changed rules that it depends on."""
    stale_methods: list[StaleMethod]


def analyze_impact(
    before: Sequence[LogicalPlan], after: Sequence[LogicalPlan], changed_code: Collection[RuleId] = ()
) -> RuleImpact:
    """`changed_code` names the functions whose implementation changed, which a plan does not show."""
    before, after = _add_working_plans(before), _add_working_plans(after)
    old_plans, readers = {plan.name: plan for plan in before}, _build_reader_graph(after)
    changed = [*changed_code]
    for plan in after:
        if old_plan := old_plans.get(plan.name):
            old_rules, new_rules = _index_rules(old_plan), _index_rules(plan)
            changed += [
                RuleId(plan.name, name)
                for name, rule in new_rules.items()
                if old_rules.get(name, rule if _is_input_field(plan, name) else None) != rule
            ]
    delivered = {RuleId(plan.name, name): None for plan in after for name in (ROWS, *plan.output)}
    working_names = {plan.name for plan in after if plan.loaded.spec.working}
    submitted = {variable for variable in delivered if variable.dataset not in working_names}
    causes, method_causes = defaultdict(list), defaultdict(list)
    for rule in changed:
        for variable in _find_readers(rule, readers) & delivered.keys():
            causes[variable].append(rule)
        # A method covers the working variables behind it, but another delivered variable has a method of its own.
        for variable in _find_readers(rule, readers, submitted):
            method_causes[variable].append(str(rule))
    stale_methods = [
        StaleMethod(plan.name, name, level, text, method_causes[variable])
        for plan in after
        if (old_plan := old_plans.get(plan.name))
        for name in plan.output
        if (variable := RuleId(plan.name, name)) in method_causes and name in old_plan.loaded.output_columns
        for level, text in _index_methods(plan, name).items()
        if _index_methods(old_plan, name).get(level) == text
    ]
    return RuleImpact({variable: causes[variable] for variable in delivered if variable in causes}, stale_methods)


def _add_working_plans(plans: Sequence[LogicalPlan]) -> list[LogicalPlan]:
    by_name = {plan.name: plan for plan in plans}
    return [*({each.name: each for plan in plans for each in plan.list_working_plans()} | by_name).values()]


def _index_rules(plan: LogicalPlan) -> dict[str, object]:
    """Return what determines the values of each name that `plan` defines, without labels and authored text."""
    rules: dict[str, object] = {
        each.name: format_lines(each.rule)
        for each in variables.find_working_variables(plan)
        if each.name not in plan.columns
    }
    for name, column in plan.columns.items():
        rules[name] = column.type, format_lines(descriptions.describe_column(plan, name))
    for input_name, scan in plan.inputs.items():
        declared = scan.declared
        positions = {str(field.name): str(field.columns) for field in declared.fixed_width or ()}
        options = declared.sheet, declared.encoding, declared.empty_string, declared.skip
        types: Mapping[str, str] = {str(name): dtype for name, dtype in (declared.types or {}).items()}
        values = read_rule_table(scan).values_by_column if declared.rule_table else {}
        for name in scan.projection:
            rules[f"{input_name}.{name}"] = types.get(name), positions.get(name), options, values.get(name)
    templates = [format_lines(descriptions.describe_template(plan, template)) for template in plan.templates]
    return rules | {ROWS: (plan.keys, templates, format_lines(descriptions.describe_output_filter(plan)))}


def _is_input_field(plan: LogicalPlan, name: str) -> bool:
    input_name, _, field = name.partition(".")
    return input_name in plan.inputs and field in plan.inputs[input_name].projection


def _index_methods(plan: LogicalPlan, name: str) -> dict[str | None, str]:
    """Return the text of the variable's method, and that of each value level by its id."""
    if not (metadata := plan.columns[name].declared.submission):
        return {}
    methods = [(None, metadata.method), *((str(level.id), level.method) for level in metadata.value_level or [])]
    return {level: " ".join(method.description.split()) for level, method in methods if method}


def _build_reader_graph(plans: Sequence[LogicalPlan]) -> dict[RuleId, set[RuleId]]:
    """Return the direct readers of each rule, across datasets."""
    readers: dict[RuleId, set[RuleId]] = defaultdict(set)
    producers = {get_path_key(plan.loaded.output_path): plan.name for plan in plans}
    for plan in plans:
        for name, user in _iter_references(plan):
            readers[RuleId(plan.name, name)].add(RuleId(plan.name, user))
        for input_name, scan in plan.inputs.items():
            if producer := producers.get(get_path_key(scan.path)):
                for field in (ROWS, *scan.projection):
                    readers[RuleId(producer, field)].add(RuleId(plan.name, f"{input_name}.{field}"))
    return readers


def _iter_references(plan: LogicalPlan) -> Iterator[tuple[str, str]]:
    """Yield each name that `plan` reads, with the name whose definition reads it."""
    roots: list[tuple[str, Node]] = [(ROWS, template.root) for template in plan.templates]
    roots += [(ROWS, plan.output_filter.predicate)] if plan.output_filter else []
    roots += [(name, step.value) for name in plan.columns for step in plan.get_derivations(name).values()]
    yield from ((key, ROWS) for key in plan.keys if plan.templates[0].mode == "keys")
    visited: set[Node] = set()
    for reader, root in roots:
        for node in nodes.walk_plan(root, descend=_is_part_of_reader):
            match node:
                case nodes.FunctionCall():
                    yield f"{node.function.name}()", reader
                case nodes.Scan():
                    yield f"{node.name}.{ROWS}", reader
                case nodes.ColumnRef() | nodes.FieldRef(relation=nodes.SelfReference()):
                    yield node.name, reader
                case nodes.FieldRef(relation=relation):
                    yield str(node), reader
                    step = relation.steps[node.name] if isinstance(relation, nodes.Project | nodes.InnerJoin) else None
                    if step and step not in visited and not is_aggregate_local_field(node):
                        visited.add(step)
                        roots.append((str(node), step.value))


def _is_part_of_reader(node: Node) -> bool:
    return not isinstance(node, nodes.NamedExpr) or is_aggregate_local_field(node)


def _find_readers(rule: RuleId, readers: Mapping[RuleId, set[RuleId]], stops: Collection[RuleId] = ()) -> set[RuleId]:
    """Return `rule` and its transitive readers. The search does not continue past any of `stops`."""
    reached, pending = {rule}, [rule]
    while pending:
        if (current := pending.pop()) not in stops:
            pending += (unvisited := readers.get(current, set()) - reached)
            reached |= unvisited
    return reached

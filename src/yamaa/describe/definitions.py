"""Completes a rule with the definitions that it depends on: working variables, working datasets and input files."""

import re
from collections.abc import Iterable, Iterator
from copy import replace
from functools import cached_property

from yamaa.compiler.metadata.lineage import find_submitted_name, trace_column
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Node
from yamaa.describe import descriptions, variables
from yamaa.describe.lines import Line, add_heading, indent_lines
from yamaa.describe.renderer import format_template_name, is_aggregate_local_field

type _Root = tuple[nodes.LogicalPlan, Node]
type _Definitions = dict[nodes.LogicalPlan, dict[str, list[Line]]]


class DefinitionDescriber:
    """Describes the rules of `plan` down to the inputs that are not working datasets.

    `describe_variable` and `describe_rows` are for a reader who has only the submitted datasets: an input is named for
    its dataset, and each working dataset becomes `Step1`, `Step2` and so on. The others keep the specification's names.
    """

    def __init__(self, plan: nodes.LogicalPlan) -> None:
        self._plan = plan
        self._step_names = {each: f"Step{number}" for number, each in enumerate(plan.list_working_plans(), 1)}
        self._rules: dict[tuple[nodes.LogicalPlan, str], list[Line]] = {}

    def describe_variable(self, name: str, *, includes_rows: bool) -> list[Line]:
        """With `includes_rows`, also describe the rows of each working dataset that the rule reads."""
        rule, roots = descriptions.describe_column(self._plan, name), _list_column_roots(self._plan, name)
        return self._add_definitions(rule, roots, includes_rows=includes_rows)

    def describe_rows(self) -> list[Line]:
        """Describe the rows of the dataset and of all its working datasets."""
        return self._add_definitions(_describe_rows(self._plan), self._list_all_row_roots(), includes_rows=True)

    def describe_working_sources(self, name: str) -> list[Line]:
        """Describe the variables of working datasets that the column `name` depends on."""
        return self._describe_working_datasets(_list_column_roots(self._plan, name), includes_rows=False)

    def describe_working_rows(self) -> list[Line]:
        return self._describe_working_datasets(self._list_all_row_roots(), includes_rows=True)

    def _list_all_row_roots(self) -> list[_Root]:
        return [root for plan in (self._plan, *self._step_names) for root in _list_row_roots(plan)]

    def _describe_working_datasets(self, roots: list[_Root], *, includes_rows: bool) -> list[Line]:
        if not self._step_names:
            return []
        definitions, lines = self._collect_definitions(roots, includes_rows=includes_rows), []
        for plan, details in self._iter_working_details(definitions, includes_rows=includes_rows):
            lines += [Line("", f"In the working dataset {plan.name}:"), *indent_lines(details)]
        return [replace(line, coverage_keys=()) for line in lines]  # The keys refer to another specification.

    def _iter_working_details(
        self, definitions: _Definitions, *, includes_rows: bool
    ) -> Iterator[tuple[nodes.LogicalPlan, list[Line]]]:
        for plan in self._step_names:
            if plan in definitions:
                yield plan, [*(_describe_rows(plan) if includes_rows else []), *_join_definitions(definitions[plan])]

    @cached_property
    def _submitted_columns(self) -> set[Node]:
        """The columns whose own method defines them: the output's, and those that it copies under the same name."""
        plan = self._plan
        copies = {each for name in plan.output for each in trace_column(plan, name).copied_columns if each.name == name}
        return {*copies, *(plan.columns[name].declared for name in plan.output)}

    def _add_definitions(self, rule: list[Line], roots: list[_Root], *, includes_rows: bool) -> list[Line]:
        definitions = self._collect_definitions(roots, includes_rows=includes_rows)
        lines = self._rename_inputs([*rule, *_join_definitions(definitions[self._plan])], self._plan)
        reference = f"; the comment of {self._plan.name} describes its rows" * (not includes_rows)
        for plan, details in self._iter_working_details(definitions, includes_rows=includes_rows):
            lines.append(Line(f"{self._step_names[plan]} is an intermediate table{reference}. In it:"))
            lines += indent_lines(self._rename_inputs(details, plan))
        return lines

    def _collect_definitions(self, roots: list[_Root], *, includes_rows: bool) -> _Definitions:
        definitions: _Definitions = {self._plan: {}} | {plan: {} for plan, _ in roots}
        for plan, root in roots:
            for read in variables.find_direct_references(root):
                relation = read.relation if isinstance(read, nodes.FieldRef) else None
                if isinstance(relation, nodes.Scan) and (working_plan := plan.working_plans.get(relation.name)):
                    if working_plan not in definitions:
                        definitions[working_plan] = {}
                        roots += _list_row_roots(working_plan) if includes_rows else []
                    roots += self._define_column(working_plan, read.name, definitions)
                elif isinstance(relation, nodes.Scan):
                    if not find_submitted_name(relation, self._plan):
                        definitions[plan][relation.name] = [Line(f"The file {relation.path.name}.")]
                elif isinstance(relation, nodes.Project | nodes.InnerJoin):
                    if str(read) not in definitions[plan] and not is_aggregate_local_field(read):
                        step = relation.steps[read.name]
                        definitions[plan][str(read)] = variables.describe_derived_field(plan, relation, step)
                        roots.append((plan, step.value))
                elif isinstance(relation, nodes.SelfReference | None):
                    is_submitted = plan.columns[read.name].declared in self._submitted_columns
                    roots += [] if is_submitted else self._define_column(plan, read.name, definitions)
        return definitions

    def _define_column(self, plan: nodes.LogicalPlan, name: str, definitions: _Definitions) -> list[_Root]:
        """Add the rule of a column to `definitions` once, and return the expressions that it adds."""
        if name in definitions[plan] or name not in plan.columns:
            return []
        if (plan, name) not in self._rules:
            self._rules[plan, name] = variables.describe_method(plan, name)
        definitions[plan][name] = self._rules[plan, name]
        return _list_column_roots(plan, name)

    def _rename_inputs(self, lines: list[Line], plan: nodes.LogicalPlan) -> list[Line]:
        names = {name: find_submitted_name(scan, self._plan) or name for name, scan in plan.inputs.items()}
        # Two inputs that read one dataset may differ in their keys, so they keep their own names.
        names = {name: new if [*names.values()].count(new) == 1 else name for name, new in names.items()}
        names |= {name: self._step_names[each] for name, each in plan.working_plans.items()}
        pattern = re.compile(r'"[^"]*"|(?<![\w.])(\w+)(\.\w| records?\b)?')

        def rename_match(match: re.Match[str]) -> str:
            is_input = match[1] in names and (match[2] or match[1] not in plan.columns)
            return names[match[1]] + (match[2] or "") if is_input else match[0]

        return [replace(line, text=pattern.sub(rename_match, line.text)) for line in lines]


def _list_column_roots(plan: nodes.LogicalPlan, name: str) -> list[_Root]:
    return [(plan, value) for value in dict.fromkeys(step.value for step in plan.get_derivations(name).values())]


def _list_row_roots(plan: nodes.LogicalPlan) -> list[_Root]:
    filters = [plan.output_filter.predicate] if plan.output_filter else []
    return [(plan, root) for root in (*(template.root for template in plan.templates), *filters)]


def _describe_rows(plan: nodes.LogicalPlan) -> list[Line]:
    lines: list[Line] = []
    for template in plan.templates:
        rows = descriptions.describe_template(plan, template)
        lines += add_heading(f"Template {format_template_name(template)}:", rows) if template.declared else rows
    return lines + descriptions.describe_output_filter(plan)


def _join_definitions(definitions: dict[str, list[Line]]) -> Iterable[Line]:
    return (line for name, lines in definitions.items() for line in add_heading(f"{name}:", lines))

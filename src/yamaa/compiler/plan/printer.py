"""Prints a plan as text. A node without a rule of its own is printed from its fields."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, time
from typing import Any

from msgspec import structs

from yamaa.compiler.model.ops.base import OrderTerm
from yamaa.compiler.model.ops.choice import Branch
from yamaa.compiler.model.submission import ValueMetadata
from yamaa.compiler.plan import nodes
from yamaa.compiler.plan.partitioning import PartitioningScheme
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.node import INTERNAL_FIELDS, Constant, Expr, Node, get_layout
from yamaa.diagnostics import Diagnostic
from yamaa.types import Type

_INDENT = "  "
_HIDDEN_RELATION_FIELDS = ("name", "phase", "is_barrier", "input", "steps", "intermediate")
_POSITIONAL_FIELDS = ("source", "sources", "argument", "arguments", "branches", "template", "check", "predicate")
"""Printed without their name when they come first."""
_INFIX_CLASSES = (operators.Arithmetic, operators.BooleanExpr)


def format_plan(plan: nodes.LogicalPlan) -> str:
    """Return `plan` as blocks of operators. A block lists its operators in execution order, and names its source."""
    return "\n".join(_PlanPrinter(plan).format_lines())


class _PlanPrinter:
    def __init__(self, plan: nodes.LogicalPlan) -> None:
        self.plan = plan
        plan_nodes = list(nodes.walk_plan(plan))
        self.lookups = {node.match: node for node in plan_nodes if isinstance(node, nodes.Lookup)}
        joins = [node for node in plan_nodes if isinstance(node, nodes.JoinCondition)]
        self.join_labels = _make_labels((join, self.lookups.get(join, join.relation).name) for join in joins)
        self.template_labels = {
            template.root: template.declared.id if template.declared else plan.name for template in plan.templates
        }
        sources = [
            *plan.inputs.values(),
            *(node.input for node in plan.intermediate_checks),
            *(template.driver for template in plan.templates),
            *(join.relation for join in joins),
            *(node.left for node in plan_nodes if isinstance(node, nodes.InnerJoin)),
            *(node for node in plan_nodes if isinstance(node, nodes.InnerJoin | nodes.SelfReference)),
        ]
        self.relation_labels = _make_labels((relation, relation.name) for relation in dict.fromkeys(sources))

    def format_lines(self) -> Iterator[str]:
        plan = self.plan
        yield f"plan {plan.name}"
        for relation, label in self.relation_labels.items():
            yield from _format_block(f"relation {label}", self._format_pipeline(relation))
        for join, label in self.join_labels.items():
            yield from _format_block(f"join {label}", self._format_join(join))
        for check in plan.intermediate_checks:
            yield from _format_block(f"verification of {check.name}", self._format_pipeline(check))
        for root, label in self.template_labels.items():
            yield from _format_block(f"template {label}", self._format_pipeline(root))
        yield from _format_block("output", self._format_pipeline(plan.root))
        yield f"{_INDENT}ordered by {', '.join(map(self._format_value, plan.root.ordering))}"
        yield from _format_block("partitioning", _format_partitioning(plan.partitioning))

    def _format_pipeline(self, root: nodes.Relation) -> list[str]:
        """Return the lines from the nearest labelled relation below `root` up to `root`."""
        source, unary = nodes.split_pipeline(root)
        pipeline = [source, *unary]
        labelled = [index for index, node in enumerate(pipeline[:-1]) if node in self.relation_labels]
        lines = [f"From {self.relation_labels[pipeline[labelled[-1]]]}"] if labelled else []
        for node in pipeline[labelled[-1] + 1 if labelled else 0 :]:
            header, arguments = type(node).__name__, self._format_arguments(node)
            steps = [self._format_value(step) for step in getattr(node, "steps", {}).values()]
            if len(steps) == 1 and not arguments:
                arguments = steps.pop()
            lines += [f"{header} {arguments}".rstrip(), *(f"{_INDENT}{step}" for step in steps)]
        return lines

    def _format_arguments(self, relation: nodes.Relation) -> str:
        match relation:
            case nodes.Scan():
                fields = {name: relation.header.get(name, Type.UNKNOWN) for name in sorted(relation.projection)}
                return f"{relation.declared.path} {_format_schema(fields)}"
            case nodes.FinishedRows():
                projections = self.plan.union.early_projections.get(relation.template_count, [])
                names = ", ".join(name for projection in projections for name in projection.steps)
                return f"templates={relation.template_count}, after=[{names}]"
            case nodes.SelfReference():
                return ""
            case nodes.Select():
                return _format_schema(relation.schema)
            case nodes.Union():
                return ", ".join(self.template_labels[root] for root in relation.inputs)
        return self._format_fields(relation, _HIDDEN_RELATION_FIELDS)

    def _format_join(self, join: nodes.JoinCondition) -> Iterator[str]:
        yield f"From {self.relation_labels[join.relation]}"
        yield f"Match {self._format_fields(join, ('relation', 'correlated'))}"
        lookup = self.lookups.get(join)
        if lookup and (selection := self._format_fields(lookup, ("name", "match", "declared"))):
            yield f"Keep {selection}"
        if strategy := self.plan.join_strategies.get((join, False)):
            fields = structs.asdict(strategy) | {"fallback": None}
            parts = [f"{name}={self._format_value(value)}" for name, value in fields.items() if value]
            yield f"Strategy {', '.join(parts)}"

    def _format_fields(self, node: Node, hidden: tuple[str, ...] = ()) -> str:
        """Return the fields of `node` that do not have their default."""
        fields: list[str] = []
        for name in get_layout(type(node)).annotations:
            value = getattr(node, name)
            is_default = value in (None, [], {}) or value == getattr(type(node), name, None)
            if not is_default and name not in INTERNAL_FIELDS and name not in hidden:
                label = "" if name in _POSITIONAL_FIELDS and not fields else f"{name.removesuffix('_')}="
                fields.append(label + self._format_value(value))
        return ", ".join(fields)

    def _format_value(self, value: Any) -> str:
        match value:
            case Expr():
                return self._format_expression(value)
            case nodes.Relation():
                return self.relation_labels[value]
            case nodes.JoinCondition():
                return f"join({self.join_labels[value]})"
            case nodes.NamedExpr():
                return f"{value.name}: {value.value.dtype} = {self._format_expression(value.value)}"
            case nodes.EquiJoinKey():
                return self._format_infix("=", value.right, value.left)
            case nodes.JoinTerm():
                return self._format_infix(value.operator, value.right, value.left)
            case OrderTerm():
                suffix = " desc" * (value.direction == "desc") + (f" nulls {value.nulls}" if value.nulls else "")
                return self._format_expression(value.variable) + suffix
            case Branch():
                condition = f"when {self._format_expression(value.when)} then" if value.when else "otherwise"
                return f"{condition} {self._format_expression(value.value)}"
            case ValueMetadata():
                return str(value.id)
            case Node():
                return f"{value.keyword or type(value).__name__}({self._format_fields(value)})"
            case list():
                return f"[{', '.join(map(self._format_value, value))}]"
            case dict():
                return f"{{{', '.join(f'{key}: {self._format_value(element)}' for key, element in value.items())}}}"
        return str(value) if str(value).isprintable() and str(value).strip() == str(value) else repr(str(value))

    def _format_expression(self, node: Expr) -> str:
        match node:
            case Constant():
                return _format_constant(node)
            case nodes.ColumnRef() | nodes.FieldRef():
                return str(node)
            case nodes.LookupField():
                options = self._format_fields(node, ("lookup", "field"))
                label = self.join_labels[node.lookup.match]
                return f"lookup({', '.join(filter(None, [label, node.field.name, options]))})"
            case nodes.LoweredOperation():
                return self._format_expression(node.value)
            case nodes.OuterReference():
                return f"outer({self._format_expression(node.value)})"
            case nodes.Cast() | nodes.UnionExtract():
                arguments = [f"{self._format_expression(node.value)} as {node.dtype}"]
                arguments += filter(None, [self._format_fields(node, ("value",))])
                return f"{type(node).__name__}({', '.join(arguments)})"
            case nodes.FunctionCall():
                return f"{node.function.name}({self._format_fields(node, ('function',))})"
            case nodes.AggregateCall() | operators.Call():
                return f"{node.function}({self._format_fields(node, ('function', 'ambiguity_condition'))})"
            case operators.Arithmetic() | operators.Comparison():
                return self._format_infix(node.operator, node.left, node.right)
            case operators.LogicalExpr():
                return self._format_infix(node.operator, *node.operands)
            case operators.Not():
                return f"NOT {self._format_operand(node.operand)}"
            case operators.IsMissing():
                return f"{self._format_operand(node.operand)} IS NULL"
            case operators.In():
                return f"{self._format_operand(node.operand)} IN {self._format_value(node.items)}"
            case operators.Between():
                return (
                    f"{self._format_operand(node.operand)} BETWEEN {self._format_infix('AND', node.lower, node.upper)}"
                )
        return f"{node.keyword or type(node).__name__}({self._format_fields(node)})"

    def _format_infix(self, operator: str, *operands: Expr) -> str:
        return f" {operator} ".join(map(self._format_operand, operands))

    def _format_operand(self, operand: Expr) -> str:
        text = self._format_expression(operand)
        inner = operand.value if isinstance(operand, nodes.LoweredOperation) else operand
        return f"({text})" if isinstance(inner, _INFIX_CLASSES) else text


def _make_labels[N: Node](names: Iterable[tuple[N, str]]) -> dict[N, str]:
    """Label each node with its name, and number the later nodes of the same name."""
    counts: Counter[str] = Counter()
    labels = {}
    for node, name in names:
        counts[name] += 1
        labels[node] = f"{name}#{counts[name]}" if counts[name] > 1 else str(name)
    return labels


def _format_block(title: str, lines: Iterable[str]) -> list[str]:
    return [f"{title}:", *(f"{_INDENT}{line}" for line in lines)]


def _format_partitioning(scheme: PartitioningScheme | Diagnostic | None) -> list[str]:
    if not isinstance(scheme, PartitioningScheme):
        return [scheme.message] if scheme else []
    broadcast = [f"Broadcast {', '.join(scheme.broadcast_inputs)}"] if scheme.broadcast_inputs else []
    return [f"Partition {', '.join(scheme.partition_keys)} by {scheme.subject}", *broadcast]


def _format_schema(schema: dict[str, Type]) -> str:
    return f"[{', '.join(f'{name}: {dtype}' for name, dtype in schema.items())}]"


def _format_constant(constant: Constant) -> str:
    value = constant.value
    if isinstance(value, date | time):
        return f"{str(constant.dtype).upper()} '{value.isoformat()}'"
    return "NULL" if value is None else repr(str(value) if isinstance(value, str) else value)

"""Finds the expression by which each input is partitioned: the one that gives the subject of each of its records."""

from collections.abc import Iterable

from yamaa.compiler.plan import nodes
from yamaa.compiler.plan.partitioning import PartitionKey
from yamaa.compiler.syntax.node import Expr, Node

MAX_SEQUENCE_NUMBER = 2**62
_SEQUENCE_NUMBERS_PER_INPUT = 2**40

_UNAVAILABLE_IN_SHUFFLE = (nodes.FunctionCall, nodes.TemplateTest)
"""The elementwise expressions that cannot be evaluated while the inputs are partitioned."""


class NotPartitionableError(Exception):
    """`node` must read all records of `inputs`. Without `inputs`, broadcasting an input cannot resolve it."""

    def __init__(self, node: Node, reason: str, inputs: Iterable[str] = ()) -> None:
        super().__init__(reason)
        self.node, self.reason, self.inputs = node, reason, set(inputs)


def find_driver_keys(plan: nodes.LogicalPlan, subject: str) -> dict[str, PartitionKey]:
    """Return the key of each input that builds rows. The column `subject` must follow from one record's fields."""
    derivations = {name: plan.get_derivations(name) for name in plan.columns}
    keys: dict[str, PartitionKey] = {}
    for template in plan.templates:
        steps = _index_steps(template.driver) | {name: each[template.number] for name, each in derivations.items()}
        input_name = get_leading_input(template.driver)
        if input_name == "SELF":
            if get_value_key(steps[subject].value) != f"SELF.{subject}":
                raise NotPartitionableError(steps[subject], f"this step does not copy {subject} from its source rows")
            continue
        key = _trace_subject(subject, steps, input_name)
        if [repr(step.value) for step in keys.setdefault(input_name, key)] != [repr(step.value) for step in key]:
            raise NotPartitionableError(key[-1], f"its templates derive {subject} in different ways")
    if get_sequence_offsets(plan)[-1] > MAX_SEQUENCE_NUMBER:
        raise NotPartitionableError(plan.templates[-1].root, "too many of its templates have `dataset: SELF`")
    return keys


def get_sequence_offsets(plan: nodes.LogicalPlan) -> list[int]:
    """Return the first sequence number of each template's rows, and then the end of the last one's.

    Rows that are built from SELF are in the order of their source rows, so they need as many numbers as those.
    """
    offsets = [0]
    for template in plan.templates:
        is_derived = get_leading_input(template.driver) == "SELF"
        offsets.append(offsets[-1] + (offsets[-1] if is_derived else _SEQUENCE_NUMBERS_PER_INPUT))
    return offsets


def _trace_subject(subject: str, steps: dict[str, nodes.NamedExpr], input_name: str) -> PartitionKey:
    last = _follow_aliases(steps[subject], steps)
    key = _sort_dependencies(last.replace(value=_unwrap_value(last.value)), steps)
    for step in reversed(key):
        for node in step.walk():
            if isinstance(node, _UNAVAILABLE_IN_SHUFFLE) or (isinstance(node, Expr) and not node.is_elementwise):
                raise NotPartitionableError(step, f"this step derives {subject} from more than the fields of a record")
    if {field.relation.name for field in find_field_references(key) if field.key not in steps} != {input_name}:
        raise NotPartitionableError(last, f"this step does not derive {subject} from the fields of {input_name}")
    return key


def _sort_dependencies(root: nodes.NamedExpr, steps: dict[str, nodes.NamedExpr]) -> PartitionKey:
    """Return `root` and the steps that it depends on, each once and after those that it reads."""
    ordered: dict[nodes.NamedExpr, None] = {}
    stack, visited = [root], {root}  # a field of SELF has its column's key, so a step can appear to read itself
    while stack:
        operands = (steps.get(get_reference_key(node)) for node in stack[-1].walk())
        if dependency := next((step for step in operands if step and step not in visited), None):
            visited.add(dependency)
            stack.append(dependency)
        else:
            ordered[stack.pop()] = None
    return list(ordered)


def find_input_field(value: Expr, relation: nodes.Relation) -> nodes.FieldRef | None:
    """Return the field of an input file that `value`, an expression on `relation`, is a copy of."""
    steps = _index_steps(relation)
    name = get_value_key(value)
    source = _unwrap_value(_follow_aliases(steps[name], steps).value if name in steps else value)
    return source if isinstance(source, nodes.FieldRef) and isinstance(source.relation, nodes.Scan) else None


def get_leading_input(relation: nodes.Relation) -> str:
    """Return the name of the input whose record numbers give the order of `relation`."""
    while inputs := relation.get_inputs():
        assert isinstance(inputs[0], nodes.Relation)
        relation = inputs[0]
    return relation.name


def get_value_key(value: Node) -> str:
    """Return the key of the field or column that `value` is a copy of, or an empty string."""
    return get_reference_key(_unwrap_value(value))


def get_reference_key(node: Node) -> str:
    """Return the key of the field or column that `node` refers to, or an empty string."""
    return node.key if isinstance(node, nodes.FieldRef) else node.name if isinstance(node, nodes.ColumnRef) else ""


def find_field_references(steps: list[nodes.NamedExpr]) -> list[nodes.FieldRef]:
    return [node for step in steps for node in step.walk() if isinstance(node, nodes.FieldRef)]


def strip_identity_casts(value: Node) -> Node:
    while isinstance(value, nodes.Cast) and value.value.dtype is value.dtype:
        value = value.value
    return value


def _unwrap_value(value: Node) -> Node:
    """Strip the identity casts and outer references around `value`."""
    while isinstance(value := strip_identity_casts(value), nodes.OuterReference):
        value = value.value
    return value


def _follow_aliases(step: nodes.NamedExpr, steps: dict[str, nodes.NamedExpr]) -> nodes.NamedExpr:
    """Return the first step in the chain of copies that ends with `step`."""
    while (name := get_value_key(step.value)) in steps:
        step = steps[name]
    return step


def _index_steps(relation: nodes.Relation) -> dict[str, nodes.NamedExpr]:
    """Return the derived fields of `relation` and of its inputs, by key."""
    steps: dict[str, nodes.NamedExpr] = {}
    pending: list[Node] = [relation]
    for node in pending:
        pending += node.get_inputs()
        steps = {step.key: step for step in node.get_children() if isinstance(step, nodes.NamedExpr)} | steps
    return steps

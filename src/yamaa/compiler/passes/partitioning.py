"""Decides whether a plan can run on hash partitions of its subjects, and how each input is then distributed.

The subject is a key column. The analysis tracks which fields and columns equal the subject in each scope. A window,
group or join with one of them in its key never reads another subject's rows. An input that is read in any other
way is broadcast to every partition, which is impossible for an input that builds rows.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from yamaa.compiler.model import checks
from yamaa.compiler.model.ops.windows import WindowFunction
from yamaa.compiler.passes.partition_keys import (
    NotPartitionableError,
    find_driver_keys,
    find_field_references,
    find_input_field,
    get_leading_input,
    get_reference_key,
    get_value_key,
    strip_identity_casts,
)
from yamaa.compiler.plan import nodes
from yamaa.compiler.plan.partitioning import PartitioningScheme
from yamaa.compiler.syntax.node import Expr, Node, Operand, OperandRows
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.types import Type

_SUBJECT_NAMES = ("USUBJID", "SUBJID", "SUBJECT", "SUBJECTKEY")
_CONSTANT_KEYS = ("STUDYID", "DOMAIN")


def choose_partitioning(plan: nodes.LogicalPlan) -> None:
    if plan.is_executable and not plan.partitioning:
        plan.partitioning = _find_scheme(plan)


def _find_scheme(plan: nodes.LogicalPlan) -> PartitioningScheme | Diagnostic:
    """Without a scheme, return `needs_all_rows` at a step that prevents partitioning."""
    keys = [key for key in plan.keys if key not in _CONSTANT_KEYS and plan.columns[key].type is not Type.FLOAT]
    obstacles = []
    for subject in sorted(keys, key=lambda key: key.upper() not in _SUBJECT_NAMES):
        try:
            return _partition_by_subject(subject, plan)
        except NotPartitionableError as error:
            obstacles.append((f" by {subject}, because {error.reason}", error.node.location))
    obstacles.append((", because none of its `keys` identifies a subject", plan.loaded.spec.get_field_location("keys")))
    reason, location = obstacles[0]
    return Diagnostic(Condition.NEEDS_ALL_ROWS, f"{plan.name} cannot be partitioned{reason}", location)


def plan_single_partition(plan: nodes.LogicalPlan) -> PartitioningScheme:
    """Return the scheme in which one partition receives every input in full."""
    return _Analyzer(plan, PartitioningScheme(""), set(plan.inputs)).analyze_plan()


def is_collective(check: checks.Check) -> bool:
    """Return whether the result of `check` on a row depends on other rows."""
    return CHECK_RULES[type(check)](check) is not None


def _partition_by_subject(subject: str, plan: nodes.LogicalPlan) -> PartitioningScheme:
    """Repeat the analysis until it is stable. Each restart adds one input's partition key, or broadcasts an input."""
    keys = find_driver_keys(plan, subject)
    drivers, broadcast = set(keys), set[str]()
    while True:
        scheme = PartitioningScheme(subject, {name: key for name, key in keys.items() if name not in broadcast})
        try:
            return _Analyzer(plan, scheme, broadcast).analyze_plan()
        except _PartitionKeyFound as found:
            key = found.field
            keys[key.relation.name] = [nodes.NamedExpr(name=key.name, key=key.key, value=key, location=key.location)]
        except NotPartitionableError as error:
            if error.inputs <= broadcast or error.inputs & drivers:
                raise
            broadcast |= error.inputs


class _PartitionKeyFound(Exception):
    """A join matches the subject with `field`, whose input has no partition key yet."""

    def __init__(self, field: nodes.FieldRef) -> None:
        super().__init__(field.key)
        self.field = field


class _Scope(NamedTuple):
    """The rows on which an expression is evaluated."""

    subject_keys: frozenset[str]
    """The keys of the fields and columns that equal the subject. Empty for a broadcast input."""
    inputs: frozenset[str]
    is_partitioned: bool
    outer: _Scope | None = None
    """Inside a join, the scope of the left rows."""

    def is_subject(self, value: Expr) -> bool:
        source = strip_identity_casts(value)
        if isinstance(source, nodes.OuterReference):
            return bool(self.outer and self.outer.is_subject(source.value))
        return get_reference_key(source) in self.subject_keys

    def with_subject_keys(self, keys: Iterable[str]) -> _Scope:
        return self._replace(subject_keys=self.subject_keys.union(keys))


class _Analyzer:
    """One traversal of a plan in execution order, which fills in `scheme`."""

    def __init__(self, plan: nodes.LogicalPlan, scheme: PartitioningScheme, broadcast: set[str]) -> None:
        self.plan, self.scheme, self.broadcast = plan, scheme, broadcast
        drivers = frozenset(get_leading_input(template.driver) for template in plan.templates)
        self.row_scope = _Scope(frozenset([scheme.subject]), drivers, is_partitioned=bool(scheme.subject))
        self.template_scopes: list[_Scope] = []
        self.relation_scopes: dict[nodes.Relation, _Scope] = {}
        self.record_scopes: dict[Node | None, _Scope] = {}

    def analyze_plan(self) -> PartitioningScheme:
        for relation in self.plan.setup:
            self.analyze_relation(relation)
        self.analyze_pipeline(self.plan.pipeline, self.row_scope)
        return self.scheme

    def analyze_pipeline(self, operators: Iterable[nodes.Relation], scope: _Scope) -> _Scope:
        for operator in operators:
            scope = RELATION_RULES[type(operator)](self, operator, scope)
        return scope

    def analyze_relation(self, relation: nodes.Relation) -> _Scope:
        """Return the scope of an input or intermediate, which is analyzed once for all of its readers."""
        source, operators = nodes.split_pipeline(relation)
        scope = self.row_scope
        for node in (source, *operators):
            if node not in self.relation_scopes:
                self.relation_scopes[node] = self.analyze_pipeline([node], scope)
                is_lazy = node is not source and not isinstance(node, nodes.Check)
                if is_lazy and scope.is_partitioned and node.get_children():
                    self.scheme.lazy_relations.append(node)
            scope = self.relation_scopes[node]
        return scope

    def visit_steps(self, steps: Iterable[nodes.NamedExpr], scope: _Scope) -> _Scope:
        for step in steps:
            self.visit_node(step, scope)
            if scope.is_subject(step.value):
                scope = scope.with_subject_keys([step.key])
        return scope

    def visit_node(self, node: Node | None, scope: _Scope) -> None:
        """Apply the rule of each expression and record set under `node`, in the scope that its parent declares."""
        if node is None or node in self.scheme.node_order:
            return
        if isinstance(node, nodes.RecordSet):
            self.record_scopes[node] = RECORD_SET_RULES[type(node)](self, node, scope)
            return
        if isinstance(node, Expr):
            EXPRESSION_RULES[type(node)](self, node, scope)
        for operand in node.get_operands():
            self.visit_node(operand.node, self._get_operand_scope(operand, scope))
        self.scheme.node_order[node] = len(self.scheme.node_order)
        if not scope.is_partitioned:
            self.scheme.broadcast_nodes.add(node)

    def _get_operand_scope(self, operand: Operand, scope: _Scope) -> _Scope:
        match operand.rows:
            case OperandRows.SAME | OperandRows.WINDOW:
                return scope
            case OperandRows.OUTER:
                return scope.outer or scope
            case OperandRows.RECORDS:
                return self.record_scopes[operand.records]

    def require_subject_grouping(self, node: Node, group_by: list[Expr], scope: _Scope) -> None:
        is_per_row = any(isinstance(child, nodes.RowIdentity) for key in group_by for child in key.walk())
        if scope.is_partitioned and not is_per_row and not any(map(scope.is_subject, group_by)):
            raise NotPartitionableError(node, f"this step is not grouped by {self.scheme.subject}", scope.inputs)


def _analyze_scan(analyzer: _Analyzer, node: nodes.Scan, scope: _Scope) -> _Scope:
    key = analyzer.scheme.partition_keys.get(node.name)
    subject_keys = {get_value_key(key[-1].value)} - {""} if key else set()
    return _Scope(frozenset(subject_keys), frozenset([node.name]), is_partitioned=bool(key))


def _analyze_self_reference(analyzer: _Analyzer, node: nodes.SelfReference, scope: _Scope) -> _Scope:
    return analyzer.row_scope


def _analyze_finished_rows(analyzer: _Analyzer, node: nodes.FinishedRows, scope: _Scope) -> _Scope:
    return analyzer.row_scope._replace(subject_keys=frozenset([f"SELF.{analyzer.scheme.subject}"]))


def _analyze_inner_join(analyzer: _Analyzer, node: nodes.InnerJoin, scope: _Scope) -> _Scope:
    pairs = _analyze_join_condition(analyzer, node.match, analyzer.analyze_relation(node.left))
    return analyzer.visit_steps(node.steps.values(), pairs)


def _analyze_union(analyzer: _Analyzer, node: nodes.Union, scope: _Scope) -> _Scope:
    for template in analyzer.plan.templates:
        driver = analyzer.analyze_relation(template.driver)
        analyzer.template_scopes.append(analyzer.analyze_pipeline(template.pipeline, driver))
        for check in node.self_checks:
            analyzer.analyze_relation(check)
    return scope.with_subject_keys(frozenset.intersection(*(each.subject_keys for each in analyzer.template_scopes)))


def _analyze_template_rows(analyzer: _Analyzer, node: nodes.TemplateRows, scope: _Scope) -> _Scope:
    return analyzer.row_scope.with_subject_keys(scope.subject_keys)


def _analyze_project(analyzer: _Analyzer, node: nodes.Project, scope: _Scope) -> _Scope:
    if node.templates is None:
        return analyzer.visit_steps(node.steps.values(), scope)
    for step in node.steps.values():
        analyzer.visit_node(step, scope)
        if all(
            scope.with_subject_keys(rows.subject_keys).is_subject(step.value)
            if number in node.templates
            else step.key in rows.subject_keys
            for number, rows in enumerate(analyzer.template_scopes)
        ):
            scope = scope.with_subject_keys([step.key])
    return scope


def _analyze_check(analyzer: _Analyzer, node: nodes.Check, scope: _Scope) -> _Scope:
    analyzer.visit_node(node.check, scope)
    group_by = CHECK_RULES[type(node.check)](node.check)
    is_across_subjects = group_by is not None and not any(map(scope.is_subject, group_by))
    if scope.is_partitioned and (is_across_subjects or isinstance(node.check, checks.EntryMatchedCheck)):
        analyzer.scheme.global_checks.add(node.check)
    return scope


def _analyze_local_operator(analyzer: _Analyzer, node: nodes.UnaryRelation, scope: _Scope) -> _Scope:
    """The rule of an operator that never combines the rows of different subjects."""
    for child in node.get_children():
        analyzer.visit_node(child, scope)
    return scope


RELATION_RULES: Mapping[type[nodes.Relation], Callable[[_Analyzer, Any, _Scope], _Scope]] = {
    nodes.Scan: _analyze_scan,
    nodes.SelfReference: _analyze_self_reference,
    nodes.FinishedRows: _analyze_finished_rows,
    nodes.InnerJoin: _analyze_inner_join,
    nodes.Union: _analyze_union,
    nodes.TemplateRows: _analyze_template_rows,
    nodes.Project: _analyze_project,
    nodes.Window: _analyze_project,
    nodes.History: _analyze_project,
    nodes.Check: _analyze_check,
    nodes.Filter: _analyze_local_operator,
    nodes.Repeat: _analyze_local_operator,
    nodes.Select: _analyze_local_operator,
    nodes.Aggregate: _analyze_local_operator,  # The subject can be derived only from the fields in `group_by`.
    nodes.MergeKeys: _analyze_local_operator,  # The subject is one of the keys.
    nodes.KeyCheck: _analyze_local_operator,
    nodes.Sort: _analyze_local_operator,  # The sorted partitions are merged.
}
"""Each rule takes the scope of a relation's input and returns that of its output."""


def _analyze_group_rows(analyzer: _Analyzer, node: nodes.GroupRows | nodes.WindowPartition, scope: _Scope) -> _Scope:
    for child in node.get_children():
        analyzer.visit_node(child, scope)
    return scope


def _analyze_window_partition(analyzer: _Analyzer, node: nodes.WindowPartition, scope: _Scope) -> _Scope:
    analyzer.require_subject_grouping(node, node.group_by, scope)
    return _analyze_group_rows(analyzer, node, scope)


def _analyze_join_condition(analyzer: _Analyzer, node: nodes.JoinCondition, left: _Scope) -> _Scope:
    scheme, name = analyzer.scheme, node.relation.name
    for term in node.key:
        if left.is_subject(term.left) and (field := find_input_field(term.right, node.relation)):
            is_undecided = field.relation.name not in (*analyzer.broadcast, *scheme.partition_keys)
            if is_undecided and field.dtype is analyzer.plan.columns[scheme.subject].type:
                raise _PartitionKeyFound(field)
    right = analyzer.analyze_relation(node.relation)
    if not right.is_partitioned:
        scheme.broadcast_inputs.setdefault(get_leading_input(node.relation), node)
        if left.is_partitioned and (node.derivations or (node.steps and not node.has_pair_steps)):
            raise NotPartitionableError(node, f"this step derives on {name} records that subjects share", left.inputs)
    elif not _is_copartitioned(node, left, right, scheme) or _derives_on_cross_product(node):
        raise NotPartitionableError(node, f"this step reads the {name} records of other subjects", right.inputs)
    for term in node.key:
        analyzer.visit_node(term.left, left)
        analyzer.visit_node(term.right, right)
    analyzer.visit_node(node.between, left)
    pairs = _Scope(right.subject_keys, right.inputs | left.inputs, right.is_partitioned or left.is_partitioned, left)
    pairs = analyzer.visit_steps(node.steps, pairs)
    analyzer.visit_node(node.filter, pairs)
    return analyzer.visit_steps(node.derivations, pairs)


def _is_copartitioned(node: nodes.JoinCondition, left: _Scope, right: _Scope, scheme: PartitioningScheme) -> bool:
    """Return whether the join key has the subject or, in a self-join, every field from which it is derived."""
    if any(left.is_subject(term.left) and right.is_subject(term.right) for term in node.key):
        return True
    equal_keys = {key for term in node.key if (key := get_value_key(term.right)) == get_value_key(term.left)}
    partition_key = scheme.partition_keys.get(node.relation.name, [])
    return bool(partition_key) and all(field.key in equal_keys for field in find_field_references(partition_key))


def _derives_on_cross_product(node: nodes.JoinCondition) -> bool:
    """Return whether a row's correlated derivations run on every right record, and not only on those with its key."""
    derived_keys = {step.key for step in node.steps}
    if any(isinstance(child, WindowFunction) for step in node.steps for child in step.walk()):
        return True
    return any(get_reference_key(child) in derived_keys for term in node.key for child in term.right.walk())


RECORD_SET_RULES: Mapping[type[nodes.RecordSet], Callable[[_Analyzer, Any, _Scope], _Scope]] = {
    nodes.GroupRows: _analyze_group_rows,
    nodes.WindowPartition: _analyze_window_partition,
    nodes.JoinCondition: _analyze_join_condition,
}
"""Each rule takes the scope of the reading rows and returns that of the records."""


def _accept_expression(analyzer: _Analyzer, node: Expr, scope: _Scope) -> None:
    """The rule of an expression that can be partitioned if its operands can."""


def _analyze_window_function(analyzer: _Analyzer, node: WindowFunction, scope: _Scope) -> None:
    analyzer.require_subject_grouping(node, node.resolved_window.group_by, scope)


EXPRESSION_RULES: Mapping[type[Expr], Callable[[_Analyzer, Any, _Scope], None]] = {
    **{cls: _accept_expression for cls in nodes.EXPRESSION_CLASSES if cls.is_elementwise},
    **{cls: _analyze_window_function for cls in nodes.EXPRESSION_CLASSES if issubclass(cls, WindowFunction)},
    # These three read other rows only through a record set operand, which has its own rule.
    nodes.LookupField: _accept_expression,
    nodes.GroupValue: _accept_expression,
    nodes.AggregateCall: _accept_expression,
    nodes.OuterReference: _accept_expression,  # Its operand is analyzed in the scope of the left rows.
    nodes.RowIdentity: _accept_expression,  # It is used only as a grouping key.
}

_ROW_CHECKS = (
    checks.AllowedValues,
    checks.InRange,
    checks.MaxLength,
    checks.Matches,
    checks.Iso8601FormatCheck,
    checks.NumericWidthCheck,
    checks.DisjointEntriesCheck,
    checks.EntryMatchedCheck,
    checks.RestrictedCheck,
    checks.AllOrNone,
    checks.Assert,
)

CHECK_RULES: Mapping[type[checks.Check], Callable[[Any], list[Expr] | None]] = {
    **dict.fromkeys(_ROW_CHECKS, lambda check: None),
    checks.NotMissing: lambda check: None if check.max_fraction is None else [],
    checks.Unique: lambda check: check.columns,
    checks.RowCount: lambda check: check.group_by,
}
"""Each rule returns the keys within which a check compares rows, or None if it examines each row alone."""

"""Every plan node class and traversal function in one namespace, for the consumers of a plan."""

from yamaa.compiler.model.ops import OPERATIONS, choice, records
from yamaa.compiler.plan.base import RECORD_NUMBER, TEMPLATE_NUMBER, FieldRef, NamedExpr, Relation
from yamaa.compiler.plan.codelist_mapping import CodelistMapping
from yamaa.compiler.plan.expressions import (
    AggregateCall,
    AsofCondition,
    Cast,
    ColumnRef,
    EquiJoinKey,
    FunctionCall,
    GroupRows,
    GroupValue,
    JoinCondition,
    Lookup,
    LookupField,
    LoweredOperation,
    OuterReference,
    PivotFields,
    RangeCondition,
    RecordSet,
    RowIdentity,
    TemplateTest,
    UnionExtract,
    WindowPartition,
)
from yamaa.compiler.plan.join_strategy import JoinStrategy, JoinTerm
from yamaa.compiler.plan.logical_plan import ColumnPlan, LogicalPlan, RowTemplatePlan
from yamaa.compiler.plan.relations import (
    Aggregate,
    Check,
    Filter,
    FinishedRows,
    History,
    InnerJoin,
    KeyCheck,
    MergeKeys,
    Project,
    Repeat,
    Scan,
    Select,
    SelfReference,
    Sort,
    TemplateRows,
    UnaryRelation,
    Union,
    Window,
    chain,
    split_pipeline,
)
from yamaa.compiler.plan.series import ListElement, RangeElement, RangeLength
from yamaa.compiler.plan.traversal import (
    find_column_references,
    find_reachable_columns,
    has_outer_reference,
    has_window,
    unwrap_outer_references,
    walk_plan,
)
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.node import Constant, Expr

__all__ = [
    "EXPRESSION_CLASSES",
    "RECORD_NUMBER",
    "RELATION_CLASSES",
    "TEMPLATE_NUMBER",
    "Aggregate",
    "AggregateCall",
    "AsofCondition",
    "Cast",
    "Check",
    "ColumnPlan",
    "ColumnRef",
    "EquiJoinKey",
    "FieldRef",
    "Filter",
    "FinishedRows",
    "FunctionCall",
    "GroupRows",
    "GroupValue",
    "History",
    "InnerJoin",
    "JoinCondition",
    "JoinStrategy",
    "JoinTerm",
    "KeyCheck",
    "LogicalPlan",
    "Lookup",
    "LookupField",
    "LoweredOperation",
    "MergeKeys",
    "NamedExpr",
    "OuterReference",
    "PivotFields",
    "Project",
    "RangeCondition",
    "RecordSet",
    "Relation",
    "Repeat",
    "RowIdentity",
    "RowTemplatePlan",
    "Scan",
    "Select",
    "SelfReference",
    "Sort",
    "TemplateRows",
    "TemplateTest",
    "UnaryRelation",
    "Union",
    "UnionExtract",
    "Window",
    "WindowPartition",
    "chain",
    "find_column_references",
    "find_reachable_columns",
    "has_outer_reference",
    "has_window",
    "split_pipeline",
    "unwrap_outer_references", "walk_plan",
]  # fmt: skip

RELATION_CLASSES: tuple[type[Relation], ...] = (
    Scan, SelfReference, InnerJoin, Filter, Project, Window, Aggregate, TemplateRows, MergeKeys, Union, Check, KeyCheck,
    Sort, Select, Repeat, History, FinishedRows,
)  # fmt: skip
"""The relation classes that a plan can contain. Each consumer needs a rule for each."""

_LOWERED_OPERATIONS = (records.Source, records.Aggregate, records.Odm, choice.Function, choice.Decode)

EXPRESSION_CLASSES: tuple[type[Expr], ...] = (
    Constant, FieldRef, ColumnRef, OuterReference, RowIdentity, TemplateTest, LookupField, GroupValue, AggregateCall,
    LoweredOperation, FunctionCall, UnionExtract, Cast, CodelistMapping, RangeLength, RangeElement, ListElement,
    operators.Arithmetic, operators.UnaryArithmetic, operators.Call, operators.Comparison, operators.LogicalExpr,
    operators.Not, operators.IsMissing, operators.In, operators.Between, operators.Like, operators.Contains,
    *(operation for operation in OPERATIONS.values() if operation not in _LOWERED_OPERATIONS),
)  # fmt: skip
"""The expression classes that a plan without errors can contain. Each consumer needs a rule for each."""

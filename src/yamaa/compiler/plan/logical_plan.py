"""The plan of one specification: a graph of relations, with indexes into it by template and by column."""

from __future__ import annotations  # A Struct would otherwise resolve the lazy imports in its annotations.

__lazy_modules__ = ["yamaa.compiler.model.project", "yamaa.compiler.plan.partitioning"]

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from yamaa.compiler.loader.project_loader import LoadedProject
from yamaa.compiler.loader.spec_loader import LoadedSpec
from yamaa.compiler.model import checks as model_checks
from yamaa.compiler.model.ops.base import OrderTerm
from yamaa.compiler.model.project import FunctionFile
from yamaa.compiler.model.spec import Column, Intermediate, RowTemplate
from yamaa.compiler.plan.base import FieldRef, NamedExpr, Relation
from yamaa.compiler.plan.expressions import JoinCondition, Lookup
from yamaa.compiler.plan.join_strategy import JoinStrategy
from yamaa.compiler.plan.partitioning import PartitioningScheme
from yamaa.compiler.plan.references import ReferenceGraph, SymbolKind
from yamaa.compiler.plan.relations import (
    Aggregate,
    Check,
    Filter,
    FinishedRows,
    MergeKeys,
    Project,
    Scan,
    Sort,
    TemplateRows,
    UnaryRelation,
    Union,
    chain,
    split_pipeline,
)
from yamaa.compiler.syntax.node import Expr
from yamaa.diagnostics import Diagnostic
from yamaa.types import Type


class RowTemplatePlan(Struct, eq=False):
    """The pipeline of one row template, from `driver` to `root`. A specification without `rows` has one.

    The properties are views of that pipeline in the terms of the specification.
    """

    number: int
    declared: RowTemplate | None
    driver: Relation
    root: Relation
    finished_rows: FinishedRows | None = None
    """For a template with `dataset: SELF`, the rows that it reads."""
    source_lookup: Lookup | None = None
    """If it copies one of those rows for each group, the lookup that selects that row."""

    @property
    def pipeline(self) -> list[UnaryRelation]:
        """The operators that are applied to `driver`, in execution order."""
        return split_pipeline(self.root, self.driver)[1]

    def set_pipeline(self, operators: Iterable[UnaryRelation]) -> None:
        self.root = chain(self.driver, operators)

    @property
    def mode(self) -> Literal["records", "groups", "keys"]:
        """Whether there is a row for each record, for each distinct `group_by`, or for each distinct key."""
        return "keys" if isinstance(self.root, MergeKeys) else "groups" if self.group_by else "records"

    @property
    def group_by(self) -> list[FieldRef]:
        return next((node.group_by for node in self.pipeline if isinstance(node, Aggregate)), [])

    @property
    def record_filter(self) -> Expr | None:
        """The specification's root `filter`, which is applied to the driver's records."""
        first = self.pipeline[0]
        return first.predicate if isinstance(first, Filter) else None

    @property
    def filter_node(self) -> Filter | None:
        """The operator of the template's `filter`, which is applied to rows."""
        return next((node for node in self._row_operators if isinstance(node, Filter)), None)

    @property
    def filter(self) -> Expr | None:
        return node.predicate if (node := self.filter_node) else None

    @property
    def steps(self) -> list[NamedExpr]:
        """The derivations that run before the template's filter."""
        return _list_steps(self._row_operators[:1])

    @property
    def late_steps(self) -> list[NamedExpr]:
        """The window functions, and the derivations that read them, which run after the template's filter."""
        return _list_steps(self._row_operators[1:])

    @property
    def _row_operators(self) -> list[UnaryRelation]:
        """The operators after `TemplateRows`. The first is always a projection, though it may have no steps."""
        pipeline = self.pipeline
        start = next(index for index, node in enumerate(pipeline) if isinstance(node, TemplateRows))
        return pipeline[start + 1 :]


def _list_steps(operators: list[UnaryRelation]) -> list[NamedExpr]:
    return [step for node in operators if isinstance(node, Project) for step in node.steps.values()]


class ColumnPlan(Struct, eq=False):
    """A column's declaration, and its nodes in the plan's pipeline."""

    declared: Column
    type: Type
    step: NamedExpr | None = None
    """The derivation that runs after the union of the templates. None if every template derives the column."""
    templates: list[int] = field(default_factory=list)
    """The numbers of the templates on whose rows `step` runs."""
    checks: list[model_checks.Check] = field(default_factory=list)
    finished_before: int | None = None
    """If `step` is a window over the rows of the first templates only, their count."""


class LogicalPlan(Struct, eq=False, dict=True, weakref=True):
    """A run executes `setup`, then `pipeline`. Only a plan without `errors` can run."""

    loaded: LoadedSpec
    study: LoadedProject | None
    templates: list[RowTemplatePlan]
    setup: list[Relation] = field(default_factory=list)
    """The inner joins and repeated relations, then the verifications of the intermediates that do not read `SELF`."""
    pipeline: list[Relation] = field(default_factory=list)
    """The union of the templates, then each operator that is applied to it."""
    columns: dict[str, ColumnPlan] = field(default_factory=dict)
    """In evaluation order."""
    inputs: dict[str, Scan] = field(default_factory=dict)
    intermediates: list[Intermediate] = field(default_factory=list)
    functions: dict[str, FunctionFile] = field(default_factory=dict)
    resources: list[Path] = field(default_factory=list)
    """The dictionary files that `mapping` operations read."""
    references: ReferenceGraph = field(default_factory=ReferenceGraph)
    errors: list[Diagnostic] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    """The errors in declarations that the output does not depend on."""
    join_strategies: dict[tuple[JoinCondition, bool], JoinStrategy] = field(default_factory=dict)
    """By join condition, and by whether each left row merges several records."""
    partitioning: PartitioningScheme | Diagnostic | None = None
    """How to run it in partitions, or why that is impossible. `choose_partitioning` sets it if `is_executable`."""
    working_plans: dict[str, LogicalPlan] = field(default_factory=dict)
    """The plan of each input that is linked to a working dataset. The runner sets it, because it reads headers."""

    @cached_property
    def infers_metadata(self) -> bool:
        return bool(self.study and self.study.infers_metadata(self.loaded.path))

    @property
    def infers_origins(self) -> bool:
        """Whether origins and methods may be left out. Those of a working dataset's readers are always inferred."""
        return self.infers_metadata or any(scan.is_working for scan in self.inputs.values())

    def list_working_plans(self) -> list[LogicalPlan]:
        """Return the plans of the working datasets that it reads, directly or through others, nearest first."""
        plans = [self]
        for plan in plans:
            plans += [each for each in dict.fromkeys(plan.working_plans.values()) if each not in plans]
        return plans[1:]

    @property
    def decoded_codelists(self) -> set[str]:
        """The ids of the codelists that the `decode` operations read."""
        symbols = self.references.find_reachable()
        return {symbol.name for symbol in symbols if symbol.kind is SymbolKind.DECODED_CODELIST}

    @property
    def is_executable(self) -> bool:
        """Whether the output's dependencies were bound and scheduled without an error."""
        return not self.errors and not self.references.unbound

    @property
    def root(self) -> Relation:
        return self.pipeline[-1]

    @property
    def union(self) -> Union:
        union = self.pipeline[0]
        assert isinstance(union, Union)
        return union

    @property
    def operators(self) -> list[UnaryRelation]:
        """The pipeline after the union."""
        return split_pipeline(self.root)[1]

    def set_operators(self, operators: Iterable[UnaryRelation]) -> None:
        """Rebuild the pipeline from the templates' current roots and `operators`."""
        union = self.union.replace(inputs=[template.root for template in self.templates])
        self.pipeline = [union, *split_pipeline(chain(union, operators))[1]]

    @property
    def checks(self) -> list[model_checks.Check]:
        """The dataset's verifications."""
        return [node.check for node in self.pipeline if isinstance(node, Check) and not node.column]

    @property
    def intermediate_checks(self) -> list[Check]:
        """In declaration order."""
        nodes = [node for node in (*self.setup, *self.union.self_checks) if isinstance(node, Check)]
        return [node for declared in self.intermediates for node in nodes if node.intermediate is declared]

    @property
    def output_filter(self) -> Filter | None:
        """The operator of `output.filter`. It ends the derivation phase, and the later operators see only its rows."""
        return next((node for node in self.pipeline if isinstance(node, Filter)), None)

    @property
    def order_by(self) -> list[OrderTerm]:
        return next(node.order_by for node in reversed(self.pipeline) if isinstance(node, Sort))

    @property
    def name(self) -> str:
        return str(self.loaded.spec.domain)

    @property
    def keys(self) -> list[str]:
        return [str(key) for key in self.loaded.spec.keys]

    @property
    def output(self) -> list[str]:
        return [str(name) for name in self.loaded.spec.output.columns]

    @property
    def labels(self) -> dict[str, str]:
        return {name: str(label) for name in self.output if (label := self.columns[name].declared.label)}

    def get_derivations(self, column: str) -> dict[int, NamedExpr]:
        """Return the derivation of `column` on the rows of each template, by template number."""
        planned = self.columns[column]
        derivations = {
            template.number: node.steps[column]
            for template in self.templates
            for node in template.pipeline
            if isinstance(node, Project) and column in node.steps
        }
        return derivations | (dict.fromkeys(planned.templates, planned.step) if planned.step else {})

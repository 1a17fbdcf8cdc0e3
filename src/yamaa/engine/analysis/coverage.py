"""Counts the rows that took each template, branch, cut interval, mapping entry, flag outcome, handler and lookup."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence, Set
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import polars as pl

from yamaa.compiler.model.ops.choice import Case, Flag, Mapping
from yamaa.compiler.model.ops.numbers import Cut
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Expr, Node
from yamaa.diagnostics import SourceLocation
from yamaa.engine.context import EvaluationContext, ExecutionListener
from yamaa.engine.executor import Executor
from yamaa.engine.expressions.choice import find_mapping_entries
from yamaa.engine.expressions.lookups import evaluate_lookup
from yamaa.engine.expressions.numbers import find_cut_intervals
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.series import make_row_index
from yamaa.table import Table
from yamaa.types import Type

CoverageRow = dict[str, Any]

_SCHEMA = dict.fromkeys(["dataset", "kind", "name"], Type.STR) | {"rows": Type.INT, "of": Type.INT}
_SCHEMA |= {"spec_path": Type.STR, "file": Type.STR, "line": Type.INT}


class _Outcome(NamedTuple):
    kind: str
    name: str
    location: SourceLocation
    key: Hashable
    """Identifies its rows: a node that they evaluated, or a node with one of its outcomes."""
    excluded_keys: Sequence[Hashable] = ()
    """Identify the subsets of those rows that took another outcome."""


class Coverage(ExecutionListener):
    """A listener that counts rows. Inside an intermediate or an aggregate, it counts records."""

    def __init__(self, plan: nodes.LogicalPlan) -> None:
        self._plan, self._nodes = plan, list(nodes.walk_plan(plan))
        self._row_counts = Counter[Hashable]()
        """By expression or `Lookup`, the rows that evaluated it. By node and outcome, the rows with that outcome.

        An outcome is an interval or entry index, or whether a flag is true or a lookup matches.
        """
        self._classifiers_by_operand = defaultdict[Expr, list[Mapping | Cut | Flag]](list)
        for node in self._nodes:
            if isinstance(node, Mapping | Cut | Flag):
                self._classifiers_by_operand[node.condition if isinstance(node, Flag) else node.source].append(node)
        self._counted_masks = WeakKeyDictionary[Batch, dict[Node, pl.Series]]()

    def on_value(self, node: Expr, context: EvaluationContext, values: Vector) -> None:
        is_new = self._count_new_rows(node, context)
        for classifier in self._classifiers_by_operand.get(node, []):
            self._add_outcomes(classifier, context.batch, _classify_rows(classifier, values), is_new)
        if isinstance(node, nodes.LookupField) and (is_new := self._count_new_rows(node.lookup, context)).any():
            silent = EvaluationContext(context.batch, context.execution.with_new_log(), lambda: context.selection_mask)
            has_match = ~evaluate_lookup(node.lookup, silent).record_index.null_mask
            self._add_outcomes(node.lookup, context.batch, has_match, is_new)

    def build_rows(self, executor: Executor) -> list[CoverageRow]:
        """Return the rows of the coverage table in source order. A rule that several templates share is summed."""
        merged: dict[tuple[SourceLocation, str, str], CoverageRow] = {}
        counts: dict[Any, int] = {**self._row_counts, **executor.log.handler_counts}
        counts |= {template: batch.height for template, batch in _list_template_batches(executor)}
        for (kind, name, location, key, excluded_keys), total in self._list_outcomes(executor):
            empty_row = {"dataset": self._plan.name, "kind": kind, "name": name, "rows": 0, "of": 0}
            empty_row |= {"spec_path": location.path, "file": str(location.file), "line": location.line}
            row = merged.setdefault((location, kind, name), empty_row)
            row["rows"] += counts.get(key, 0) - sum(counts.get(each, 0) for each in excluded_keys)
            row["of"] += total
        return [merged[key] for key in sorted(merged, key=lambda key: (key[0].file, key[0].line, key[0].column))]

    def _add_outcomes(self, node: Node, batch: Batch, outcomes: pl.Series, is_new: pl.Series) -> None:
        for outcome, count in outcomes.filter(is_new).drop_nulls().rename("outcome").value_counts().iter_rows():
            self._row_counts[node, outcome] += count

    def _count_new_rows(self, node: Node, context: EvaluationContext) -> pl.Series:
        """Count and return the rows that evaluate `node` for the first time. Unmemoized work can be repeated."""
        masks = self._counted_masks.setdefault(context.batch, {})
        selected, counted = context.intersect_mask(context.evaluate_predicate(None)), masks.get(node)
        masks[node], is_new = (selected, selected) if counted is None else (counted | selected, selected & ~counted)
        self._row_counts[node] += int(is_new.sum())
        return is_new

    def _list_outcomes(self, executor: Executor) -> Iterator[tuple[_Outcome, int]]:
        """Yield each outcome with the number of rows that could have taken it."""
        for (template, _), records in zip(_list_template_batches(executor), executor.driver_batches, strict=False):
            declared = template.declared
            location = declared.location if declared else self._plan.loaded.spec.get_field_location("input")
            name = declared.id if declared else template.driver.name
            yield _Outcome("template", str(name), location, template), records.height
        for node in self._nodes:
            total = self._row_counts[node]
            yield from ((outcome, total) for outcome in self._list_node_outcomes(node))
            for name in node.handlers if isinstance(node, Expr) else ():
                if handler := getattr(node, name):
                    yield _Outcome("handler", name, handler.location, (node, name)), total

    def _list_node_outcomes(self, node: Node) -> Iterator[_Outcome]:
        match node:
            case Case() if not isinstance(node.branches[0].when, nodes.TemplateTest):
                for number, branch in enumerate(node.branches, 1):
                    yield _Outcome("branch", str(number) if branch.when else "otherwise", branch.location, branch.value)
                if branch.when:
                    yield _Outcome("branch", "otherwise", branch.location, node, [each.value for each in node.branches])
            case Cut():
                for index in range(len(node.labels)):
                    yield _Outcome("class", str(index + 1), node.location, (node, index))
            case Flag():
                yield _Outcome("flag", "true", node.location, (node, True))
                if node.missing:
                    yield _Outcome("flag", "false", node.location, (node, False))
                else:
                    yield _Outcome("flag", "otherwise", node.location, node, [(node, True)])
            case Mapping():
                for index, (key, value) in enumerate(node.entries.items()):
                    yield _Outcome("entry", str(key), value.location, (node, index))
            case nodes.Lookup():
                location = node.location if node.declared or node.match.filter else node.match.key[0].location
                yield _Outcome("lookup", str(node.name), location, (node, True))


class CoverageRows(Coverage):
    """A listener that also keeps which rows it counted, and thereby every batch of the run."""

    def __init__(self, plan: nodes.LogicalPlan) -> None:
        super().__init__(plan)
        self._row_indices = defaultdict[Hashable, list[tuple[Batch, pl.Series]]](list)

    def on_handler(self, node: Node, handler: str, context: EvaluationContext, mask: pl.Series) -> None:
        self._row_indices[node, handler].append((context.batch, mask.arg_true()))

    def find_rows(self, executor: Executor, outcomes: Set[tuple[str, str]]) -> Iterator[tuple[Batch, pl.Series]]:
        """Yield the batches and row indices that were counted for `outcomes`, each a `spec_path` and a `name`."""
        for template, batch in _list_template_batches(executor):
            self._row_indices[template] = [(batch, make_row_index(batch.height))]
        for outcome, _ in self._list_outcomes(executor):
            if (outcome.location.path, outcome.name) in outcomes:
                excluded = [each for key in outcome.excluded_keys for each in self._row_indices[key]]
                for batch, rows in self._row_indices[outcome.key]:
                    taken = pl.concat([rows.clear(), *(indices for other, indices in excluded if other is batch)])
                    yield batch, rows.filter(~rows.is_in(taken.implode()))

    def _add_outcomes(self, node: Node, batch: Batch, outcomes: pl.Series, is_new: pl.Series) -> None:
        super()._add_outcomes(node, batch, outcomes, is_new)
        groups = pl.DataFrame({"outcome": outcomes}).with_row_index().filter(is_new).group_by("outcome")
        for (outcome,), group in groups:
            self._row_indices[node, outcome].append((batch, group["index"]))

    def _count_new_rows(self, node: Node, context: EvaluationContext) -> pl.Series:
        is_new = super()._count_new_rows(node, context)
        if node in self._outcome_nodes:
            self._row_indices[node].append((context.batch, is_new.arg_true()))
        return is_new

    @cached_property
    def _outcome_nodes(self) -> set[Hashable]:
        outcomes = [outcome for node in self._nodes for outcome in self._list_node_outcomes(node)]
        return {key for outcome in outcomes for key in (outcome.key, *outcome.excluded_keys)}


def _list_template_batches(executor: Executor) -> list[tuple[nodes.RowTemplatePlan, Batch]]:
    """Return each template that has completed, with its rows."""
    return [*zip(executor.plan.templates, executor.template_batches, strict=False)]


def _classify_rows(node: Mapping | Cut | Flag, operand: Vector) -> pl.Series:
    """Return each row's outcome, computed by the function that execution uses; null where there is none."""
    match node:
        case Mapping():
            return find_mapping_entries(node, operand)[0].series
        case Cut():
            return find_cut_intervals(node, operand)
        case Flag():
            return operand.series.cast(pl.Boolean)


def build_coverage_table(rows: list[CoverageRow]) -> Table:
    return Table.from_rows(rows, _SCHEMA)

"""Per-variable page content: whether it is derived, its branch coverage, and a summary of its values."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import polars as pl

from yamaa.compiler.model.ops.records import Odm
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.describe import variables
from yamaa.describe.lines import Line, quote_text
from yamaa.reports.review_site.distributions import ColumnSummary, summarize_column
from yamaa.runner.results import Run

SUBJECT_COLUMNS = ("USUBJID", "SUBJID", "SUBJECT", "SUBJECTKEY", "SUBJECTID", "PATNUM", "PATID")
_VARIABLE_PATH_PATTERN = re.compile(
    r"(?:columns|rows\.[^.]+\.derivations)\.([^.\[]+)|intermediates\.([^.]+\.)derivations\.([^.\[]+)"
)
_BRANCH_LABELS = {"template": "Template {}", "branch": "Line {}", "class": "Category {}", "flag": "Condition {}"}
_BRANCH_LABELS |= {"lookup": "Record found in {}", "handler": "Default for {} values"}
_HANDLER_LABELS = {"missing": "Default when the source has no value", "absent": "Default when no record is found"}


class BranchCount(NamedTuple):
    """The number of rows that took one branch of a rule, out of the `reached_count` rows that evaluated the rule."""

    variable: str
    label: str
    row_count: int
    reached_count: int
    path: str
    name: str


class BranchCoverage:
    """The branch counts of a run. A failed run has none, because it did not evaluate all rules."""

    def __init__(self, run: Run) -> None:
        self.dataset = run.name
        self.branches: list[BranchCount] = []
        self._row_counts = Counter[tuple[str, str]]()
        self._branches_by_variable = defaultdict[str, list[BranchCount]](list)
        for row in run.coverage.to_pylist() if not run.errors and run.coverage else []:
            kind, name, path, match = (
                row["kind"],
                row["name"],
                row["spec_path"],
                _VARIABLE_PATH_PATTERN.match(row["spec_path"]),
            )
            label = _BRANCH_LABELS[kind].format(name) if kind in _BRANCH_LABELS else quote_text(name)
            label = "Otherwise" if name == "otherwise" and kind in ("branch", "flag") else label
            label = _HANDLER_LABELS.get(name, label) if kind == "handler" else label
            variable = "".join(filter(None, match.groups())) if match else ""
            self.branches.append(BranchCount(variable, label, row["rows"], row["of"], path, name))
            self._branches_by_variable[variable].append(self.branches[-1])
            self._row_counts[path, name] += row["rows"]

    @property
    def unreached_count(self) -> int:
        return sum(not each.row_count for each in self.branches)

    def count_line_rows(self, line: Line) -> int | None:
        row_counts = [self._row_counts[key] for key in line.coverage_keys if key in self._row_counts]
        return sum(row_counts) if row_counts else None

    def find_unlisted_branches(self, variable: str, rule: list[Line]) -> list[BranchCount]:
        """Return the branch counts of `variable` that do not belong to a line of `rule`."""
        coverage_keys = {key for line in rule for key in line.coverage_keys}
        return [each for each in self._branches_by_variable[variable] if (each.path, each.name) not in coverage_keys]


class VariableInfo(NamedTuple):
    label: str
    is_derived: bool
    rule: list[Line]
    summary: ColumnSummary | None


def describe_variables(plan: nodes.LogicalPlan, frame: pl.DataFrame | None) -> dict[str, VariableInfo]:
    labels = plan.labels
    return {
        name: VariableInfo(
            labels.get(name, ""),
            not all(_is_copy(step.value) for step in plan.get_derivations(name).values()),
            variables.describe_method(plan, name),
            None if frame is None else summarize_column(frame[name]),
        )
        for name in plan.output
    }


def _is_copy(value: Expr) -> bool:
    """Whether `value` is a literal or an unmodified input field. A lookup qualifies only if keyed by subject."""
    match value:
        case nodes.Cast() | nodes.UnionExtract():
            return _is_copy(value.value)
        case nodes.FieldRef():
            step = getattr(value.relation, "steps", {}).get(value.name)
            return not step or _is_copy(step.value)
        case nodes.GroupValue():
            return not (value.keep or value.records.filter) and _is_copy(value.field)
        case nodes.LookupField():
            lookup = value.lookup
            keys = {key.right.name.upper() for key in lookup.match.key if isinstance(key.right, nodes.FieldRef)}
            selects_record = lookup.declared or lookup.keep or lookup.match.filter or keys.isdisjoint(SUBJECT_COLUMNS)
            return not selects_record and _is_copy(value.field)
        case nodes.LoweredOperation():
            return isinstance(value.written, Odm)
    return isinstance(value, Constant)

"""Reads the inputs that have `rule_table: true`, which are part of the specification that a reviewer signs."""

from collections import Counter
from copy import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from yamaa import formats
from yamaa.compiler.plan.nodes import LogicalPlan, Scan
from yamaa.describe.lines import format_literal
from yamaa.diagnostics import Condition, Error
from yamaa.runner.inputs import make_scan_options
from yamaa.table import format_cell

MAX_RULE_TABLE_ROWS = 10_000
RULE_ROW_KIND = "rule table row"


class RuleTable(NamedTuple):
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str | None, ...], ...]
    """Each value as text, so that line endings and quoting make no difference."""
    keys: tuple[str, ...]
    """The columns of the input's `key`, or else the first column."""

    def name_rows(self) -> list[str]:
        """Identify each row across versions: by its keys, and as many further columns as make it unique."""
        indices = [*dict.fromkeys(map(self.columns.index, (*self.keys, *self.columns)))]
        names, is_unique = [""] * len(self.rows), [False] * len(self.rows)
        for count, index in enumerate(indices, 1):
            names = [
                name if is_final else f"{name}, {self.columns[index]} {format_literal(row[index])}"
                for name, row, is_final in zip(names, self.rows, is_unique, strict=True)
            ]
            occurrences = Counter(names)
            is_unique = [count >= len(self.keys) and occurrences[name] == 1 for name in names]
        return [name.removeprefix(", ") for name in names]

    @property
    def values_by_column(self) -> dict[str, tuple[str | None, ...]]:
        return dict(zip(self.columns, zip(*self.rows, strict=True), strict=False))


_TABLES: WeakKeyDictionary[Scan, RuleTable] = WeakKeyDictionary()
"""The sheets and the hash of one plan must describe the same content."""


def list_rule_inputs(*plans: LogicalPlan) -> list[Scan]:
    """Return the rule tables of `plans` and of their working datasets."""
    readers = dict.fromkeys(each for plan in plans for each in (plan, *plan.list_working_plans()))
    return [scan for plan in readers for _, scan in sorted(plan.inputs.items()) if scan.declared.rule_table]


def read_rule_table(scan: Scan, *, is_required: bool = False) -> RuleTable:
    """Unless `is_required`, a file that does not exist has no rows, as in a version from before it was committed."""
    title = scan.path.name + f" ({scan.declared.sheet})" * bool(scan.declared.sheet)
    if scan not in _TABLES:
        _TABLES[scan] = _read_file(scan, title) if is_required or scan.path.exists() else RuleTable(title, (), (), ())
    return _TABLES[scan]


def _read_file(scan: Scan, title: str) -> RuleTable:
    options = replace(make_scan_options(scan), includes_precision=False, bound_types={})
    frame = formats.read_table(replace(options, projection=frozenset(formats.read_schema(options))))
    if frame.height > MAX_RULE_TABLE_ROWS:
        message = f"the rule table {title} has {frame.height:,} rows, and the limit is {MAX_RULE_TABLE_ROWS:,}"
        raise Error(scan.declared.make_diagnostic(Condition.INVALID_SIZE, message, "rule_table", "Remove rule_table."))
    rows = tuple(
        tuple(value if isinstance(value, str | None) else format_cell(value) for value in row) for row in frame.rows()
    )
    keys = [key for key in scan.declared.key or () if key in frame.columns] or frame.columns[:1]
    return RuleTable(title, tuple(frame.columns), rows, tuple(keys))

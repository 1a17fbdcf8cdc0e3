"""The explanation tree, and its rendering as text and as JSON-compatible data."""

from collections.abc import Callable, Iterator
from datetime import date, time
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, field

from yamaa.diagnostics import SourceLocation, format_path
from yamaa.engine.log import format_value

MAX_COLUMN_REPEATS = 10
"""The text and the JSON follow a column to its own earlier rows this many times, and then name the next cell."""
_CONTINUATION = "for earlier rows, explain"


class Record(NamedTuple):
    input: str
    number: int
    """The 1-based index of the record in stored order."""
    file: Path | None
    """None for a table that was given in memory."""

    def __str__(self) -> str:
        return f"{format_path(self.file) if self.file else self.input} record {self.number}"


class RowSet(NamedTuple):
    """The rows that an aggregate or a window function reads. `explain_rows` returns an explanation for each."""

    row_count: int
    explain_rows: Callable[[], list[Explanation]]


class Explanation(Struct, eq=False):
    """A value, the rule that computed it, and the explanations of the rule's operands."""

    rule: str
    value: Any
    location: SourceLocation | None = None
    role: str = ""
    """Its role in the parent rule, such as `chosen` or `branch 2`."""
    notes: list[str] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    """The input records that it is read from directly."""
    parts: list[Explanation] = field(default_factory=list)
    """Explanations of one cell share this list."""
    dataset: str | None = None
    column: str | None = None
    """Set where it is a cell of `dataset`."""
    row: int | None = None
    """The 0-based index of its row in the output of `dataset`."""
    is_context: bool = False
    """Whether it only lists a record for comparison, such as another candidate of a lookup."""
    row_sets: list[RowSet] = field(default_factory=list)
    """The rows that it was computed from, of which `parts` may list only some."""

    @property
    def text(self) -> str:
        """The value formatted for display."""
        return str(self.value).lower() if isinstance(self.value, bool) else format_value(self.value)

    @property
    def sources(self) -> list[Record]:
        """The input records that the value was computed from, including those that `parts` does not list."""
        records: dict[Record, None] = {}
        pending, visited = [self], set[Explanation]()
        while pending:
            if (explanation := pending.pop()) not in visited and not explanation.is_context:
                visited.add(explanation)
                records |= dict.fromkeys(explanation.records)
                rows = [row for row_set in explanation.row_sets for row in row_set.explain_rows()]
                pending += reversed([*explanation.parts, *rows])
        return list(records)

    def to_dict(self, *, follow: bool = True) -> dict[str, Any]:
        """Return plain data. A cell has `parts` at its first occurrence only; without `follow`, only the root."""
        ancestors: list[dict[str, Any]] = []
        for last_child_flags, explanation, omission in self._walk_tree(follow):
            data = {
                "rule": explanation.rule,
                "value": explanation.value.isoformat()
                if isinstance(explanation.value, date | time)
                else explanation.value,
                "role": explanation.role,
                "notes": [*explanation.notes, *[omission] * omission.startswith(_CONTINUATION)],
                "spec_path": explanation.location and explanation.location.path,
                "cell": explanation.column
                and {"dataset": explanation.dataset, "column": explanation.column, "row": explanation.row},
                "records": [
                    {"input": r.input, "record": r.number, "file": r.file and str(r.file)} for r in explanation.records
                ],
                "parts": [],
            }
            ancestors[len(last_child_flags) :] = [data]
            if last_child_flags:
                ancestors[-2]["parts"].append(data)
        return ancestors[0]

    def __repr__(self) -> str:
        lines: list[str] = []
        is_copy = False
        for last_child_flags, explanation, omission in self._walk_tree():
            if is_copy:  # a plain copy of a field takes one line
                lines[-1] += f"  from {explanation.rule}, {explanation.records[0]}"
                is_copy = False
                continue
            indent = "".join("   " if last else "|  " for last in last_child_flags)
            origins = [*map(str, explanation.records), *filter(None, [omission])]
            if explanation.column and explanation.parts and not omission and not (is_copy := explanation._is_copy):
                origins += [
                    f"{format_path(location.file)}:{location.line}"
                    for location in [explanation.parts[0].location]
                    if location
                ]
            head = f"{explanation.role}: " * bool(explanation.role) + explanation.rule
            head += f" {'=' if ' ' not in explanation.rule else '->'} {explanation.text}"
            lines.append(
                indent[:-3] + "+- " * bool(last_child_flags) + head + f"  ({', '.join(origins)})" * bool(origins)
            )
            lines += [
                f"{indent}{'|' if explanation.parts and not omission else ' '}  {note}" for note in explanation.notes
            ]
        return "\n".join(lines)

    @property
    def _is_copy(self) -> bool:
        first_part, *others = self.parts
        return len(first_part.records) == 1 and not (others or first_part.parts or first_part.notes or self.notes)

    def _walk_tree(self, follow: bool = True) -> Iterator[tuple[tuple[bool, ...], Explanation, str]]:
        """Yield in pre-order: whether each ancestor is a last child, the part, and why its parts are omitted."""
        seen: set[int] = set()
        pending: list[tuple[tuple[bool, ...], Explanation, tuple[str, ...]]] = [((), self, ())]
        while pending:
            last_child_flags, explanation, ancestor_columns = pending.pop()
            column, omission = f"{explanation.dataset}.{explanation.column}" * bool(explanation.column), ""
            if id(explanation.parts) in seen or (last_child_flags and column and not follow):
                omission = "see above"
            elif column and ancestor_columns.count(column) > MAX_COLUMN_REPEATS:
                row = "" if explanation.row is None else f" --row {explanation.row + 1}"
                omission = f"{_CONTINUATION} {column}{row}"
            yield last_child_flags, explanation, omission * bool(explanation.parts)
            if not omission:
                seen.add(id(explanation.parts))
                columns = (*ancestor_columns, column) if column else ancestor_columns
                parts = enumerate(reversed(explanation.parts))
                pending += [((*last_child_flags, not index), part, columns) for index, part in parts]


RowExplanations = list[tuple[int, Explanation]]
"""Explanations, each with the index of its row in some batch."""

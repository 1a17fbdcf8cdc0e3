"""Encodes cell explanations as compact JSON for a page. Shared texts and subtrees are stored once."""

import math
from collections import defaultdict
from collections.abc import Hashable
from itertools import count

from yamaa.qc.explain import Explanation
from yamaa.reports.review_site.catalog import Catalog


class ExplanationEncoder:
    """Encodes each explanation node as [role, rule, notes, value, children, rows, table, record, table, record, ...].

    `children` is an index into `lists`, where 0 is the empty list. `record` is a record number. All other elements are
    indices into `texts`. There, `rows` is None for a node that is only context. Otherwise it holds the number of source
    rows that are omitted, and then the index into `lists` of each other source row.
    """

    def __init__(self, catalog: Catalog, row_set_limit: int, total_row_limit: float = math.inf) -> None:
        self.texts: dict[Hashable, int] = defaultdict(count().__next__)
        """Interned texts: a text receives the next index on its first lookup."""
        self.lists: list[list[list[int]]] = [[]]
        self.cited_rows: dict[str, set[int]] = defaultdict(set)
        """By table name."""
        self._catalog, self._row_set_limit, self._remaining_row_count = catalog, row_set_limit, total_row_limit
        self._list_indices: dict[int, int] = {}
        self._value_indices: dict[tuple[type, Hashable], int] = {}
        self._retained_cells: list[Explanation] = []

    def encode_cell(self, cell: Explanation) -> int:
        """Return the index into `lists` of the children of `cell`."""
        # Keep the cell alive, so that the `id()` keys of `_list_indices` stay unique.
        self._retained_cells.append(cell)
        texts, pending = self.texts, list[Explanation]()
        list_index = self._get_list_index(cell, pending)
        while pending:
            parent = pending.pop()
            encoded_children = self.lists[self._list_indices[id(parent.parts)]]
            for part in parent.parts:
                children = self._get_list_index(part, pending)
                rows = None if part.is_context else self._encode_row_sets(part, pending) if part.row_sets else (0,)
                if (value := self._value_indices.get(key := (type(part.value), part.value))) is None:
                    value = self._value_indices[key] = texts[part.text]
                notes = texts[tuple(part.notes)]
                encoded = [texts[part.role], texts[part.rule], notes, value, children, texts[rows]]
                for input_name, number, file in part.records:
                    if table := self._catalog.inputs.get((part.dataset, input_name, file)):
                        self.cited_rows[table.name].add(number - 1)
                        encoded += [texts[table.name, table.page, bool(table.run)], number]
                encoded_children.append(encoded)
        return list_index

    def _encode_row_sets(self, part: Explanation, pending: list[Explanation]) -> tuple[int, ...]:
        omitted_count, list_indices = 0, []
        for row_count, explain_rows in part.row_sets:
            if row_count > min(self._row_set_limit, self._remaining_row_count):
                omitted_count += row_count
            else:
                self._remaining_row_count -= row_count
                list_indices += [self._get_list_index(row, pending) for row in explain_rows()]
        return omitted_count, *list_indices

    def _get_list_index(self, part: Explanation, pending: list[Explanation]) -> int:
        if not part.parts:
            return 0
        if (index := self._list_indices.setdefault(id(part.parts), len(self.lists))) == len(self.lists):
            self.lists.append([])
            pending.append(part)
        return index

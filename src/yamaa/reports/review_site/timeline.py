"""The timeline of one subject's dated records."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

import polars as pl

from yamaa.kernels.casts import to_text
from yamaa.reports.review_site.data_table import DataTable

_PREFERRED_COLUMNS = (r"ADTM?", r"ASTDTM?", r"\w\wSTDTC", r"\w\wDTC")
"""The columns that date a record itself, by priority. Other dates may be copies, such as TRTSDT."""
_BIRTH_DATE_PATTERN = re.compile(r"BI?RTH|^DOB$", re.IGNORECASE)
_TICK_SPACING = 14
"""In percent of the axis."""
_LONG_GAP_DAYS = 183


class Event(NamedTuple):
    date: date
    column: str
    row_count: int


class Timeline(NamedTuple):
    lanes: dict[str, list[Event]]
    """By table name."""
    percentages: dict[date, float]
    """The position of each date on the axis."""
    gap_percentages: list[float]
    """The midpoint of each shortened gap."""

    @property
    def ticks(self) -> list[date]:
        """The first date, the last, and others that are far enough apart for their labels."""
        ticks, last = [min(self.percentages)], max(self.percentages)
        for day, percentage in self.percentages.items():
            if self.percentages[ticks[-1]] + _TICK_SPACING <= percentage <= 100 - _TICK_SPACING:
                ticks.append(day)
        return sorted({*ticks, last})

    @property
    def events_by_date(self) -> dict[date, list[tuple[str, Event]]]:
        """Each event with its table's name, in order of date."""
        events = defaultdict[date, list[tuple[str, Event]]](list)
        for name, lane in self.lanes.items():
            for event in lane:
                events[event.date].append((name, event))
        return dict(sorted(events.items()))


def build_timeline(selections: Iterable[tuple[DataTable, pl.Series]]) -> Timeline | None:
    """Return the timeline of the selected rows of each table, or None if none has a complete date."""
    lanes = {table.name: events for table, rows in selections if (events := sorted(_iter_events(table.frame[rows])))}
    if not (dates := sorted({event.date for events in lanes.values() for event in events})):
        return None
    # Long gaps are shortened, or one date from a medical history would crowd the whole trial into a corner.
    gaps = [(later - earlier).days for earlier, later in pairwise(dates)]
    shortened_width = max(1, sum(days for days in gaps if days <= _LONG_GAP_DAYS) / 12)
    offsets = [*accumulate((days if days <= _LONG_GAP_DAYS else shortened_width for days in gaps), initial=0.0)]
    percentages = [round(100 * offset / offsets[-1], 2) if gaps else 50 for offset in offsets]
    midpoints = [fmean(ends) for days, ends in zip(gaps, pairwise(percentages), strict=True) if days > _LONG_GAP_DAYS]
    return Timeline(lanes, dict(zip(dates, percentages, strict=True)), midpoints)


def _iter_events(frame: pl.DataFrame) -> Iterator[Event]:
    """A single record contributes all its dates, and several records one date column."""
    candidates = [
        each
        for each in frame
        if (each.dtype.is_temporal() or each.dtype == pl.String) and not _BIRTH_DATE_PATTERN.search(each.name)
    ]
    parsed = pl.DataFrame([to_text(each).alias(each.name) for each in candidates]).select(
        pl.all().str.extract(r"^([1-9]\d{3}-\d\d-\d\d)(?:T|$)").str.to_date("%Y-%m-%d", strict=False)
    )
    columns = [each for each in parsed if each.count()]
    if frame.height > 1:
        columns = sorted(columns, key=lambda each: (_get_priority(each.name), -each.n_unique()))[:1]
    for column in columns:
        for day, count in column.drop_nulls().rename("date").value_counts().iter_rows():
            yield Event(day, column.name, count)


def _get_priority(name: str) -> int:
    matches = (index for index, pattern in enumerate(_PREFERRED_COLUMNS) if re.fullmatch(pattern, name))
    return next(matches, len(_PREFERRED_COLUMNS))

"""The subjects that the static pages show. One sample serves all pages of a study."""

from collections.abc import Sequence
from typing import NamedTuple

from yamaa.reports.review_site.catalog import Catalog

_SUBJECT_LIMIT = 10
_CELL_LIMIT = 30_000
"""No further subject is added to a sample if a dataset would then show more cells than this."""


class Sample(NamedTuple):
    subjects: list[str]
    """By priority: those requested, those that an error or a warning names, and evenly spaced others."""
    requested: list[str]
    subject_count: int


def select_sample(catalog: Catalog, requested: Sequence[str]) -> Sample:
    requested = [each for each in requested if each in catalog.subjects]
    selected = dict.fromkeys(requested)
    for run in catalog.runs.values():
        for diagnostic in [*run.errors, *run.warning_diagnostics]:
            selected |= dict.fromkeys(catalog.find_named_subjects(run, diagnostic))
    datasets = [each for each in catalog.outputs.values() if each.subjects is not None and each.frame.height]
    # The candidates come from the last dataset, because its subjects are the likeliest to occur in all others.
    last = datasets[-1].subjects if datasets else None
    population = catalog.subjects if last is None else last.drop_nulls().unique(maintain_order=True)
    for step in range(_SUBJECT_LIMIT if len(population) else 0):
        candidate = population[len(population) * (step * 3 % _SUBJECT_LIMIT) // _SUBJECT_LIMIT]
        subjects = [*selected, candidate]
        fits = all(len(each.find_subject_rows(subjects)) * each.frame.width <= _CELL_LIMIT for each in datasets)
        if not selected or (fits and len(selected) < _SUBJECT_LIMIT):
            selected[candidate] = None
    return Sample([*selected], requested, len(catalog.subjects))

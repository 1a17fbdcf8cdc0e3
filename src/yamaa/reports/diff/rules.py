"""The rule changes that the mapping specification's sheets do not show, and the reviews that changes outdate."""

__lazy_modules__ = ["yamaa.reports.review_site.page_models", "yamaa.reports.review_site.reviews"]

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from yamaa.describe.lines import BULLET, Line, join_words
from yamaa.diagnostics import Diagnostic
from yamaa.reports.diff.versions import StudyVersion
from yamaa.reports.mapping_spec.changes import Change
from yamaa.reports.mapping_spec.impact import RuleId
from yamaa.reports.review_site.page_models import compute_review_hash
from yamaa.reports.review_site.reviews import compute_review_status, read_reviews


class OutdatedReview(NamedTuple):
    dataset: str
    reviewer: str
    date: str
    approves: bool
    was_current: bool
    """Whether it reviewed the old version. Otherwise it reviewed neither."""


def find_function_changes(old: StudyVersion, new: StudyVersion) -> Iterator[tuple[Change, list[RuleId]]]:
    """Yield a change for each project function whose implementation differs, with its id in each calling dataset."""
    old_functions, new_functions = (
        {str(name): function for plan in version.plans.values() for name, function in plan.functions.items()}
        for version in (old, new)
    )
    for name in filter(old_functions.__contains__, new_functions):
        old_sources, new_sources = old.get_function_sources(name), new.get_function_sources(name)
        modules = [module for module in old_sources | new_sources if old_sources.get(module) != new_sources.get(module)]
        details = [f"the code of {join_words(modules)}"] * bool(modules)
        details += ["`implementations`"] * (old_functions[name].implementations != new_functions[name].implementations)
        if details:
            line = Line(f"Function {name}: {join_words(details)} changed.", BULLET)
            callers = [RuleId(dataset, f"{name}()") for dataset, plan in new.plans.items() if name in plan.functions]
            yield Change("function", "", name, [line]), callers


def find_outdated_reviews(
    old: StudyVersion, new: StudyVersion, directories: Iterable[Path]
) -> tuple[list[OutdatedReview], list[Diagnostic]]:
    """Return the reviews that do not count for `new`, and a warning for each file that is not a review."""
    if not (files := sorted({file for directory in directories for file in directory.rglob("*.json")})):
        return [], []
    reviews, warnings = read_reviews(files)
    outdated = []
    for name in filter({review.page for review in reviews}.__contains__, new.plans | old.plans):
        old_hash, new_hash = (
            compute_review_hash(each.plans[name]) if name in each.plans else "" for each in (old, new)
        )
        outdated += [
            OutdatedReview(
                name, review.reviewer, review.date.date().isoformat(), review.approves, review.hash == old_hash
            )
            for review in compute_review_status(reviews, name, new_hash).outdated
        ]
    return outdated, warnings

"""Runs detectors on the sites of a finished run, and orders their findings."""

from collections.abc import Callable, Iterable, Mapping

from yamaa.engine.analysis.sites import EvaluationSite, FunctionCallRequired, SiteWalker
from yamaa.engine.executor import Executor
from yamaa.engine.log import RowError

FindingKey = tuple[float, int, int, str]
"""Identifies a finding equally in all partitions: its site's index, its line and column, and its message."""
Detector = Callable[[EvaluationSite], Iterable[RowError]]


def run_detectors(executor: Executor, detectors: Iterable[Detector]) -> dict[FindingKey, RowError]:
    findings: dict[FindingKey, RowError] = {}
    for site_index, site in enumerate(SiteWalker(executor)):
        for detect in detectors:
            try:
                if detected := [*detect(site)]:
                    findings |= index_findings(site_index, detected)
            except FunctionCallRequired:
                continue
    return findings


def index_findings(site_index: float, findings: Iterable[RowError]) -> dict[FindingKey, RowError]:
    return {(site_index, each.location.line, each.location.column, each.message): each for each in findings}


def sort_findings(findings: Mapping[FindingKey, RowError]) -> list[RowError]:
    return deduplicate_findings(findings[key] for key in sorted(findings))


def deduplicate_findings(findings: Iterable[RowError]) -> list[RowError]:
    """Duplicates arise where templates share a rule, or columns share a lookup."""
    first: dict[object, RowError] = {}
    for finding in findings:
        first.setdefault((finding.condition, finding.location, finding.message), finding)
    return [*first.values()]

"""Guards: the rows of a finished run on which a literal rule gave a value that is almost surely unintended.

They are examined in every run, so each detector decides from the plan alone whether its guard can fire at a site.
"""

from collections.abc import Collection
from copy import replace
from functools import partial

from yamaa.diagnostics import Condition
from yamaa.engine.analysis.conversions import detect_noise_in_text, detect_padded_numbers
from yamaa.engine.analysis.counts import detect_missing_counts
from yamaa.engine.analysis.findings import FindingKey, index_findings, run_detectors
from yamaa.engine.analysis.float_origins import FloatOrigins
from yamaa.engine.analysis.floats import detect_float_noise
from yamaa.engine.analysis.literals import detect_handler_names, detect_numbers_for_text
from yamaa.engine.analysis.template_keys import detect_shadowed_keys
from yamaa.engine.analysis.ties import detect_ties
from yamaa.engine.executor import Executor
from yamaa.engine.log import RowError


def find_guard_findings(executor: Executor) -> dict[FindingKey, RowError]:
    origins = FloatOrigins(executor.plan)
    detectors = (
        partial(detect_float_noise, origins=origins, is_guard=True),
        partial(detect_noise_in_text, origins=origins),
        partial(detect_padded_numbers, handler_counts=executor.log.handler_counts),
        partial(detect_ties, executor=executor, policy="error"),
        detect_missing_counts,
        detect_handler_names,
        detect_numbers_for_text,
    )
    findings = run_detectors(executor, detectors)
    for template in executor.plan.templates:
        findings |= index_findings(
            template.number - len(executor.plan.templates), detect_shadowed_keys(executor, template)
        )
    return findings


def enforce_guards(executor: Executor, findings: list[RowError], allowed: Collection[str]) -> None:
    """Fail the finished run for each finding whose condition is not `allowed`. The others become warnings."""
    log = executor.log
    for finding in findings:
        if finding.condition in allowed:
            log.allowed_findings.append(finding)
        elif finding.condition is Condition.ORDER_TIE:  # The specification asked for this error.
            log.errors.append(finding)
        else:
            hint = f"{finding.hint} To keep the literal result with a warning, add allow: [{finding.condition}]."
            log.errors.append(replace(finding, hint=hint))
    if log.errors:
        executor.columns = None

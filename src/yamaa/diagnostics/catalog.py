"""The phases, rules and history of each condition, as an issue and `conditions()` report them."""

from collections.abc import Iterator
from typing import Any

from yamaa.diagnostics.conditions import Condition
from yamaa.diagnostics.rule_ids import RULE_IDS

_CATEGORY_PHASES = {
    Condition.FIELD_PARSE_FAILED.category: ("ingest",),
    Condition.DIVISION_BY_ZERO.category: ("derivation",),
    Condition.MISSING_KEY_PART.category: ("derivation", "validation"),
    Condition.ASSERT_FAILED.category: ("verification",),
    Condition.PUBLICATION_FAILED.category: ("derivation",),
}
"""The phases of the conditions of each category. Those of any other category have the phase `validation`."""

_PHASE_EXCEPTIONS: dict[tuple[str, ...], set[Condition]] = {
    ("validation",): {
        Condition.EMPTY_STRING_PRESENT_UNSUPPORTED, Condition.NEEDS_ALL_ROWS, Condition.ODM_SCHEMA_FIELD_AMBIGUOUS,
        Condition.ODM_SCHEMA_FIELD_MISSING, Condition.ODM_SCHEMA_FIELD_TYPE, Condition.SOURCE_PROFILE_UNKNOWN,
    },
    ("validation", "ingest"): {Condition.INVALID_TEXT, Condition.RESOURCE_UNREADABLE},
    ("validation", "output"): {
        Condition.ARTIFACT_PATH_COLLISION, Condition.NOTHING_TO_SAVE, Condition.XPT_DISPLAY_FORMAT_INVALID,
    },
    ("ingest",): {Condition.INPUT_CHANGED},
    ("join",): {
        Condition.INVALID_REPEAT_COUNT, Condition.MULTIPLE_MATCHES, Condition.UNLISTED_PIVOT_NAME,
        Condition.UNMATCHED_KEY,
    },
    ("mapping",): {Condition.MISSING_INPUT, Condition.UNMAPPED_VALUE, Condition.UNMATCHED_PATTERN},
    ("impute",): {Condition.INTERVAL_OR_DURATION_TEXT, Condition.INVALID_CALENDAR_DATE, Condition.INVALID_DATE_TEXT},
    ("derivation", "validation"): {Condition.FUNCTION_CALL_FAILED, Condition.INVALID_FUNCTION_RESULT},
    ("convert", "validation"): {Condition.CONVERSION_FAILED},
    ("verification",): {Condition.TEXT_DATE_ORDER, Condition.UNCHOSEN_SELECTION},
    ("output",): {
        Condition.DUPLICATE_KEY, Condition.MISSING_KEY, Condition.MISSING_TEXT_COLLISION, Condition.PUBLICATION_FAILED,
        Condition.TRANSPORT_DATASET_EMPTY, Condition.TRANSPORT_TEXT_INVALID, Condition.XLSX_LIMIT_EXCEEDED,
        Condition.XPT_LABEL_INVALID, Condition.XPT_LAST_ROW_BLANK, Condition.XPT_NAME_INVALID,
        Condition.XPT_VALUE_OUT_OF_RANGE,
    },
    ("engine",): {Condition.CLUSTER_FAILED, Condition.ENGINE_REJECTED, Condition.STREAM_CONSUMED},
}  # fmt: skip
_PHASES = {condition: phases for phases, conditions in _PHASE_EXCEPTIONS.items() for condition in conditions}

_FORMER_NAMES = {Condition.UNSUPPORTED_LANGUAGE_VERSION: "schema_version_mismatch"}
_RETIRED_IN = {"project_environment_invalid": "0.6.0", "project_environment_missing": "0.6.0"}
"""The release of the reference engine that retired each condition."""


def get_phases(condition: Condition) -> tuple[str, ...]:
    """Return the phases that an issue with `condition` can have, the usual one first."""
    return _PHASES.get(condition) or _CATEGORY_PHASES.get(condition.category, ("validation",))


def get_rule_id(condition: Condition) -> str | None:
    """Return the rule that an issue cites, or None for a condition that the reference engine lacks."""
    return RULE_IDS[condition].partition(" ")[0] if condition in RULE_IDS else None


def iter_catalog_rows() -> Iterator[dict[str, Any]]:
    """Yield a row for each condition of either engine, in name order."""
    conditions = {condition.value: condition for condition in Condition}
    for name in sorted({*conditions, *RULE_IDS, *_RETIRED_IN}):
        condition = conditions.get(name)
        yield {
            "condition": name,
            "severity": condition.severity if condition else "error",
            "phases": list(get_phases(condition)) if condition else [],
            "rules": sorted(RULE_IDS.get(name, "").split(), key=_get_rule_sort_key),
            "message": condition.description if condition else None,
            "renamed_from": _FORMER_NAMES.get(condition) if condition else None,
            "retired_in": _RETIRED_IN.get(name),
        }


def _get_rule_sort_key(rule_id: str) -> tuple[str, int]:
    area, _, number = rule_id.partition("-")
    return area, int(number)

"""Infers the class, structure and repetition of a dataset from its name, columns and keys."""

import re

from yamaa.compiler.metadata.items import find_parent_domain
from yamaa.compiler.model.spec import Specification
from yamaa.compiler.model.submission import DatasetClass, DatasetMetadata
from yamaa.compiler.syntax.document import LocatedStr

_TABULATION_NAMES: dict[DatasetClass, str] = {
    "SPECIAL PURPOSE": "(AP)?(DM|CO|SE|SV|SM)",
    "RELATIONSHIP": r"(SUPP|SQAP)\w+|REL(REC|SUB|SPEC)|POOLDEF",
    "TRIAL DESIGN": "T[ADEIMSVX]",
    "STUDY REFERENCE": "DI|OI",
}
_TOPIC_SUFFIXES: dict[DatasetClass, str] = {
    "FINDINGS ABOUT": "OBJ",
    "FINDINGS": "TESTCD",
    "EVENTS": "TERM",
    "INTERVENTIONS": "TRT",
}


def get_domain_prefix(spec: Specification) -> str:
    """Return the two letters that replace `--` in the variable names of an SDTM or SEND dataset."""
    return (spec.submission and spec.submission.domain) or find_parent_domain(spec.domain) or spec.domain[-2:]


def complete_dataset_metadata(spec: Specification, declared: DatasetMetadata) -> DatasetMetadata:
    """Return `declared` with each undeclared field inferred. `class_` stays None if no convention applies."""
    labels = {column.name: column.label for column in spec.columns}
    keys = [key for key in declared.key_variables or spec.keys if key not in ("STUDYID", "DOMAIN")]
    terms = ["subject" if key == "USUBJID" else labels.get(key) or key for key in keys] or ["study"]
    structure = LocatedStr.from_text(f"One record per {' per '.join(terms)}", declared.location)
    class_ = declared.class_ or (_infer_analysis_class if spec.model == "ADaM" else _infer_tabulation_class)(spec)
    is_reference = class_ in ("TRIAL DESIGN", "STUDY REFERENCE", "REFERENCE DATA STRUCTURE")
    reference_data = declared.reference_data or (
        is_reference and declared.repeating is None and "reference_data" not in (declared.field_locations or {})
    )
    is_repeating = not reference_data and "USUBJID" in spec.output.columns and not set(keys) <= {"USUBJID", "SUBJID"}
    return declared.replace(
        class_=class_,
        structure=declared.structure or structure,
        repeating=is_repeating if declared.repeating is None else declared.repeating,
        reference_data=reference_data,
    )


def _infer_analysis_class(spec: Specification) -> DatasetClass | None:
    names = set(spec.output.columns)
    if spec.domain == "ADSL":
        return "SUBJECT LEVEL ANALYSIS DATASET"
    if "PARAMCD" in names:
        return "BASIC DATA STRUCTURE" if names & {"AVAL", "AVALC"} else None
    has_topic = any(re.fullmatch("[A-Z]{2}(TERM|TRT|DECOD)", name) for name in names)
    return "OCCURRENCE DATA STRUCTURE" if has_topic else None


def _infer_tabulation_class(spec: Specification) -> DatasetClass | None:
    prefix = get_domain_prefix(spec)
    classes = [class_ for class_, pattern in _TABULATION_NAMES.items() if re.fullmatch(pattern, spec.domain)]
    classes += [class_ for class_, suffix in _TOPIC_SUFFIXES.items() if prefix + suffix in spec.output.columns]
    return next(iter(classes), None)

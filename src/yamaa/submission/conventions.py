"""Warnings for metadata that is valid Define-XML but departs from CDISC's or regulators' conventions."""

import re
from collections.abc import Iterator

from yamaa.compiler.metadata.items import find_parent_domain
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.submission.package import PackageDataset, SubmissionPackage

_BRACKET_PAIR = re.compile(r"\([^][(){}]*\)|\[[^][(){}]*\]|\{[^][(){}]*\}")


def find_convention_warnings(package: SubmissionPackage) -> Iterator[Diagnostic]:
    for dataset in package.datasets:
        if not dataset.is_reproduced and package.name != "adam":
            yield from _check_parent_domain(dataset)
        if not dataset.is_reproduced and package.section.context == "Submission":
            yield from _check_labels(dataset)


def _check_parent_domain(dataset: PackageDataset) -> Iterator[Diagnostic]:
    metadata = dataset.metadata
    if not (metadata.domain or metadata.non_standard) and (parent := find_parent_domain(dataset.name)):
        message = f"{dataset.name} declares no submission.domain, so define.xml gives it the domain {dataset.name}"
        hint = f"Add its parent domain, as in domain: {parent}."
        yield metadata.make_diagnostic(Condition.PARENT_DOMAIN_MISSING, message, hint=hint).as_warning()


def _check_labels(dataset: PackageDataset) -> Iterator[Diagnostic]:
    for name, label in [(dataset.name, dataset.metadata.label), *((c.name, c.column.label) for c in dataset.columns)]:
        if label and not _is_balanced(label):
            message = f"the label of {name} has an unmatched apostrophe, quotation mark or bracket: {label!r}"
            hint = "Reword it. Such labels can break the software of a regulatory reviewer."
            yield Diagnostic(Condition.LABEL_CHARACTERS_UNBALANCED, message, label.location, hint).as_warning()


def _is_balanced(label: str) -> bool:
    remainder, count = label, 1
    while count:
        remainder, count = _BRACKET_PAIR.subn("", remainder)
    return not (re.search(r"[][(){}]", remainder) or label.count("'") % 2 or label.count('"') % 2)

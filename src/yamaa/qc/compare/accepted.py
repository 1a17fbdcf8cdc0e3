"""A file of accepted differences, and the findings that each of its entries covers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from yamaa.compiler.syntax.document import YamlNode, get_key_location, read_document
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, suggest_similar_name
from yamaa.kernels.casts import to_text
from yamaa.qc.compare.rendering import Finding, FindingKind

_FIELDS = ("dataset", "kind", "column", "keys", "a", "b", "count", "reason")


@dataclass(frozen=True, eq=False)
class AcceptedEntry:
    location: SourceLocation
    dataset: str
    kind: FindingKind
    reason: str
    values: Mapping[str, str | None]
    """The required `column`, `a` and `b`, where the entry states them. None is a missing value."""
    keys: Mapping[str, str | None]
    count: int | None
    """The number of differences that the entry must match, if it states one."""

    def match(self, finding: Finding) -> pl.Series:
        """Return the mask of the rows of `finding` that this entry describes."""
        frame, expected = finding.frame, dict(self.values)
        expected |= {f"key {name}" if f"key {name}" in frame else name: value for name, value in self.keys.items()}
        is_column = finding.column is None or expected.pop("column", finding.column) == finding.column
        is_candidate = finding.kind is self.kind and is_column and all(name in frame for name in expected)
        mask = pl.repeat(is_candidate, len(frame), eager=True)
        for name, value in expected.items() if is_candidate else ():
            mask &= to_text(frame[name]).eq_missing(value)
        return mask


def read_accepted_entries(path: Path) -> list[AcceptedEntry]:
    """Raise with the errors of all entries."""
    document = read_document(path)
    if document.value is not None and not isinstance(document.value, list):
        hint = "Start each entry with a dash, as in: - {dataset: ADSL, column: BMI, reason: Rounded in QC}"
        message = "a file of accepted differences must be a list"
        raise Error(Diagnostic(Condition.INVALID_FIELD_TYPE, message, document.location, hint))
    if errors := [error for node in document.elements for error in _validate_entry(node)]:
        raise Error(*errors)
    return [_decode_entry(node) for node in document.elements]


def apply_entries(
    findings: Iterable[Finding], entries: Sequence[AcceptedEntry]
) -> tuple[list[Finding], Counter[AcceptedEntry]]:
    """Split `findings` into open ones, then accepted ones. Also return how many differences each entry matches.

    An entry accepts nothing unless it matches its `count`. The first entry that matches a difference gives the reason.
    """
    masks = [(finding, {entry: entry.match(finding) for entry in entries}) for finding in findings]
    counts = Counter({entry: int(sum(by_entry[entry].sum() for _, by_entry in masks)) for entry in entries})
    open_findings, accepted_findings = [], []
    for finding, by_entry in masks:
        is_open = pl.repeat(True, finding.total, eager=True)
        for entry, mask in by_entry.items():
            if entry.count in (None, counts[entry]) and (mask := mask & is_open).any():
                accepted = _filter_finding(finding, mask)
                accepted_findings.append(accepted._replace(title=f"Accepted: {finding.title}", reason=entry.reason))
                is_open &= ~mask
        if is_open.any():
            open_findings.append(_filter_finding(finding, is_open))
    return open_findings + accepted_findings, counts


def _filter_finding(finding: Finding, mask: pl.Series) -> Finding:
    return finding._replace(frame=finding.frame.filter(mask), total=int(mask.sum()))


def _validate_entry(node: YamlNode) -> Iterator[Diagnostic]:
    fields = node.fields
    for name in "dataset", "reason":
        if name not in fields or _get_text(fields[name]) is None:
            yield Diagnostic(Condition.MISSING_REQUIRED_FIELD, f"an accepted difference needs a {name}", node.location)
    for name, child in fields.items():
        if name not in _FIELDS:
            hint = suggest_similar_name(name, _FIELDS) or f"The fields are {', '.join(_FIELDS)}."
            message = f"an accepted difference has no field {name}"
            yield Diagnostic(Condition.UNKNOWN_FIELD, message, get_key_location(name, child), hint)
        elif expected := _find_expected_form(name, child):
            yield Diagnostic(Condition.INVALID_FIELD_TYPE, f"{name} must be {expected}", child.location)
    if "column" not in fields and "keys" not in fields and "kind" not in fields and fields:
        message = "an accepted difference needs a column, keys or a kind"
        yield Diagnostic(Condition.MISSING_REQUIRED_FIELD, message, node.location)


def _find_expected_form(name: str, node: YamlNode) -> str | None:
    """Describe the valid values of the field `name`, if `node` is not one of them."""
    match name:
        case "keys":
            is_valid = node.fields and not any(isinstance(value.value, list | dict) for value in node.fields.values())
            return None if is_valid else "a mapping of key columns to values, such as {USUBJID: 01-701-1015}"
        case "kind":
            return None if node.text in FindingKind else f"one of {', '.join(FindingKind)}"
        case "count":
            return None if type(node.value) is int and node.value > 0 else "a positive integer"
    return "a single value" if isinstance(node.value, list | dict) else None


def _decode_entry(node: YamlNode) -> AcceptedEntry:
    fields = node.fields
    return AcceptedEntry(
        node.location,
        fields["dataset"].text,
        FindingKind(fields["kind"].text) if "kind" in fields else FindingKind.CELL,
        fields["reason"].text.strip(),
        {name: _get_text(fields[name]) for name in ("column", "a", "b") if name in fields},
        {str(name): _get_text(value) for name, value in fields["keys"].fields.items()} if "keys" in fields else {},
        fields["count"].to_plain() if "count" in fields else None,
    )


def _get_text(node: YamlNode) -> str | None:
    """Return the text as typed, so that `001` keeps its zeros."""
    return None if node.value is None or not node.text.strip() else node.text

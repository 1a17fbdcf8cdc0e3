"""Generate the specification of an imported dataset: its inputs, and the derivations that its metadata defines."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from yamaa.compiler.metadata.items import find_parent_domain
from yamaa.compiler.model.field_info import get_fields
from yamaa.compiler.model.submission import DatasetMetadata
from yamaa.importer.columns import ColumnGenerator, build_custom_metadata
from yamaa.importer.metadata import Fields, ImportedDataset, ImportedItem, ImportedMetadata, parse_yes_no
from yamaa.importer.reproduced_columns import ReproducedColumnGenerator
from yamaa.importer.yaml_formatter import apply_shorthand, format_document

_VARIABLE = re.compile(r"(?:([A-Z][A-Z0-9_]*)\.)?([A-Z][A-Z0-9_]*)")
_NUMBER_PATTERNS = {"int": r"-?\d+", "float": r"-?\d+(\.\d+)?"}
_SUBJECT = "USUBJID"
_SUBJECT_LEVEL_DATASETS = ("DM", "ADSL")
_PLACEHOLDER_INPUT = "SOURCE"


class _VariableReference(NamedTuple):
    dataset: str
    variable: str
    is_predecessor: bool


@dataclass
class SpecGenerator:
    metadata: ImportedMetadata
    dataset: ImportedDataset
    models: dict[str, str]
    """The model of each imported dataset."""
    unbound_codelists: list[str]
    """The codelists that no variable uses, which reproduced metadata lists under a dataset."""

    def generate_yaml(self) -> str:
        dataset, model, base = self.dataset, self.models[self.dataset.name], self.base
        columns = (ReproducedColumnGenerator if self.metadata.is_reproduced else ColumnGenerator)(
            self.metadata, dataset
        )
        derivations = [self.infer_derivation(item, columns.infer_type(item)) for item in dataset.items]
        used_inputs = {each.partition(".")[0] for each in derivations if each} & {
            reference.dataset for reference in self.references.values()
        }
        inputs, intermediates = (
            {name: self.build_input(name) for name in [base, *sorted(used_inputs - {base, dataset.name})]},
            [],
        )
        for index, derivation in enumerate(derivations):
            source = (derivation or "").removesuffix(f".{_SUBJECT}")
            # An input is joined by the USUBJID column, so that column cannot be read through the same join.
            if dataset.items[index].name == _SUBJECT and "key" in inputs.get(source, {}):
                intermediates = [{"id": "SUBJECT", "dataset": source, "key": {_SUBJECT: f"{base}.{_SUBJECT}"}}]
                derivations[index] = f"SUBJECT.{_SUBJECT}"
        fields = {
            "model": model,
            "domain": dataset.name,
            "keys": dataset.row_keys,
            "input": {name: apply_shorthand(each, "path") for name, each in inputs.items()},
            "base": base,
            "output": {"path": _get_output_path(dataset.name, model), "columns": dataset.names},
            "intermediates": intermediates,
            "columns": [columns.build_column(*each) for each in zip(dataset.items, derivations, strict=True)],
            "submission": self.build_submission(model),
            "metadata": build_custom_metadata(dataset.notes, set(get_fields(DatasetMetadata))),
        }
        comments = {
            "input": "The metadata names no files. Each path without a schema is a placeholder.",
            "base": "The metadata does not name the input that drives the rows. Confirm it.",
            "columns": "`yamaa check` lists the columns that still need a derivation.",
        }
        return format_document("spec", fields, comments)

    def build_submission(self, model: str) -> Fields:
        dataset, metadata, declared = self.dataset, self.metadata, self.dataset.submission
        fields = dict(declared)
        for name in declared.keys() & {"class", "subclass"}:
            fields[name] = declared[name].upper().replace("SPECIAL-PURPOSE", "SPECIAL PURPOSE")
        for name in declared.keys() & {"repeating", "reference_data", "has_no_data", "non_standard"}:
            fields[name] = parse_yes_no(declared[name]) if name == "repeating" else parse_yes_no(declared[name]) or None
        if model == "ADaM" or declared.get("domain") == dataset.name:
            fields["domain"] = None
        elif not declared.get("domain") and (parent := find_parent_domain(dataset.name)):
            fields["domain"] = parent
        if fields.get("non_standard") and model == "ADaM" and not metadata.is_reproduced:
            fields["non_standard"] = None
            message = "a non-standard ADaM dataset is imported as following its implementation guide"
            metadata.add_warning(message, "An import with --reproduce keeps def:IsNonStandard.", dataset.name)
        guides = [guide for guide in metadata.guides.values() if guide["name"].startswith(model)]
        guide = metadata.guides.get(declared.get("standard") or "", {})
        is_default_guide = guide not in guides[1:] or fields.get("non_standard")
        fields["standard"] = None if is_default_guide else guide["id"] or guide["name"]
        fields["comment"] = metadata.build_comment(declared.get("comment"))
        if not metadata.is_reproduced:
            return fields | {"key_variables": dataset.keys if dataset.keys != dataset.row_keys else None}
        mode = "reproduced" if metadata.is_version_2_0 and not dataset.requires_verbatim else "verbatim"
        return fields | {"mode": mode, "artifact": dataset.link, "codelists": self.unbound_codelists}

    @cached_property
    def references(self) -> dict[str, _VariableReference]:
        """The source variable of each column whose predecessor or entire method is a single variable."""
        return {item.name: reference for item in self.dataset.items if (reference := self.parse_reference(item))}

    def parse_reference(self, item: ImportedItem) -> _VariableReference | None:
        declared = [origin for origin in item.origins if origin["type"].lower() == "predecessor"]
        match = _VARIABLE.fullmatch((declared[0] if declared else item.method or {}).get("description", ""))
        rules = [(entry.method or item.method, entry.origins or item.origins) for entry in item.entries]
        if not match or any(rule != (item.method, item.origins) for rule in rules):
            return None
        candidates = [self.dataset] if match[2] in self.dataset.names else self.metadata.datasets
        owners = [each.name for each in candidates if match[2] in each.names]
        source = match[1] or (owners[0] if declared and len(owners) == 1 else None)
        if not source or (source, match[2]) == (self.dataset.name, item.name):
            return None
        if source in self.models and not any(
            dataset.name == source and match[2] in dataset.names for dataset in self.metadata.datasets
        ):
            message = (
                f"{self.dataset.name}.{item.name} is declared as a copy of {match[0]}, which {source} does not have"
            )
            self.metadata.add_warning(message, "The column is imported without a derivation.")
            return None
        for origin in [] if self.metadata.is_reproduced else declared[:1]:  # A predecessor must name its dataset.
            origin["description"] = f"{source}.{match[2]}"
        return _VariableReference(source, match[2], bool(declared))

    @cached_property
    def base(self) -> str:
        """The most frequently referenced dataset that can have the same record structure as this one.

        For SDTM and SEND only predecessors count, because a method such as TV.VISITDY denotes a lookup.
        """
        name = self.dataset.name
        counts = Counter(
            reference.dataset
            for reference in self.references.values()
            if reference.is_predecessor or self.models[name] == "ADaM"
        )
        others = [other for other, _ in counts.most_common() if other != name]
        compatible = [other for other in others if self.is_by_subject(other) == self.is_by_subject(name)]
        external = [other for other in others if other not in (*self.models, *_SUBJECT_LEVEL_DATASETS)]
        return (*compatible, *external, _PLACEHOLDER_INPUT)[0]

    def is_by_subject(self, name: str) -> bool:
        keys = [{*each.keys} - {"STUDYID"} for each in self.metadata.datasets if each.name == name]
        return name in _SUBJECT_LEVEL_DATASETS or keys == [{_SUBJECT}]

    def is_joined(self, name: str) -> bool:
        return name != self.base and self.is_by_subject(name) and _SUBJECT in self.dataset.names

    def infer_derivation(self, item: ImportedItem, type: str) -> str | None:
        if item.name in self.references:
            source, variable, is_predecessor = self.references[item.name]
            if source == self.dataset.name:
                return variable
            return f"{source}.{variable}" if is_predecessor or source == self.base or self.is_joined(source) else None
        if not item.assigned or item.entries:
            return None
        if type == "str":
            return "'{}'".format(item.assigned.replace("'", "''"))
        return item.assigned if re.fullmatch(_NUMBER_PATTERNS.get(type, ""), item.assigned) else None

    def build_input(self, name: str) -> Fields:
        key = {"key": [_SUBJECT]} if self.is_joined(name) else {}
        if model := self.models.get(name):
            directory = "" if model == self.models[self.dataset.name] else f"../{model.lower()}/"
            return {"path": _get_output_path(name, model), "schema": f"{directory}{name.lower()}.yaml"} | key
        if name == _PLACEHOLDER_INPUT:
            return {"path": f"../input/{self.dataset.name.lower()}-source.csv"}
        return {"path": f"../input/{name.lower()}.xpt"} | key


def _get_output_path(name: str, model: str) -> str:
    return f"../output/{model.lower()}/{name.lower()}.parquet"

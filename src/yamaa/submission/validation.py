"""Validate the requirements of define.xml that an ordinary run does not check."""

import re
from collections.abc import Iterator
from contextlib import suppress

from yamaa.compiler.loader.project_loader import find_duplicates
from yamaa.compiler.loader.spec_loader import LoadedSpec, SpecLoader
from yamaa.compiler.metadata.origins import PREDECESSOR
from yamaa.compiler.model.project import Codelist, Guide, Terminology
from yamaa.compiler.model.submission import DocumentReference, Origin
from yamaa.diagnostics import Condition, Diagnostic, Error, format_path, suggest_similar_name
from yamaa.submission.analysis_results import validate_analysis_results
from yamaa.submission.define.version_2_0 import validate_for_version_2_0
from yamaa.submission.package import SAS_NAME, PackageDataset, SubmissionPackage, is_collected_on_crf
from yamaa.submission.reproduced import find_reproduced_fields, validate_declared_oids, validate_reproduced_dataset

_MODELS = {"sdtm": "SDTM", "adam": "ADaM", "send": "SEND"}


def validate_package(package: SubmissionPackage, loader: SpecLoader) -> Iterator[Diagnostic]:
    yield from _validate_submission_section(package)
    for dataset in package.datasets:
        yield from _validate_metadata_present(dataset, package)
    if not all(dataset.loaded.spec.submission for dataset in package.datasets):
        return
    yield from _validate_terminologies(package)
    yield from _validate_codelists(package)
    specs = _load_project_specs(package, loader)
    for dataset in package.datasets:
        yield from _validate_guide_reference(dataset, package)
        if dataset.is_reproduced:
            yield from validate_reproduced_dataset(dataset, package)
            continue
        yield from find_reproduced_fields(dataset)
        yield from _validate_dataset(dataset, package)
        yield from _validate_crf_references(dataset, package)
        yield from _validate_predecessors(dataset, specs)
        if package.section.context == "Submission" or package.section.transport == "xpt":
            yield from _validate_sas_names(dataset)
    yield from validate_analysis_results(package)
    yield from _validate_document_references(package)
    yield from validate_declared_oids(package)
    if package.section.define_version == "2.0.0":
        yield from validate_for_version_2_0(package)


def _validate_submission_section(package: SubmissionPackage) -> Iterator[Diagnostic]:
    section, model, standards = package.section, _MODELS[package.name], package.section.standards or []
    if section.transport and package.path.name != "define.xml":
        yield section.make_diagnostic(
            Condition.VALUE_NOT_PERMITTED,
            f"define must be named define.xml when transport is set, not {package.path.name}",
            "define",
        )
    elif package.path.suffix.lower() != ".xml":
        yield section.make_diagnostic(
            Condition.VALUE_NOT_PERMITTED, f"define must have the extension .xml: {package.path.name}", "define"
        )
    if not re.fullmatch("[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8})*", section.xml_lang or "en"):
        yield section.make_diagnostic(
            Condition.PATTERN_MISMATCH,
            f"xml_lang must be a language tag, such as en or fr-CA, not {section.xml_lang!r}",
            "xml_lang",
        )
    yield from find_duplicates([standard.reference_name for standard in standards])
    for standard in standards:
        if not standard.name.startswith(model):
            yield standard.make_diagnostic(
                Condition.STANDARD_MODEL_MISMATCH, f"{standard.name} is not an implementation guide of {model}", "name"
            )
    ids = [document.id for document in section.documents]
    yield from find_duplicates(
        [*(dataset.loaded.spec.domain for dataset in package.datasets), *ids], Condition.DUPLICATE_DEFINE_IDENTIFIER
    )
    for id in ids:
        if not re.fullmatch(r"[\w.-]+", id, re.ASCII):
            yield Diagnostic(
                Condition.PATTERN_MISMATCH,
                f"id {id!r} is not a valid XML id",
                id.location,
                "Use letters, digits and _ . - only.",
            )
    for crf in package.crfs[1:]:
        yield crf.make_diagnostic(
            Condition.VALUE_NOT_PERMITTED,
            "a section can have only one annotated_crf",
            "kind",
            "Set kind: supplemental.",
        )


def _validate_terminologies(package: SubmissionPackage) -> Iterator[Diagnostic]:
    """Standards with the same OID must be the same version of the same terminology."""
    first_standards: dict[str, Guide | Terminology] = {guide.reference_name: guide for guide in package.guides}
    for standard in package.terminologies:
        first = first_standards.setdefault(standard.reference_name, standard)
        if (first.name, first.version, getattr(first, "publishing_set", None)) != (
            standard.name,
            standard.version,
            standard.publishing_set,
        ):
            message = f"both {first.version} and {standard.version} would be the standard {standard.reference_name}"
            hint = "Take all codelists from one version, or give each version an id."
            yield standard.make_diagnostic(Condition.DUPLICATE_DEFINE_IDENTIFIER, message, "version", hint)


def _validate_item_orders(codelist: Codelist, minimum: int) -> Iterator[Diagnostic]:
    seen_orders = set()
    for term in codelist.items or []:
        if term.order is not None and (term.order < minimum or term.order in seen_orders):
            message = f"order must be unique in {codelist.id} and at least {minimum}, but is {term.order}"
            yield term.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "order")
        seen_orders.add(term.order)


def _validate_codelists(package: SubmissionPackage) -> Iterator[Diagnostic]:
    requires_nci_codes = package.section.context == "Submission" and not package.has_reproduced_dataset
    for codelist, standard in package.codelists:
        yield from _validate_item_orders(codelist, 0 if package.has_reproduced_dataset else 1)
        if not re.fullmatch(r"[A-Za-z_$][A-Za-z0-9_.]{0,7}", codelist.format_name or "$"):
            message = f"format_name must be a SAS name of at most 8 characters, not {codelist.format_name!r}"
            yield codelist.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "format_name")
        if requires_nci_codes and standard and standard.name == "CDISC/NCI" and codelist.items:
            terms = [term for term in codelist.items if not (term.alias or term.extended)]
            for uncoded in terms if codelist.alias else [codelist, *terms]:
                hint = "Give the NCI code as alias, or mark a term that the sponsor adds as extended."
                yield uncoded.make_diagnostic(
                    Condition.MISSING_REQUIRED_FIELD, f"an NCI code is missing in {codelist.id}", hint=hint
                )


def _validate_metadata_present(dataset: PackageDataset, package: SubmissionPackage) -> Iterator[Diagnostic]:
    spec, model = dataset.loaded.spec, _MODELS[package.name]
    if spec.model != model:
        condition = Condition.STANDARD_MODEL_MISMATCH if spec.model else Condition.MISSING_REQUIRED_FIELD
        yield spec.make_diagnostic(
            condition, f"{dataset.name} is listed under {package.name}, so it needs model: {model}", "model"
        )
    if not spec.submission:
        fields = "label" if package.section.infer_metadata else "label, class, structure and repeating"
        hint = f"Add submission with its {fields}, or working: true if the dataset is not submitted."
        yield spec.make_diagnostic(
            Condition.SUBMISSION_METADATA_MISSING, f"{dataset.name} has no submission", "domain", hint
        )
    columns = [c for c in dataset.output_columns if not (c.submission and c.submission.omitted)]
    if not spec.submission and package.section.infer_metadata:
        return
    for field in ("label", "submission"):
        if incomplete_columns := [column for column in columns if not getattr(column, field)]:
            names = ", ".join(column.name for column in incomplete_columns)
            message = f"define.xml requires the {field} of {names} in {dataset.name}"
            yield incomplete_columns[0].make_diagnostic(Condition.SUBMISSION_METADATA_MISSING, message, "name")


def _validate_guide_reference(dataset: PackageDataset, package: SubmissionPackage) -> Iterator[Diagnostic]:
    metadata, names = dataset.metadata, [guide.reference_name for guide in package.guides]
    if metadata.standard not in (None, *names):
        message, hint = f"{package.name} does not list {metadata.standard}", f"Its standards are {', '.join(names)}."
        yield metadata.make_diagnostic(Condition.UNKNOWN_STANDARD, message, "standard", hint)


def _validate_dataset(dataset: PackageDataset, package: SubmissionPackage) -> Iterator[Diagnostic]:
    metadata, output, section = dataset.metadata, dataset.loaded.spec.output, package.section
    if metadata.has_no_data and not metadata.comment:
        yield metadata.make_diagnostic(
            Condition.SUBMISSION_METADATA_MISSING, "has_no_data requires a comment that gives the reason", "has_no_data"
        )
    if section.transport and output.missing:
        message, hint = "missing cannot be used with transport", "Remove missing."
        yield output.make_diagnostic(Condition.MISSING_TEXT_NOT_APPLICABLE, message, "missing", hint)
    for item in [] if section.transport or section.infer_metadata else dataset.items:
        if item.data_type == "text" and item.length is None:
            message = f"length is required for the text {item.name}, because {package.name} has no transport"
            yield item.metadata.make_diagnostic(Condition.SUBMISSION_LENGTH_MISSING, message, hint="Add length.")
    if section.transport and output.decimals is not None:
        hint = "Remove decimals, or round in the derivation."
        yield output.make_diagnostic(
            Condition.DECIMALS_NOT_APPLICABLE,
            "decimals cannot be used with transport",
            "decimals",
            hint,
        )
    if not section.transport and not dataset.loaded.output_path.is_relative_to(package.path.parent):
        message = f"{format_path(package.path)} cannot link to a dataset outside its directory"
        yield output.make_diagnostic(
            Condition.ARTIFACT_OUTSIDE_DOCUMENT, message, "path", "Move one of them, or set transport."
        )


def _validate_document_references(package: SubmissionPackage) -> Iterator[Diagnostic]:
    documents = [document.id for document in package.section.documents]
    for node in package.walk_metadata():
        if isinstance(node, DocumentReference) and node.document not in documents:
            hint = suggest_similar_name(node.document, documents) or f"List it under documents in {package.name}."
            yield node.make_diagnostic(
                Condition.UNKNOWN_DOCUMENT, f"{package.name} has no document {node.document}", "document", hint
            )


def _validate_crf_references(dataset: PackageDataset, package: SubmissionPackage) -> Iterator[Diagnostic]:
    crf = next(iter(package.crfs), None)
    for node in dataset.walk_metadata():
        if not (isinstance(node, Origin) and is_collected_on_crf(node)):
            continue
        if not crf:
            hint = f"List a document of the kind annotated_crf in {package.name}."
            yield node.make_diagnostic(
                Condition.ORIGIN_DOCUMENT_MISSING, "origin Collected requires an annotated CRF", hint=hint
            )
        elif any(reference.document != crf.id for reference in node.documents):
            yield node.make_diagnostic(
                Condition.ORIGIN_DOCUMENT_MISSING, f"origin Collected may refer only to {crf.id}", "documents"
            )
        elif package.section.context == "Submission" and not any(reference.pages for reference in node.documents):
            hint = f"Add documents: [{{document: {crf.id}, pages: {{type: PhysicalRef, refs: PAGE}}}}]."
            yield node.make_diagnostic(
                Condition.ORIGIN_DOCUMENT_MISSING, "origin Collected requires a CRF page reference", hint=hint
            )


def _load_project_specs(package: SubmissionPackage, loader: SpecLoader) -> dict[str, LoadedSpec]:
    """Return the specifications of all sections, by dataset name."""
    specs: dict[str, LoadedSpec] = {}
    for path in package.study.spec_paths:
        with suppress(Error):  # errors in another section are reported when that section is built
            loaded = loader.load_spec(path.resolved_path, path.location)
            specs[loaded.spec.domain] = loaded
    return specs


def _validate_predecessors(dataset: PackageDataset, specs: dict[str, LoadedSpec]) -> Iterator[Diagnostic]:
    for item in dataset.items:
        for origin in item.metadata.origins or []:
            predecessor = origin.type == "Predecessor" and PREDECESSOR.fullmatch(origin.description or "")
            if not (predecessor and (source := specs.get(predecessor["dataset"]))):
                continue
            column = source.output_columns.get(item.name) if predecessor["column"] == item.name else None
            if source.spec.working:
                message = f"{predecessor[1]} cannot be a Predecessor, because a working dataset is not submitted"
                hint = "Link the input to its specification with schema, and leave the origin to be inferred."
                yield origin.make_diagnostic(Condition.ORIGIN_CONTRADICTS_DERIVATION, message, hint=hint)
            elif column and column.label not in (None, item.label):
                message = f"{item.name} has the name of its predecessor {predecessor[1]} but not its label"
                yield item.column.make_diagnostic(
                    Condition.PREDECESSOR_LABEL_MISMATCH, message, "label", f"Label it {column.label!r}."
                )


def _validate_sas_names(dataset: PackageDataset) -> Iterator[Diagnostic]:
    columns = [(column.name, column.label) for column in dataset.output_columns]
    for name, label in [(dataset.loaded.spec.domain, dataset.metadata.label), *columns]:
        if not SAS_NAME.fullmatch(name):
            hint = "Use at most 8 capitals, digits and underscores, and start with a letter."
            yield Diagnostic(
                Condition.SAS_NAME_TOO_LONG, f"{name} is not a valid SAS name for a submission", name.location, hint
            )
        if label and not re.fullmatch("[ -~]{1,40}", label):
            message = f"the label of {name} is not printable ASCII of at most 40 characters"
            yield Diagnostic(
                Condition.TRANSPORT_LABEL_INVALID,
                message,
                label.location,
                "Change the label. Labels are never truncated or replaced.",
            )

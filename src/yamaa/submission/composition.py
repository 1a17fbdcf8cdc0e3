"""Composes the files of a project's submission packages, and saves them as one set."""

__lazy_modules__ = ["yamaa.submission.inference", "yamaa.submission.measurement", "yamaa.submission.transport"]

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from yamaa.compiler.loader.project_loader import LoadedProject
from yamaa.compiler.loader.spec_loader import SpecLoader
from yamaa.compiler.metadata.validation import validate_dataset_fields
from yamaa.compiler.planner import bind_without_schema
from yamaa.diagnostics import Condition, Diagnostic, Error, describe_failure, format_count, format_path
from yamaa.formats.files import write_file
from yamaa.kernels.config import limit_threads
from yamaa.runner.graph import DependencyGraph
from yamaa.runner.results import Result
from yamaa.runner.spec_runner import SpecRunner
from yamaa.runner.staging import StagedFile, publish_files
from yamaa.runner.timing import PhaseTimer, ProgressCallback
from yamaa.submission.conventions import find_convention_warnings
from yamaa.submission.define.model import DefineDocument
from yamaa.submission.define.version_2_0 import Define20Serializer
from yamaa.submission.define.version_2_1 import Define21Serializer
from yamaa.submission.inference import infer_metadata
from yamaa.submission.measurement import measure_metadata
from yamaa.submission.package import TRANSPORT_EXTENSIONS, PackageDataset, SubmissionPackage, get_transport_path
from yamaa.submission.provenance import ProvenanceChecker
from yamaa.submission.saved_datasets import load_saved_dataset
from yamaa.submission.transport import make_transport_serializer, measure_items, validate_transport
from yamaa.submission.validation import validate_package
from yamaa.system.paths import get_path_key

type Serializer = Callable[[], Iterable[bytes]]

_JSON_HEADER_BYTES = 1 << 16


@dataclass(repr=False, eq=False)
class Submission(Result):
    activity = "submission"

    created: str = ""
    files: dict[Path, Serializer] = field(default_factory=dict)
    """The files that `save()` writes, each define.xml after its transport files."""
    define_paths: list[Path] = field(default_factory=list)
    threads: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickled submission holds the bytes of its files instead of the functions that serialize them."""
        files: dict[Path, Serializer] = {path: partial(list, [*serialize()]) for path, serialize in self.files.items()}
        return vars(self) | {"files": files}

    def save(self) -> list[str]:
        """Write every file. After any failure, leave the previous package as it was and raise."""
        with describe_failure(f"save {self.name}"), limit_threads(self.threads), ExitStack() as cleanup:
            if self.errors or not self.files:
                hint = "Give a section of the project define: define.xml."
                empty = Diagnostic(Condition.NOTHING_TO_SAVE, "no section names a define.xml", None, hint)
                raise Error(*self.errors or [empty])
            staged_files = []
            for path, serialize in self.files.items():
                staged_files.append(StagedFile(path, partial(write_file, chunks=serialize())))
                cleanup.callback(staged_files[-1].discard)
            return publish_files(staged_files, index_paths=self.define_paths)

    def _get_summary_details(self) -> list[str]:
        define_count, transport_count = len(self.define_paths), len(self.files) - len(self.define_paths)
        counts = [format_count(define_count, "define.xml file"), format_count(transport_count, "transport file")]
        return [*([] if self.errors else counts), *super()._get_summary_details()]


def create_submission(
    name: str,
    load_project: Callable[[], tuple[LoadedProject, SpecLoader]],
    section: str | None = None,
    *,
    created: str | datetime | None = None,
    progress: ProgressCallback | None = None,
) -> Submission:
    """Compose define.xml from the specifications, and the transport files from the saved datasets."""
    created = datetime.now(UTC) if created is None else created
    created_text = created if isinstance(created, str) else created.replace(tzinfo=None).isoformat(timespec="seconds")
    result = Submission(name, timer=PhaseTimer(progress), created=created_text)
    try:
        _validate_creation_time(created_text)
        project, loader = load_project()
        _raise_if_any(_find_repeated_entries(project, section))
        graph = DependencyGraph(loader)
        graph.add_project(project, [section] if section else None)
        provenance = ProvenanceChecker(graph)
    except Error as error:
        if error.errors[0].condition == Condition.UNKNOWN_SECTION:
            raise
        result.errors = error.errors
        return result
    project_keys, input_keys = _list_project_file_keys(project, loader)
    for section_name, declared in project.file.sections.items():
        if section_name == section or (declared.define and not section):
            try:
                with result.timer.time_phase(section_name, "composition"):
                    package = _create_package(project, loader, section_name, created_text, reads_files=True)
                    document = _create_document(package, loader)
                    _raise_if_any(_find_collisions(package, project_keys, input_keys, result.files))
                    result.files |= _compose_files(document, provenance)
                    result.define_paths.append(package.path)
                    result.planning_warnings += find_convention_warnings(package)
                    result.planning_warnings += _find_unlisted_files(package, loader, project_keys)
            except Error as error:
                result.errors += error.errors
    result.errors = list(dict.fromkeys(result.errors))
    result.planning_warnings = [*provenance.warnings, *result.planning_warnings]
    return result


def check_submission_metadata(project: LoadedProject, loader: SpecLoader) -> Iterator[Diagnostic]:
    """Yield the errors of each section that names a define.xml, as far as they can be found without saved data."""
    for name, section in project.file.sections.items():
        try:
            if section.define:
                package = _create_package(project, loader, name, datetime.min.isoformat(), reads_files=False)
                _serialize_document(_create_document(package, loader))
        except Error as error:
            yield from error.errors


def _validate_creation_time(text: str) -> None:
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\dT(?!24)\d\d:\d\d:\d\dZ?", text) and datetime.fromisoformat(text):
            return
    hint = "Write it as 2026-01-31T09:30:00, optionally followed by Z."
    raise Error(
        Diagnostic(Condition.VALUE_NOT_PERMITTED, f"`created` must be a date and time, but is {text!r}", None, hint)
    )


def _raise_if_any(diagnostics: Iterable[Diagnostic]) -> None:
    if errors := list(diagnostics):
        raise Error(*errors)


def _create_package(
    project: LoadedProject, loader: SpecLoader, name: str, created: str, *, reads_files: bool
) -> SubmissionPackage:
    section = project.file.sections[name]
    _raise_if_any(
        owner.make_diagnostic(
            Condition.MISSING_REQUIRED_FIELD, f"a define.xml of {name} needs {key}", hint=f"Add {key} here."
        )
        for owner, key in ((project.file, "study"), (section, "define"), (section, "standards"), (section, "specs"))
        if not getattr(owner, key)
    )
    assert project.file.study and section.define
    specs = [loader.load_spec(path.resolved_path, path.location) for path in section.specs]
    if not (datasets := [PackageDataset(loaded) for loaded in specs if not loaded.spec.working]):
        message = f"a define.xml of {name} needs a dataset that is not a working dataset"
        raise Error(section.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, message, "specs"))
    _raise_if_any(error for each in datasets for error in _complete_dataset(each, project, loader, reads_files))
    return SubmissionPackage(
        project, project.file.study, name, section, section.define.resolved_path, datasets, created
    )


def _complete_dataset(
    dataset: PackageDataset, project: LoadedProject, loader: SpecLoader, reads_files: bool
) -> list[Diagnostic]:
    """Return the errors of the specification. If there is none, infer the metadata that it may leave out."""
    loaded = dataset.loaded
    if dataset.is_reproduced:
        return [*validate_dataset_fields(loaded.spec, dataset.metadata, is_partial=False)]
    plan, errors = bind_without_schema(loaded, project, loader)
    if errors or not (plan.infers_origins and loaded.spec.submission and loaded.spec.model):
        return errors
    plan = SpecRunner(loaded.path, loader, project).prepare(reads_headers=reads_files)[0]
    errors = [error for each in (plan, *plan.list_working_plans()) for error in each.errors]
    return errors or infer_metadata(dataset, plan, reads_files=reads_files)


def _create_document(package: SubmissionPackage, loader: SpecLoader) -> DefineDocument:
    _raise_if_any(validate_package(package, loader))
    document = DefineDocument(package)
    _raise_if_any(document.errors)
    return document


def _serialize_document(document: DefineDocument) -> bytes:
    is_version_2_0 = document.package.section.define_version == "2.0.0"
    return (Define20Serializer if is_version_2_0 else Define21Serializer)(document).serialize()


def _compose_files(document: DefineDocument, provenance: ProvenanceChecker) -> dict[Path, Serializer]:
    package = document.package
    section = package.section
    validated_datasets = [dataset for dataset in package.datasets if not dataset.is_reproduced]
    _raise_if_any(error for each in validated_datasets for error in load_saved_dataset(each, section, provenance))
    if section.infer_metadata:
        measure_metadata(package)
        document = DefineDocument(package)
    files: dict[Path, Serializer] = {}
    if section.transport:
        package.measured_lengths, package.items_without_data = measure_items(package.datasets)
        if section.infer_metadata:
            package.measured_lengths |= {item: item.length for item in package.measured_lengths if item.length}
        _raise_if_any(error for dataset in package.datasets for error in validate_transport(dataset, package))
        for dataset in package.datasets:
            if path := package.get_dataset_path(dataset):
                files[path] = make_transport_serializer(dataset, package)
    content = _serialize_document(document)
    return files | {package.path: lambda: [content]}


def _list_project_file_keys(project: LoadedProject, loader: SpecLoader) -> tuple[set[str], set[str]]:
    """Return the path keys of the files that the specifications of all sections use, and of their raw inputs."""
    paths: list[Path | None] = [*project.layer_paths]
    input_keys: set[str] = set()
    for spec_path in project.spec_paths:
        with suppress(Error):  # An error in another section does not concern this package.
            loaded = loader.load_spec(spec_path.resolved_path)
            paths += [*loaded.layer_paths, loaded.output_path, loaded.report_path]
            input_keys.update(map(get_path_key, loaded.input_paths))
    other_keys = {get_path_key(path) for path in paths if path}
    return other_keys | input_keys, input_keys - other_keys


def _find_repeated_entries(project: LoadedProject, section: str | None) -> Iterator[Diagnostic]:
    for name, declared in project.file.sections.items():
        listed_keys = set[str]()
        for path in declared.specs if declared.define and section in (None, name) else ():
            if (key := get_path_key(path.resolved_path)) in listed_keys:
                yield Diagnostic(Condition.DUPLICATE_DATASET_ENTRY, f"{name} lists {path} twice", path.location)
            listed_keys.add(key)


def _find_collisions(
    package: SubmissionPackage, project_keys: set[str], input_keys: set[str], composed_paths: Iterable[Path]
) -> Iterator[Diagnostic]:
    """Yield an error for each file that would replace another file of the submission or of the project."""
    transport_paths = [*map(package.get_dataset_path, package.datasets)] if package.section.transport else []
    written_keys = set(map(get_path_key, composed_paths))
    for path in filter(None, [*transport_paths, package.path]):
        if (key := get_path_key(path)) in project_keys or key in written_keys:
            is_transport = path is not package.path and (key in input_keys or key in written_keys)
            condition = Condition.TRANSPORT_PATH_COLLISION if is_transport else Condition.ARTIFACT_PATH_COLLISION
            message = f"the submission would replace {format_path(path)}, which the project already uses"
            hint = f"Give the package its own directory, as in define: submission/{package.name}/define.xml."
            yield package.section.make_diagnostic(condition, message, "define", hint)
        written_keys.add(key)


def _find_unlisted_files(
    package: SubmissionPackage, loader: SpecLoader, project_keys: set[str]
) -> Iterator[Diagnostic]:
    """Yield a warning for each transport file beside define.xml that no section lists. None is ever deleted."""
    expected_keys = set(project_keys)
    for section in package.study.file.sections.values():
        for spec_path in section.specs:
            with suppress(Error):
                path = get_transport_path(section, loader.load_spec(spec_path.resolved_path))
                expected_keys |= {get_path_key(path)} if path else set()
    for path in sorted(package.path.parent.glob("[!.]*")):
        if get_path_key(path) not in expected_keys and _is_transport_file(path):
            message = f"{format_path(path)} is in the package's directory, but define.xml does not list it"
            hint = "Remove the file before you submit the package."
            yield package.section.make_diagnostic(
                Condition.UNLISTED_TRANSPORT_FILE, message, "define", hint
            ).as_warning()


def _is_transport_file(path: Path) -> bool:
    extension = path.suffix.lower().removeprefix(".")
    if extension != "json":
        return extension in TRANSPORT_EXTENSIONS.values()
    with suppress(OSError), path.open("rb") as file:
        return b'"datasetJSONVersion"' in file.read(_JSON_HEADER_BYTES)
    return False

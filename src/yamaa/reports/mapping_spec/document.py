"""The public `mapping()` function and the `MappingSpec` that it returns."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from yamaa.api.project import Project, load
from yamaa.api.specification import PathLike, Spec, to_absolute_path
from yamaa.compiler.loader.spec_loader import SpecLoader
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.describe.lines import join_words
from yamaa.diagnostics import Condition, Diagnostic, Error, format_count, format_path
from yamaa.formats.files import write_atomically
from yamaa.reports.mapping_spec.history import build_history_sheets, mark_changes
from yamaa.reports.mapping_spec.plans import create_runners, find_open_rules, list_definition_files, load_plans
from yamaa.reports.mapping_spec.render import SheetDocument
from yamaa.reports.mapping_spec.sheets import Row, Sheet, build_sheets
from yamaa.reports.mapping_spec.versions import WorkingVersion
from yamaa.runner.spec_runner import SpecRunner
from yamaa.system.paths import is_same_file


@dataclass(repr=False, eq=False)
class MappingSpec(SheetDocument):
    plans: list[LogicalPlan]
    metadata_errors: list[Diagnostic]
    """Errors in the submission metadata. They prevent a run, and are listed on the Open points sheet."""
    version: WorkingVersion

    @property
    def open(self) -> list[str]:
        """The variables that have no rule yet, as `ADSL.AGE`."""
        return [f"{plan.name}.{name}" for plan in self.plans for name in find_open_rules(plan)]

    def save(self, path: PathLike) -> Path:
        """Write the document to `path`, in the format of its extension: .html, .xlsx or .md."""
        file = to_absolute_path(path)
        if (suffix := file.suffix.lower()) not in (".html", ".md", ".xlsx"):
            message = f"the output file {file.name} has an unsupported extension"
            raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, message, None, "Use .html, .xlsx or .md."))
        if any(is_same_file(file, other) for other in _iter_project_files(self.plans)):
            message = f"{format_path(file)} is a file that the study reads or writes"
            raise Error(Diagnostic(Condition.ARTIFACT_PATH_COLLISION, message, None, "Choose another output path."))
        with write_atomically(file) as temporary:
            if suffix == ".xlsx":
                self.write_workbook(temporary)
            else:
                temporary.write_bytes((self.to_html() if suffix == ".html" else self.to_markdown()).encode())
        return file

    def __repr__(self) -> str:
        details = [format_count(sum(len(plan.output) for plan in self.plans), "variable")]
        details += [format_count(len(self.open), "open rule")] * bool(self.open)
        details += [f"{format_count(len(self.metadata_errors), 'gap')} in the metadata"] * bool(self.metadata_errors)
        return f"{self.title}: {', '.join(details)}, hash {self.hash}"


def mapping(
    path: PathLike | Spec | Project, output: PathLike | None = None, *, since: str | None = None
) -> MappingSpec:
    """Describe a specification or project in plain language, and save it to `output` if given. No data is required.

    `since` is a git revision: rows that changed after it are marked.
    """
    target = path if isinstance(path, Spec | Project) else load(path)
    document = build_document(target, create_runners(target), since)
    add_histories([document])
    if output is not None:
        document.save(output)
    return document


def build_document(target: Spec | Project, runners: Sequence[SpecRunner], since: str | None = None) -> MappingSpec:
    """Return the document without its revision history. `runners` has one for each dataset of `target`."""
    errors_by_plan, is_project = load_plans(runners), isinstance(target, Project)
    if not (plans := [*errors_by_plan]):
        raise Error(Diagnostic(Condition.NOTHING_TO_SAVE, "the project lists no specification"))
    study = plans[0].study.file.study if plans[0].study else None
    subject = " ".join(filter(None, [study.name if study else "", "" if is_project else plans[0].name]))
    sheets, version = build_sheets(plans, is_project=is_project), WorkingVersion(target, runners, plans)
    if since is not None:
        sheets.append(mark_changes(sheets, version, since))
    return MappingSpec(
        title=f"{subject} mapping specification" if subject else "Mapping specification",
        hash=version.hash,
        sheets=[*sheets, *_build_open_points_sheets(errors_by_plan)],
        plans=plans,
        metadata_errors=[error for errors in errors_by_plan.values() for error in errors],
        version=version,
    )


def add_histories(documents: Sequence[MappingSpec]) -> None:
    """Append the revision history to each of `documents`. One call reads each commit once for all of them."""
    for document, sheet in zip(documents, build_history_sheets([each.version for each in documents]), strict=True):
        document.sheets.append(sheet)


def _iter_project_files(plans: list[LogicalPlan]) -> Iterator[Path]:
    """Yield the definition files and data files of `plans` and of all other datasets in their project."""
    specifications, loader = [plan.loaded for plan in plans], SpecLoader()
    yield from (file for plan in plans for file in list_definition_files(plan))
    listed_paths = [each.resolved_path for each in plans[0].study.spec_paths] if plans[0].study else []
    for path in {*listed_paths} - {each.path for each in specifications}:
        with suppress(Error):  # errors in another specification do not affect this document
            specifications.append(loader.load_spec(path))
    for loaded in specifications:
        yield from loaded.input_paths
        yield from filter(None, [*loaded.layer_paths, loaded.output_path, loaded.report_path])


def _build_open_points_sheets(errors_by_plan: dict[LogicalPlan, list[Diagnostic]]) -> list[Sheet]:
    rows = []
    for plan, errors in errors_by_plan.items():
        points = [f"No rule has been programmed for {join_words(names)}."] if (names := find_open_rules(plan)) else []
        points += [f"Submission metadata{_format_column_suffix(error)}: {error.message}." for error in errors]
        rows += [Row(plan.name, "", [plan.name, point]) for point in points]
    return [Sheet("Open points", ["Dataset Name", "What keeps it from running"], rows)] if rows else []


def _format_column_suffix(error: Diagnostic) -> str:
    path_segments = error.location.path.split(".") if error.location else []
    return f" of {path_segments[1]}" if path_segments[:1] == ["columns"] and path_segments[1:] else ""

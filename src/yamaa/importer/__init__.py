"""Generate a project from a define.xml or a specification workbook, or its codelists from NCI's terminology."""

from dataclasses import dataclass, field

from yamaa.api.scaffold import create_files
from yamaa.api.specification import PathLike, to_absolute_path
from yamaa.diagnostics import Condition, Diagnostic, Error, format_count, format_path
from yamaa.importer.codelists import generate_codelist_files
from yamaa.importer.define import read_define
from yamaa.importer.metadata import ImportedMetadata
from yamaa.importer.project import generate_project_files
from yamaa.importer.terminology import select_codelists
from yamaa.importer.terminology_files import PublishedTerminology, read_terminology
from yamaa.importer.workbook import read_workbook
from yamaa.runner.results import Result

_READERS = {".xml": read_define, ".xlsx": read_workbook}


@dataclass(repr=False, eq=False)
class ImportResult(Result):
    activity = "import"

    paths: list[str] = field(default_factory=list)
    """The files written, with the project file first."""
    variables: dict[str, int] = field(default_factory=dict)
    """The number of variables in each dataset."""
    codelists: list[str] = field(default_factory=list)
    """The ids of the codelists written, if the source is a terminology."""

    def _get_summary_details(self) -> list[str]:
        if self.codelists:
            return [format_count(len(self.codelists), "codelist")]
        return [format_count(len(self.variables), "dataset"), format_count(sum(self.variables.values()), "variable")]


def import_metadata(
    source: PathLike, folder: PathLike, *, reproduce: bool = False, release: str | None = None
) -> ImportResult:
    """Write a project into `folder` from a Define-XML 2.0 or 2.1 file or a Pinnacle 21 workbook.

    With `reproduce`, the metadata is recorded as received, so that it can be written back without any data.
    If `source` is a terminology file of NCI, write the codelists that the project in `folder` names instead. `release`
    gives its date, and optionally its publishing set, if the file does not: "SDTM 2025-03-28".
    Raises, and writes nothing, if `source` cannot be read or one of the files exists.
    """
    metadata = ImportedMetadata(to_absolute_path(source), is_reproduced=reproduce)
    directory, terminology = to_absolute_path(folder), _read_source(metadata)
    if reproduce if terminology else release:
        message = (
            "`reproduce` does not apply to a terminology" if terminology else "`release` applies only to a terminology"
        )
        raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, message, None, "Remove it."))
    codelists = select_codelists(terminology, metadata, directory, release) if terminology else []
    paths = create_files(directory, (generate_codelist_files if terminology else generate_project_files)(metadata))
    variables = {dataset.name: len(dataset.items) for dataset in metadata.datasets}
    return ImportResult(
        metadata.path.name,
        paths=paths,
        variables=variables,
        codelists=codelists,
        planning_warnings=[*metadata.collect_warnings()],
    )


def _read_source(metadata: ImportedMetadata) -> PublishedTerminology | None:
    """Return the source if it is a terminology. Otherwise read it into `metadata`."""
    path = metadata.path
    try:
        if terminology := read_terminology(metadata):
            return terminology
        if reader := _READERS.get(path.suffix.lower()):
            reader(metadata)
            return None
    except OSError as error:
        condition = (
            Condition.RESOURCE_PATH_MISSING if isinstance(error, FileNotFoundError) else Condition.RESOURCE_UNREADABLE
        )
        raise Error(Diagnostic(condition, f"{format_path(path)} could not be read: {error.strerror}")) from None
    message = f"{format_path(path)} does not have the extension of an importable format"
    hint = "Pass a define.xml, a workbook saved as .xlsx, or a terminology file of NCI."
    raise Error(Diagnostic(Condition.SOURCE_PROFILE_UNKNOWN, message, None, hint))

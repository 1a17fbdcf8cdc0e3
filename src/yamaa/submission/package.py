"""One section of a project, as its define.xml and transport files describe it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from yamaa.compiler.loader.project_loader import LoadedProject
from yamaa.compiler.loader.spec_loader import LoadedSpec
from yamaa.compiler.metadata.items import ItemDef, get_item_defs, is_reproduced
from yamaa.compiler.model.analysis_results import AnalysisResultsSource, ResultDisplay
from yamaa.compiler.model.project import Codelist, Document, Guide, Section, StudyMetadata, Terminology
from yamaa.compiler.model.spec import Column
from yamaa.compiler.model.submission import DatasetMetadata, Origin
from yamaa.compiler.syntax.node import Node
from yamaa.version import __version__

if TYPE_CHECKING:
    import polars as pl

SAS_NAME = re.compile("[A-Z][A-Z0-9_]{0,7}")
TRANSPORT_EXTENSIONS = {"xpt": "xpt", "dataset_json": "json", "dataset_ndjson": "ndjson"}


@dataclass(eq=False)
class PackageDataset:
    """A dataset of the section."""

    loaded: LoadedSpec
    frame: pl.DataFrame | None = None
    """The saved rows, if the package needs them."""

    @property
    def name(self) -> str:
        return str(self.loaded.spec.domain)

    @cached_property
    def metadata(self) -> DatasetMetadata:
        """As declared, until inference replaces it. The same holds for `items`."""
        assert self.loaded.spec.submission
        return self.loaded.spec.submission

    @property
    def output_columns(self) -> list[Column]:
        """The output columns, with their inferred labels and metadata."""
        return [*(self.loaded.output_columns | {item.column.name: item.column for item in self.columns}).values()]

    @property
    def is_reproduced(self) -> bool:
        return is_reproduced(self.loaded.spec)

    @cached_property
    def items(self) -> list[ItemDef]:
        """The output columns, each followed by its value-level entries."""
        return [
            item for column in self.loaded.output_columns.values() for item in get_item_defs(self.loaded.spec, column)
        ]

    @property
    def columns(self) -> list[ItemDef]:
        return [item for item in self.items if not item.entry]

    def walk_metadata(self) -> Iterator[Node]:
        """Yield each node of the metadata of the dataset and of its output columns."""
        for root in (self.metadata, *(column.submission for column in self.output_columns)):
            yield from root.walk() if root else ()


@dataclass(eq=False)
class SubmissionPackage:
    study: LoadedProject
    study_metadata: StudyMetadata
    name: str
    section: Section
    path: Path
    """The path of define.xml."""
    datasets: list[PackageDataset]
    created_text: str
    """The creation time in ISO 8601, optionally with the suffix Z."""
    measured_lengths: dict[ItemDef, int] = field(default_factory=dict)
    """With a transport format, the length in bytes of each item's longest text."""
    items_without_data: set[ItemDef] = field(default_factory=set)
    """With a transport format, the items that have no value in the saved dataset."""

    @property
    def created(self) -> datetime:
        return datetime.fromisoformat(self.created_text.removesuffix("Z"))

    @cached_property
    def datasets_by_name(self) -> dict[str, PackageDataset]:
        return {dataset.name: dataset for dataset in self.datasets}

    @property
    def has_reproduced_dataset(self) -> bool:
        return any(dataset.is_reproduced for dataset in self.datasets)

    @property
    def analysis_results(self) -> list[AnalysisResultsSource]:
        return self.study.analysis_results if self.name == "adam" else []

    @property
    def displays(self) -> list[ResultDisplay]:
        return [display for source in self.analysis_results for display in source.displays]

    @property
    def guides(self) -> list[Guide]:
        return self.section.standards or []

    @property
    def terminologies(self) -> list[Terminology]:
        """The section's own terminologies and those that its codelists cite, with repetitions."""
        return [*self.section.terminologies, *(standard for _, standard in self.codelists if standard)]

    @cached_property
    def standards(self) -> list[Guide | Terminology]:
        """The implementation guides, then each distinct terminology."""
        distinct: dict[str, Terminology] = {}
        for terminology in self.terminologies:
            first = distinct.setdefault(terminology.reference_name, terminology)
            if terminology.comment and not first.comment:
                distinct[terminology.reference_name] = terminology
        return [*self.guides, *distinct.values()]

    @property
    def items(self) -> list[ItemDef]:
        return [item for dataset in self.datasets for item in dataset.items]

    @property
    def file_oid(self) -> str:
        return (
            self.section.file_oid
            or f"{self.study_metadata.id}.{self.name}.Define-XML_{self.section.define_version[:3]}"
        )

    @property
    def study_oid(self) -> str:
        return self.section.study_oid or f"STDY.{self.study_metadata.id}"

    @property
    def version_oid(self) -> str:
        version = self.section.metadata_version
        return (version.oid or f"MDV.{version.id}") if version else f"MDV.{self.study_metadata.id}.{self.name}"

    @property
    def source_system(self) -> str:
        return self.section.source_system or "yamaa"

    @property
    def system_version(self) -> str:
        return self.section.source_system_version or __version__

    @property
    def crfs(self) -> list[Document]:
        return [document for document in self.section.documents if document.kind == "annotated_crf"]

    @cached_property
    def codelists(self) -> list[tuple[Codelist, Terminology | None]]:
        """The codelists that an item or dataset names, in declaration order, each with its published standard."""
        ids = {item.metadata.codelist for item in self.items}
        ids |= {id for dataset in self.datasets for id in dataset.metadata.codelists or []}
        return [
            (each, source.standard)
            for source in self.study.codelist_sources
            for each in source.codelists
            if each.id in ids and self.study.codelists[each.id] is each
        ]

    def get_length(self, item: ItemDef) -> int | None:
        return self.measured_lengths[item] if self.measured_lengths and item.data_type == "text" else item.length

    def get_dataset_path(self, dataset: PackageDataset) -> Path | None:
        """Return the file that define.xml links to for `dataset`, or None if it has no data."""
        return (
            get_transport_path(self.section, dataset.loaded) if self.section.transport else dataset.loaded.output_path
        )

    def get_dataset_link(self, dataset: PackageDataset) -> str | None:
        """Return the link of the dataset's leaf, relative to define.xml."""
        if dataset.is_reproduced:
            return dataset.metadata.artifact
        path = self.get_dataset_path(dataset)
        return path.relative_to(self.path.parent).as_posix() if path else None

    def walk_metadata(self) -> Iterator[Node]:
        """Yield each declared node of the datasets, the analysis results and the section's own comments."""
        for dataset in self.datasets:
            yield from dataset.walk_metadata()
        owners = [*self.standards, *(codelist for codelist, _ in self.codelists), self.section.metadata_version]
        for root in (*self.displays, *(owner.comment for owner in owners if owner)):
            yield from root.walk() if root else ()


def get_transport_path(section: Section, loaded: LoadedSpec) -> Path | None:
    """Return the transport file that `section` writes for a specification, if any."""
    spec = loaded.spec
    if not (section.transport and section.define) or spec.working or (spec.submission and spec.submission.has_no_data):
        return None
    return section.define.resolved_path.with_name(
        f"{loaded.spec.domain.lower()}.{TRANSPORT_EXTENSIONS[section.transport]}"
    )


def make_oid(prefix: str, item: ItemDef) -> str:
    return f"{prefix}.{item.spec.domain}.{item.name}"


def is_collected_on_crf(origin: Origin) -> bool:
    return origin.type == "Collected" and origin.source in ("Subject", "Investigator")

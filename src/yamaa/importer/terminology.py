"""Selects the codelists that a project names from a published terminology."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, get_args

from yamaa.compiler.loader.project_layers import load_project_file
from yamaa.compiler.loader.project_loader import load_project
from yamaa.compiler.loader.spec_loader import SpecLoader
from yamaa.compiler.model.ops.choice import Decode
from yamaa.compiler.model.project import PublishingSet
from yamaa.compiler.model.submission import DatasetMetadata, ItemMetadata
from yamaa.diagnostics import Error, format_path
from yamaa.importer.metadata import Fields, ImportedMetadata, TerminologyKey
from yamaa.importer.terminology_files import PublishedCodelist, PublishedTerminology


class _NamedCodelists(NamedTuple):
    ids: set[str]
    decoded_ids: set[str]
    """Those that a `decode` operation reads."""


def select_codelists(
    terminology: PublishedTerminology, metadata: ImportedMetadata, directory: Path, release: str | None
) -> list[str]:
    """Add to `metadata` the codelists that the project in `directory` names, and return their ids."""
    project_path, key = directory / "project.yaml", _identify_release(terminology, metadata, release)
    if not project_path.is_file():
        message = f"terminology is imported into a project, but {format_path(project_path)} does not exist"
        raise metadata.make_error(message, "Pass the directory of the project whose specifications name codelists.")
    named = _find_named_codelists(project_path)
    published = {id: each for each in terminology.codelists for id in (each.code, each.submission_value) if each.terms}
    if not (ids := sorted(named.ids & published.keys())):
        hint = "Name one by its submission value or its code, as in submission: {codelist: SEX}."
        raise metadata.make_error("the project names no codelist of this terminology", hint)
    metadata.codelists[key] = [_build_codelist(id, published, is_decoded=id in named.decoded_ids) for id in ids]
    with suppress(Error):  # The project may already list the file that is about to be written.
        for id in sorted(named.ids - published.keys() - load_project(project_path).codelists.keys()):
            hint = "Import the terminology that has it, or define it in the project."
            metadata.add_warning("a codelist is neither in this terminology nor in the project", hint, id)
    return ids


def _identify_release(
    terminology: PublishedTerminology, metadata: ImportedMetadata, release: str | None
) -> TerminologyKey:
    names = {name.upper(): name for name in get_args(PublishingSet)}
    text = f"{release or ''} {terminology.title} {metadata.path.name}"
    publishing_set = re.search("|".join(names), text.upper())
    version = re.search(r"\d{4}-\d\d-\d\d", release or text)
    if not (publishing_set and version):
        subject = "date" if publishing_set else f"publishing set ({', '.join(names.values())})"
        hint = 'State it, as in --release "SDTM 2025-03-28".'
        raise metadata.make_error(f"the {subject} of the terminology is not known from the file or its name", hint)
    return TerminologyKey(names[publishing_set[0]], version[0])


def _find_named_codelists(project_path: Path) -> _NamedCodelists:
    loader, named = SpecLoader(), _NamedCodelists(set(), set())
    for section in load_project_file(project_path, loader.documents)[0].sections.values():
        for path in section.specs:
            for node in loader.load_spec(path.resolved_path, path.location).spec.walk():
                if isinstance(node, ItemMetadata | Decode) and node.codelist:
                    named.ids.add(node.codelist)
                if isinstance(node, Decode):
                    named.decoded_ids.add(node.codelist)
                if isinstance(node, DatasetMetadata):
                    named.ids.update(node.codelists or [])
    return named


def _build_codelist(id: str, published: dict[str, PublishedCodelist], *, is_decoded: bool) -> Fields:
    """A list of test codes is decoded by its list of test names, whose terms have the same NCI codes."""
    codelist = published[id]
    paired_id, is_paired = re.subn("CD$|(?<=T)C$", lambda match: "N" * (match[0] == "C"), codelist.submission_value)
    decodes = (
        {term.code: term.value for term in published[paired_id].terms} if is_paired and paired_id in published else {}
    )
    if not all(term.code in decodes for term in codelist.terms):
        decodes = {term.code: term.preferred_term for term in codelist.terms if is_decoded}
    return {
        "id": str(id),
        "name": codelist.name,
        "data_type": "text",
        "extensible": codelist.is_extensible or None,
        "alias": codelist.code,
        "items": [
            {"value": term.value, "decode": decodes.get(term.code), "alias": term.code} for term in codelist.terms
        ],
    }

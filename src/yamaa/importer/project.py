"""Generate the files of a project from imported metadata."""

import re
from collections import Counter
from typing import get_args

from yamaa.compiler.model.project import StandardName
from yamaa.importer.analysis_results import build_displays
from yamaa.importer.codelists import build_terminology, generate_codelist_files
from yamaa.importer.columns import infer_column_type
from yamaa.importer.metadata import Fields, ImportedDataset, ImportedMetadata, parse_yes_no
from yamaa.importer.specifications import SpecGenerator
from yamaa.importer.yaml_formatter import apply_shorthand, format_document
from yamaa.types import Type

_ANALYSIS_RESULTS_PATH = "analysis-results.yaml"
_USUALLY_EMPTY_KEYS = {
    "SUPPDM": ("IDVAR", "IDVARVAL"),
    "TI": ("TIVERS",),
    "TV": ("ARMCD", "ARM"),
}


def generate_project_files(metadata: ImportedMetadata) -> dict[str, str]:
    """Return the text of each file, keyed by its path in the project."""
    _validate_dataset_names(metadata)
    for dataset in metadata.datasets:
        dataset.model = _infer_model(dataset, metadata)
        dataset.row_keys = _choose_row_keys(dataset, metadata)
        types = {item.name: infer_column_type(item, dataset.model) for item in dataset.items}
        dataset.column_types = {name: Type.from_name(type) for name, type in types.items() if type}
    _normalize_guides(metadata)
    files = {}
    if displays := build_displays(metadata):
        files[_ANALYSIS_RESULTS_PATH] = format_document("analysis_results", {"displays": displays})
    models, unbound_ids = (
        {dataset.name: dataset.model for dataset in metadata.datasets},
        _list_unbound_codelists(metadata),
    )
    specs = {}
    for index, dataset in enumerate(metadata.datasets):
        generator = SpecGenerator(metadata, dataset, models, [] if index else unbound_ids)
        specs[f"{dataset.model}/{dataset.name}.yaml".lower()] = generator.generate_yaml()
    codelists = generate_codelist_files(metadata)
    project: Fields = {"codelists": [*codelists], "study": metadata.study if all(metadata.study.values()) else None}
    if any(metadata.study.values()) and not project["study"]:
        metadata.add_warning("study is omitted because it requires a name, a description and a protocol name")
    for model in dict.fromkeys(models.values()):
        project[model.lower()] = _build_section(metadata, model, [*specs], has_displays=bool(displays))
    if displays and "adam" not in project:
        metadata.add_warning(f"{_ANALYSIS_RESULTS_PATH} is not used, because there is no ADaM dataset")
    return {"project.yaml": format_document("project", project)} | codelists | specs | files


def _build_section(metadata: ImportedMetadata, model: str, spec_paths: list[str], *, has_displays: bool) -> Fields:
    name = model.lower()
    section = {
        "specs": [path for path in spec_paths if path.startswith(name)],
        "standards": [guide for guide in metadata.guides.values() if guide["name"].startswith(model)],
        "terminologies": [
            build_terminology(k, metadata) for k in metadata.terminologies if k not in metadata.codelists
        ],
        "define": f"output/{name}/define.xml",
        "documents": [document | {"kind": document["kind"] or "other"} for document in metadata.documents],
        "analysis_results": [_ANALYSIS_RESULTS_PATH] if has_displays and model == "ADaM" else None,
    } | metadata.section
    if metadata.is_reproduced:
        section |= {"transport": None} | ({"context": "Other"} if metadata.is_version_2_0 else {})
    return section


def _list_unbound_codelists(metadata: ImportedMetadata) -> list[str]:
    bound_ids = {
        each.codelist for dataset in metadata.datasets for item in dataset.items for each in (item, *item.entries)
    }
    return [
        each["id"] for codelists in metadata.codelists.values() for each in codelists if each["id"] not in bound_ids
    ]


def _choose_row_keys(dataset: ImportedDataset, metadata: ImportedMetadata) -> list[str]:
    """A key of define.xml may be missing, but the `keys` of a specification may not.

    A sequence number replaces the optional keys if there is one. Otherwise only those known to be empty are dropped.
    """
    items = {item.name: item for item in dataset.items}
    optional_keys = [
        key
        for key in dataset.keys
        if key in items and key not in ("STUDYID", "USUBJID") and parse_yes_no(items[key].mandatory) is False
    ]
    domain = dataset.submission.get("domain") or dataset.name[:2]
    sequence = "ASEQ" if dataset.model == "ADaM" else f"{domain}SEQ"
    if optional_keys and sequence in items:
        required_keys = [key for key in dataset.keys if key not in optional_keys]
        keys = [*dict.fromkeys([*required_keys, *(items.keys() & {"USUBJID"}), sequence])]
    else:
        empty_keys = _USUALLY_EMPTY_KEYS.get(dataset.name, ())
        dropped_keys = [
            key for key in optional_keys if key in empty_keys or parse_yes_no(items[key].has_no_data) is True
        ]
        keys = [key for key in dataset.keys if key not in dropped_keys] or dataset.keys
    if metadata.is_reproduced:
        return keys or dataset.names[:1]
    if keys != dataset.keys:
        hint = "Confirm keys. submission.key_variables holds the keys that define.xml lists."
        metadata.add_warning("key variables that can be missing are not used to identify rows", hint, dataset.name)
    return keys


def _validate_dataset_names(metadata: ImportedMetadata) -> None:
    """Check that each dataset name is unique and can be used as a file name."""
    if not metadata.datasets:
        raise metadata.make_error("no dataset is described", "Pass a file that lists datasets and their variables.")
    for name, count in Counter(dataset.name.upper() for dataset in metadata.datasets).items():
        if count > 1:
            raise metadata.make_error(
                f"the dataset {name} is described {count} times", "Give each dataset a unique name."
            )
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", name):
            raise metadata.make_error(f"{name!r} is not a valid dataset name", "Use letters, digits and underscores.")


def _infer_model(dataset: ImportedDataset, metadata: ImportedMetadata) -> str:
    standard = next(iter(metadata.guides.values()))["name"].upper()
    is_adam_by_name = "ADAM" in standard or (dataset.name.startswith("AD") and len(dataset.name) > 2)
    if dataset.purpose.lower() == "analysis" or (not dataset.purpose and is_adam_by_name):
        return "ADaM"
    return "SEND" if "SEND" in standard else "SDTM"


def _normalize_guides(metadata: ImportedMetadata) -> None:
    """Give each guide its standard name and a status, and an `id` if another version of it is listed too."""

    def simplify_name(name: str) -> str:
        return re.sub("CDISC|IG|[^A-Z]", "", name.upper())

    standard_names = {simplify_name(name): name for name in get_args(StandardName)}
    models = tuple(dict.fromkeys(dataset.model for dataset in metadata.datasets))
    guides: dict[str, Fields] = {}
    for oid, guide in metadata.guides.items():
        if not (name := standard_names.get(simplify_name(guide["name"]))):
            name = f"{models[0]}IG"
            if guide["version"]:
                metadata.add_warning(f"the standard {guide['name']!r} is unknown, and is imported as {name}")
        is_repeated = any((name, guide["version"]) == (other["name"], other["version"]) for other in guides.values())
        if guide["version"] and (is_repeated or not name.startswith(models)):
            metadata.add_warning(
                "a standard that is repeated or has no dataset of its model is not imported", None, name
            )
        elif guide["version"]:
            comment = apply_shorthand(guide.get("comment"), "text")
            guides[oid] = guide | {"name": name, "status": guide.get("status") or "Final", "comment": comment}
    counts = Counter(guide["name"] for guide in guides.values())
    metadata.guides = {
        oid: guide | {"id": f"{guide['name']}_{guide['version']}" if counts[guide["name"]] > 1 else None}
        for oid, guide in guides.items()
    }

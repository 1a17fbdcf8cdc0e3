"""Generate the `displays` of an analysis results file."""

import re

from yamaa.importer.metadata import Fields, ImportedMetadata
from yamaa.importer.where_clauses import build_where, format_range_checks
from yamaa.importer.yaml_formatter import EMPTY_LIST, apply_shorthand


def build_displays(metadata: ImportedMetadata) -> list[Fields]:
    displays: dict[str, Fields] = {}
    for display in metadata.displays:
        id = _make_id(display["oid"].removeprefix("RD."), displays, r"[^A-Za-z0-9_.-]+")
        results: dict[str, Fields] = {}
        for result in display["results"]:
            result_id = _make_id(result["oid"].removeprefix("AR.").removeprefix(f"{id}."), results, r"[^A-Za-z0-9_]+")
            if (datasets := _build_datasets(result, metadata)) is not None:
                oid = metadata.claim_oid("AR.", result["oid"], generated=f"AR.{id}.{result_id}")
                notes = {name: apply_shorthand(result[name], "text") for name in ("join", "documentation")}
                results[result_id] = {"id": result_id} | result | notes | {"oid": oid, "datasets": datasets}
        if results:
            oid = metadata.claim_oid("RD.", display["oid"], generated=f"RD.{id}")
            displays[id] = {"id": id} | display | {"oid": oid, "results": [*results.values()]}
        else:
            metadata.add_warning("a display without a result is not imported", None, display["oid"])
    return [*displays.values()]


def _make_id(text: str, existing: dict[str, Fields], invalid_characters: str) -> str:
    id = re.sub(invalid_characters, "_", text).strip("_.-")
    while not id or id in existing:
        id += f"_{len(existing) + 1}"
    return id


def _build_datasets(result: Fields, metadata: ImportedMetadata) -> Fields | None:
    """Return None if a selection cannot be expressed, because the result would otherwise claim other records."""
    imported_datasets, datasets = {dataset.name: dataset for dataset in metadata.datasets}, {}
    for name, fields in result["datasets"].items():
        where = build_where(fields["where"], imported_datasets[name], metadata) if name in imported_datasets else None
        if where is None:
            message = f"the analysis result {result['oid']} is not imported"
            metadata.add_warning(
                message, f"Its selection cannot be expressed: {name} {format_range_checks(fields['where'])}"
            )
            return None
        where_oid = metadata.claim_oid("WC.", fields["where_oid"], fields["where"]) if metadata.is_reproduced else None
        variables = fields["variables"] or (None if where else EMPTY_LIST)
        datasets[name] = {"where": where, "where_oid": where_oid if where else None, "variables": variables}
    return datasets

"""Generate the codelist files of an imported project."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import get_args

from yamaa.compiler.model.project import StandardName
from yamaa.compiler.syntax.document import MAX_ITEMS, parse_plain_scalar
from yamaa.importer.metadata import Fields, ImportedMetadata, TerminologyKey, list_explicit_orders
from yamaa.importer.yaml_formatter import (
    EMPTY_STRING,
    apply_shorthand,
    count_nodes,
    format_document,
    remove_empty_fields,
)

_HEADER_NODE_COUNT = 1000
"""The YAML nodes that each file reserves for its header and its standard."""
_UNKNOWN_VERSION = "unknown"


def generate_codelist_files(metadata: ImportedMetadata) -> dict[str, str]:
    """Return a file for each terminology, or several if one would exceed the size limit of a YAML file."""
    _assign_placeholder_terminology(metadata)
    files = {}
    for key, codelists in metadata.codelists.items():
        stem = re.sub(r"[^a-z0-9]+", "-", "-".join(key or ["study"]).lower())
        entries = [remove_empty_fields(_build_codelist(each, metadata, is_published=bool(key))) for each in codelists]
        for number, chunk in enumerate(_split_by_size(entries, metadata), 1):
            fields = {"standard": key and build_terminology(key, metadata), "codelists": chunk}
            files[f"codelists/{stem}{f'.{number}' * (number > 1)}.yaml"] = format_document("codelists", fields)
    return files


def build_terminology(key: TerminologyKey, metadata: ImportedMetadata) -> Fields:
    declared = metadata.terminologies.get(key, {})
    version_counts = Counter(each.publishing_set for each in {*metadata.terminologies, *metadata.codelists} if each)
    return {
        "name": declared["name"] if declared.get("name") in get_args(StandardName) else "CDISC/NCI",
        **key._asdict(),
        "id": f"CT_{key.publishing_set}_{key.version}" if version_counts[key.publishing_set] > 1 else None,
        "comment": apply_shorthand(declared.get("comment"), "text"),
    }


def _assign_placeholder_terminology(metadata: ImportedMetadata) -> None:
    """Only a published codelist can have an extended item, but Define-XML 2.0 does not name its terminology."""
    if not metadata.is_version_2_0:
        return
    for codelist in metadata.codelists.pop(None, []):
        key = None
        if any(item.get("extended") for item in codelist["items"]):
            key = TerminologyKey(metadata.datasets[0].model, _UNKNOWN_VERSION)
            message = f"Define-XML 2.0 names no terminology, so extended codelists get the version {_UNKNOWN_VERSION!r}"
            metadata.add_warning(message, "Set the version before you write Define-XML 2.1.", codelist["id"])
        metadata.codelists.setdefault(key, []).append(codelist)


def _split_by_size(codelists: list[Fields], metadata: ImportedMetadata) -> Iterator[list[Fields]]:
    capacity = MAX_ITEMS - _HEADER_NODE_COUNT
    chunk: list[Fields] = []
    chunk_size = 0
    for codelist in codelists:
        if (size := count_nodes(codelist)) > capacity:
            message = (
                f"the codelist {codelist['id']} has {len(codelist['items']):,} items, "
                f"which exceed the limit of {MAX_ITEMS:,} YAML nodes in one file"
            )
            raise metadata.make_error(message, "Describe it as an external dictionary, or list only the terms in use.")
        if chunk_size + size > capacity:
            yield chunk
            chunk, chunk_size = [], 0
        chunk.append(codelist)
        chunk_size += size
    if chunk:
        yield chunk


def _build_codelist(codelist: Fields, metadata: ImportedMetadata, *, is_published: bool) -> Fields:
    id, format_name = codelist["id"], codelist.get("format_name", "")
    data_type = codelist["data_type"].lower() if codelist["data_type"].lower() in ("integer", "float") else "text"
    # A codelist must have the type of its columns, as with numeric scores in the text variable QSORRES.
    column_types = metadata.codelist_column_types.get(id)
    if data_type != "text" and column_types in ({"str"}, {"float"}):
        data_type = "float" if column_types == {"float"} else "text"
    is_verbatim = bool(format_name) and format_name.startswith("$") != (data_type == "text")
    if is_verbatim and not metadata.is_reproduced:
        metadata.add_warning("a SAS format name that does not suit its codelist's type is not imported", None, id)
        format_name, is_verbatim = "", False
    orders = [item.get("order", "") for item in codelist["items"]]
    keeps_order = list_explicit_orders(orders, keep_default=metadata.is_reproduced)
    items = []
    for item in codelist["items"]:
        value, is_extended = item["value"], item.get("extended")
        if value == "" and not (metadata.is_reproduced and data_type == "text"):
            metadata.add_warning("an empty term is not imported, because any codelist allows a missing value", None, id)
            continue
        if data_type != "text" and re.fullmatch(r"[-+]?\d*\.?\d+", value):
            value = parse_plain_scalar(value)
        if is_extended and (item["alias"] or not is_published):
            message = "an item with an NCI code, or in a codelist without a standard, is not marked as extended"
            metadata.add_warning(message, None, id)
            is_extended = None
        order = item["order"] if keeps_order else None
        items.append(item | {"value": EMPTY_STRING if value == "" else value, "extended": is_extended, "order": order})
    header = {
        "id": id,
        "name": codelist["name"],
        "data_type": None if data_type == "text" else data_type,
        "extensible": codelist.get("extensible") or any(item["extended"] for item in items) or None,
    }
    comment = apply_shorthand(codelist.get("comment"), "text")
    # `header` comes first to set the order of its fields, and again to set their values.
    return (
        header
        | codelist
        | header
        | {"format_name": format_name, "verbatim": is_verbatim or None, "comment": comment, "items": items}
    )

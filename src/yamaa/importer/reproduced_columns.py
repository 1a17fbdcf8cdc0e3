"""Generate columns whose metadata is reproduced exactly as the source declares it."""

from typing import get_args

from yamaa.compiler.model.submission import Core, DataType, Role
from yamaa.importer.columns import ColumnGenerator, make_entry_id
from yamaa.importer.metadata import Fields, ImportedItem, list_explicit_orders, parse_integer, parse_yes_no
from yamaa.importer.where_clauses import build_where
from yamaa.importer.yaml_formatter import apply_shorthand


class ReproducedColumnGenerator(ColumnGenerator):
    def build_column_submission(self, item: ImportedItem, notes: dict[str, str]) -> Fields:
        orders = list_explicit_orders([parse_integer(each.order) for each in self.dataset.items])
        submission = self.build_item_fields(item, notes)
        if item.name in self.dataset.keys and not item.key_sequence:
            submission["key_sequence"] = self.dataset.keys.index(item.name) + 1
        entries: dict[str, Fields] = {}
        for number, entry in enumerate(item.entries, 1):
            prefix = f"IT.{self.dataset.name}.{item.name}."
            id = make_entry_id(entry, entries, f"{item.name}_{number}", entry.oid.removeprefix(prefix))
            entry_notes = entry.notes | {"assigned_value": entry.assigned}
            fields = {"label": entry.label} | self.build_item_fields(entry, entry_notes)
            notes |= {f"{id}_{name}": text for name, text in entry_notes.items()}
            if not (where := build_where(entry.where, self.dataset, self.metadata, item.name)):
                self.keep_entry_as_note(item, number, entry, fields, notes)
                continue
            entries[id] = {
                "id": id,
                "where": where,
                "where_oid": self.metadata.claim_oid("WC.", entry.where_oid, entry.where),
                "oid": self.metadata.claim_oid("IT.", entry.oid, generated=prefix + id),
                "name": None if entry.name == item.name else entry.name,
                "sas_field_name": None if entry.sas_field_name == item.name else entry.sas_field_name,
            } | fields
        return submission | {"order": parse_integer(item.order) if orders else None, "value_level": [*entries.values()]}

    def build_item_fields(self, item: ImportedItem, notes: dict[str, str]) -> Fields:
        method, comment = item.method, item.comment
        if method:
            type = "Imputation" if method["type"].lower() == "imputation" else None
            oid = self.metadata.claim_oid("MT.", method.get("oid", ""), method)
            method = method | {"description": method["description"] or method["name"], "type": type, "oid": oid}
        return {
            "core": self.parse_keyword(item, "core", item.core, get_args(Core), notes),
            "data_type": self.parse_keyword(item, "data_type", item.data_type, get_args(DataType), notes),
            "mandatory": parse_yes_no(item.mandatory),
            "key_sequence": parse_integer(item.key_sequence),
            "role": self.parse_keyword(item, "role", item.role, get_args(Role), notes),
            "length": parse_integer(item.length),
            "significant_digits": parse_integer(item.significant_digits),
            "display_format": item.display_format,
            "has_no_data": parse_yes_no(item.has_no_data) or None,
            "codelist": item.codelist,
            "origins": [*filter(None, (self.normalize_origin(item, origin, notes) for origin in item.origins))],
            "method": apply_shorthand(method),
            "comment": self.metadata.build_comment(comment),
        }

"""Writes the columns of a table in each format that both engines read."""

import csv
import json
from itertools import groupby
from xml.sax.saxutils import escape, quoteattr

import polars as pl

from tests.differential.values import FIELDS, get_column_type

_FIELD_WIDTH = 40
_DTYPES = {"int": pl.Int64, "float": pl.Float64}
_JSON_TYPES = {"str": "string", "int": "integer"}
_HIERARCHY = ["SubjectKey", "StudyEventOID", "StudyEventRepeatKey", "FormOID", "FormRepeatKey", "ItemGroupOID"]
_ODM_FIELDS = [*_HIERARCHY, "ItemGroupRepeatKey", "ItemOID", "Value", "StudyOID", "MetaDataVersionOID"]


def write_table(path, columns, random):
    writers = {
        ".csv": _write_csv,
        ".parquet": _write_parquet,
        ".json": _write_json,
        ".ndjson": _write_json,
        ".xml": _write_xml,
    }
    writers[path.suffix](path, columns, random)


def get_fixed_width_layout(names):
    """Return the `fixed_width` of a file that `write_fixed_width` writes with these fields."""
    return [
        {"name": name, "columns": f"{index * _FIELD_WIDTH + 1}-{(index + 1) * _FIELD_WIDTH}"}
        for index, name in enumerate(names)
    ]


def fits_fixed_width(value):
    """Whether a fixed-width field gives back `value`. It is trimmed, and cannot hold a line break."""
    text = "" if value is None else str(value)
    return len(text) <= _FIELD_WIDTH and text == text.strip(" ") and not {"\r", "\n"} & set(text)


def write_fixed_width(path, columns):
    """Write one line for `skip: 1`, and then the records, with the fields aligned left and right in turn."""
    lines = (
        "".join(f"{'' if cell is None else cell!s:{'<>'[index % 2]}{_FIELD_WIDTH}}" for index, cell in enumerate(row))
        for row in zip(*columns.values(), strict=True)
    )
    path.write_text("".join(f"{line}\n" for line in ["title", *lines]), encoding="utf-8", newline="")


def write_yaml(path, document):
    """Write `document` as JSON, which is valid YAML, and in ASCII, which the reference requires."""
    path.write_bytes(json.dumps(document, ensure_ascii=False).encode("ascii", "backslashreplace"))


def to_odm_items(columns):
    """Convert each record to an item group and each cell to an item. Half of the missing cells get no item."""
    items = []
    for cells in zip(*columns.values(), strict=True):
        record = dict(zip(columns, cells, strict=True))
        visit, number = record["K"] or 1, record["N"]
        hierarchy = record["ID"] or "s0", f"SE.{visit % 2}", str(visit), f"FO.{number % 2}", None, f"IG.{number % 3}"
        items += [
            (
                *hierarchy,
                str(number),
                f"IT.{name}",
                None if cell is None else str(cell).replace("\uffff", "<&>"),
                "ST",
                "v1",
            )
            for name, cell in record.items()
            if cell is not None or number % 2
        ]
    return {name: [item[index] for item in items] for index, name in enumerate(_ODM_FIELDS)}


def _get_field_type(name):
    return get_column_type(FIELDS.get(name, "str"))


def _write_csv(path, columns, random):
    """Sometimes uses CRLF, or quotes all text."""
    with path.open("w", encoding="utf-8", newline="") as file:
        quoting = csv.QUOTE_NONNUMERIC if random.random() < 0.15 else csv.QUOTE_MINIMAL
        writer = csv.writer(file, lineterminator="\r\n" if random.random() < 0.15 else "\n", quoting=quoting)
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))


def _write_parquet(path, columns, random):
    frame = pl.DataFrame(columns, {name: _DTYPES.get(_get_field_type(name), pl.String) for name in columns})
    dates, datetimes = ([name for name in columns if _get_field_type(name) == type] for type in ("date", "datetime"))
    frame = frame.with_columns(
        pl.col(dates).str.to_date("%F"), pl.col(datetimes).str.to_datetime("%FT%T", time_unit="us")
    )
    frame.write_parquet(path, row_group_size=frame.height // random.choice([1, 3]) + 1)


def _write_json(path, columns, random):
    rows = list(zip(*columns.values(), strict=True))
    head = {"datasetJSONCreationDateTime": "2024-02-29T08:30:00", "datasetJSONVersion": "1.1.0", "records": len(rows)}
    head |= dict.fromkeys(["itemGroupOID", "name", "label"], path.stem)
    head["columns"] = [
        {
            "itemOID": name,
            "name": name,
            "label": name,
            "dataType": _JSON_TYPES.get(_get_field_type(name), _get_field_type(name)),
        }
        for name in columns
    ]
    lines = [head | {"rows": rows}] if path.suffix == ".json" else [head, *rows]
    encoder = json.JSONEncoder(ensure_ascii=random.random() < 0.5)
    path.write_text("".join(f"{encoder.encode(line)}\n" for line in lines), encoding="utf-8")


def _write_xml(path, columns, random):
    """ODM 1.3, or 2.0, in which a form is an outer item group and a value is an element."""
    version, whitespace = random.choice(["1.3", "2.0"]), random.choice(["", "\n  "])
    form = '<FormData FormOID="{3}">' if version == "1.3" else '<ItemGroupData ItemGroupOID="{3}">'
    starts = ['<SubjectData SubjectKey="{0}">', '<StudyEventData StudyEventOID="{1}" StudyEventRepeatKey="{2}">', form]
    starts.append('<ItemGroupData ItemGroupOID="{5}" ItemGroupRepeatKey="{6}">')

    def render_elements(items, starts):
        if not starts:
            yield from (_render_item(item[7], item[8], version) for item in items)
            return
        for start, children in groupby(items, lambda item: starts[0].format(*item)):
            yield start
            yield from render_elements(children, starts[1:])
            yield f"</{start[1:].split()[0]}>"

    head = f'<ODM xmlns="http://www.cdisc.org/ns/odm/v{version}" FileType="Snapshot" FileOID="X">'
    head += '<ClinicalData StudyOID="ST" MetaDataVersionOID="v1">'
    body = render_elements(zip(*columns.values(), strict=True), starts)
    path.write_text(whitespace.join([head, *body, "</ClinicalData></ODM>"]), encoding="utf-8")


def _render_item(oid, value, version):
    if value is None:
        return f'<ItemData ItemOID="{oid}" IsNull="Yes"/>'
    if version == "1.3":
        return f'<ItemData ItemOID="{oid}" Value={quoteattr(value)}/>'
    return f'<ItemData ItemOID="{oid}"><Value>{escape(value)}</Value></ItemData>'

"""Builds small projects. Each dataset has a key K, a text T and a column V that a test changes."""

import json

import pytest
from define_documents import parse_valid_define

import yamaa

CREATED = "2026-01-01T00:00:00"
GUIDES = {"SDTM": "SDTMIG", "SEND": "SENDIG", "ADaM": "ADaMIG"}
CODELISTS = [
    {"id": "AB", "name": "Letters", "items": ["A", "B"]},
    {"id": "ONE", "name": "Digits", "data_type": "integer", "items": [1, 2]},
    {"id": "EXT", "name": "Terms", "external": {"dictionary": "MedDRA", "version": "27.0"}},
]


def remove_none_fields(value):
    """Recursively remove each field whose value is None."""
    if isinstance(value, dict):
        return {key: remove_none_fields(member) for key, member in value.items() if member is not None}
    return [remove_none_fields(member) for member in value] if isinstance(value, list) else value


def make_column(model, name, type="str", derivation="", label="Label", verifications=None, bare=False, **metadata):
    defaults = {
        "core": "Perm",
        "mandatory": name == "K" if model == "ADaM" else None,
        "length": None if type in ("date", "datetime", "time") else 20,
        "significant_digits": 2 if type == "float" else None,
        "origins": [{"type": "Assigned", "source": "Sponsor" if model == "SDTM" else None}],
    }
    fields = {"name": name, "type": type, "label": label, "verifications": verifications}
    derivation = f"R.{name}" if derivation == "" else derivation
    return fields | {"derivation": derivation, "submission": None if bare else defaults | metadata}


def make_specification(model="SDTM", domain="XX", k=(), t=(), v=(), more=(), dataset=(), output=(), **root):
    columns = [make_column(model, name, **dict(fields)) for name, fields in (("K", k), ("T", t), ("V", v), *more)]
    dataset_metadata = {
        "label": "Data",
        "class": "ADAM OTHER" if model == "ADaM" else "EVENTS",
        "structure": "One each",
    }
    output_names = [each["name"] for each in columns if each["name"] != "HIDDEN"]
    return {
        "yamaa": "1.0",
        "type": "spec",
        "model": model,
        "domain": domain,
        "keys": ["K"],
        "base": "R",
        "input": {"R": "r.csv", "J": {"path": "r.csv", "key": ["K"]}},
        "output": {"path": f"{domain.lower()}.csv", "columns": output_names} | dict(output),
        "columns": columns,
        "submission": None if dataset is None else dataset_metadata | {"repeating": False} | dict(dataset),
    } | root


@pytest.fixture
def study(tmp_path):
    def build(model="SDTM", data="K,T,V|a,A,1|b,B,2|c,,", section=(), project=(), others=(), **spec):
        specs = {f"s{number}.yaml": make_specification(model, **each) for number, each in enumerate([spec, *others])}
        guide = {"name": GUIDES[model], "version": "1.0", "status": "Final"}
        file = {
            "yamaa": "1.0",
            "type": "project",
            "study": {"id": "S", "name": "Study", "description": "A trial", "protocol_name": "P"},
            "codelists": [{"codelists": CODELISTS}],
            model.lower(): {"specs": list(specs), "define": "define.xml", "standards": [guide]} | dict(section),
        } | dict(project)
        for name, content in (specs | {"project.yaml": file}).items():
            (tmp_path / name).write_text(json.dumps(remove_none_fields(content), indent=1))
        (tmp_path / "r.csv").write_text(data.replace("|", "\n") + "\n", encoding="utf-8")
        return yamaa.project(tmp_path / "project.yaml")

    return build


@pytest.fixture
def submit(study):
    def build(*args, **changes):
        project = study(*args, **changes)
        project.run().save()
        return project.submission(created=CREATED)

    return build


@pytest.fixture
def define(submit):
    """Return a function that evaluates XPath in the schema-valid define.xml of a project."""

    def build(*args, **changes):
        tree = parse_valid_define(submit(*args, **changes).save()[-1])
        return lambda path: tree.xpath(path, namespaces={p or "o": uri for p, uri in tree.getroot().nsmap.items()})

    return build

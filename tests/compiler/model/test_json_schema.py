import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

import yamaa
from yamaa.compiler.syntax.document import read_document

ROOT = Path(__file__).parents[3]
FILES = [*sorted((ROOT / "examples").rglob("*.yaml")), *sorted((ROOT / "benchmarks").glob("*/spec*.yaml"))]
VALIDATORS = {
    type: Draft7Validator(json.loads(yamaa.schema(type))) for type in ("spec", "project", "codelists", "function")
}


@pytest.mark.parametrize("type", VALIDATORS)
def test_each_schema_is_valid_and_its_references_resolve(type):
    schema = VALIDATORS[type].schema
    assert [error.message for error in Draft7Validator(Draft7Validator.META_SCHEMA).iter_errors(schema)] == []
    assert set(re.findall(r'"#/definitions/(\w+)"', json.dumps(schema))) == set(schema["definitions"])


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_examples_and_benchmarks_fit_the_schema(path):
    document = read_document(path).to_plain()
    assert [error.message for error in VALIDATORS[document["type"]].iter_errors(document)] == []


@pytest.mark.parametrize(
    "column",
    [{"typ": "str"}, {"type": "text"}, {"derivation": {"todate": {}}}, {"derivation": {"cut": {"breaks": ["a"]}}}],
)
def test_the_schema_rejects_an_invalid_column(column):
    assert not VALIDATORS["spec"].is_valid({"yamaa": "1.0", "type": "spec", "columns": [{"name": "A"} | column]})


def test_init_points_each_file_to_its_schema(tmp_path):
    for path in (Path(name) for name in yamaa.init(tmp_path) if name.endswith(".yaml")):
        schema = path.parent / path.read_text().splitlines()[0].removeprefix("# yaml-language-server: $schema=")
        assert json.loads(schema.read_text())["title"] == f"yamaa {read_document(path).to_plain()['type']}"

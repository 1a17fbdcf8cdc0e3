import json

import pytest
from kit import write_files

import yamaa

TYPES = {"S": "str", "T": "str", "N": "int", "X": "float", "D": "date", "E": "date", "DT": "datetime", "ET": "datetime"}


@pytest.fixture
def make_plan(tmp_path):
    """Plan a specification without data: column V and the columns of `TYPES`, which inputs A and B both have."""

    def make_plan(derivation, type="str", column=None, **root):
        columns = [{"name": name, "type": each, "derivation": f"A.{name}"} for name, each in TYPES.items()]
        spec = {
            "yamaa": "1.0",
            "type": "spec",
            "domain": "ADXX",
            "keys": ["S"],
            "base": "A",
            "input": {name: {"path": f"{name}.csv", "types": TYPES, "key": ["S"]} for name in "AB"} | {"O": "o.csv"},
            "output": {"path": "x.csv", "columns": ["S", "V"], "report": "report.csv"},
            "columns": [*columns, {"name": "V", "type": type, "derivation": derivation, **(column or {})}],
        } | root
        if spec["base"] == "O":
            spec["columns"][0]["derivation"] = "O.SubjectKey"
        return yamaa.spec(write_files(tmp_path, {"spec.yml": json.dumps(spec)})).plan()

    return make_plan

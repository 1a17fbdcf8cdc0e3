"""The condition of an error depends on its clause, and never on the name of a column or template."""

import pytest
from kit import write_files

import yamaa

NAMES = ["V", "aggregate_v", "between_v", "verifications", "str_template_v", "order_by_v", "inner_join", "filter"]
SPEC = """
domain: X
keys: [ID]
input: {{DM: dm.csv, EX: {{path: dm.csv, key: [ID]}}}}
base: DM
output: {{path: x.csv, columns: [ID, {name}]}}
columns:
  - {{name: ID, type: str, derivation: DM.ID}}
  - {{name: {name}, type: str, derivation: {derivation}}}
{extra}
"""


def check_conditions(directory, name="V", derivation="ID", extra=""):
    files = {"spec.yaml": SPEC.format(name=name, derivation=derivation, extra=extra), "dm.csv": "ID,ARM\n"}
    return [row["condition"] for row in yamaa.spec(write_files(directory, files)).check().issues.to_pylist()]


@pytest.mark.parametrize(
    ("derivation", "expected"),
    [
        ("ARM", "unresolvable_name"),
        ("{str_template: '{ARM}'}", "unknown_field"),
        ("{aggregate: {expr: MAX(ARM), group_by: [ID]}}", "unknown_field"),
        ("{source: {variable: EX.ARM, between: {value: ARM, lower: ARM}}}", "unknown_field"),
        ("{aggregate: {expr: MAX(A), derivations: {A: {first_available: [EX.ARM, B]}}}}", "unknown_derive_variable"),
        ("{aggregate: {expr: STR_JOIN(EX.ARM), separator: ';', order_by: [ARM]}}", "unknown_field"),
    ],
)
def test_condition_is_the_same_for_every_column_name(tmp_path, derivation, expected):
    assert [check_conditions(tmp_path, name, derivation) for name in NAMES] == [[expected]] * len(NAMES)


@pytest.mark.parametrize("template", ["all", "a.b", "verifications", "x.aggregate", "x.filter"])
def test_condition_is_the_same_for_every_template_name(tmp_path, template):
    extra = f"rows: [{{id: {template}, dataset: DM, filter: ARM IS NULL, derivations: {{V: ARM}}}}]"
    assert check_conditions(tmp_path, extra=extra) == ["phase_boundary", "unresolvable_name"]

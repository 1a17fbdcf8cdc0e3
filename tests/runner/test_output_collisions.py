"""An output never replaces a file that a run reads."""

import os

import pytest
from kit import get_conditions, write_files

import yamaa

requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits and permissions")

SPEC = """
    domain: X
    keys: [USUBJID]
    input: {D: raw.csv}
    output: {path: out/x.csv, columns: [USUBJID, V]}
    columns:
    - {name: USUBJID, type: str, derivation: D.USUBJID}
    - {name: V, type: str, derivation: D.V}
"""
DATA = "USUBJID,V\n1,a\n"


@requires_posix
@pytest.mark.parametrize("field", ["path: {}", "path: y.csv, report: {}"])
@pytest.mark.parametrize("target", ["raw.csv", "out/../raw.csv", "to_raw.csv", "twin.csv", "to_spec.csv"])
def test_an_output_never_replaces_an_input_or_a_specification(tmp_path, field, target):
    spec = write_files(tmp_path, {"spec.yaml": SPEC.replace("path: out/x.csv", field.format(target)), "raw.csv": DATA})
    (tmp_path / "out").mkdir()
    (tmp_path / "to_raw.csv").symlink_to("raw.csv")
    (tmp_path / "twin.csv").hardlink_to(tmp_path / "raw.csv")
    (tmp_path / "to_spec.csv").symlink_to("spec.yaml")
    before = spec.read_text()
    assert get_conditions(yamaa.spec(spec).update()) == ["artifact_path_collision"]
    assert ((tmp_path / "raw.csv").read_text(), spec.read_text()) == (DATA, before)


@pytest.mark.parametrize(
    ("field", "expected"),
    [("path: raw.csv", "unlinked_producer"), ("path: y.csv, report: raw.csv", "artifact_path_collision")],
)
def test_an_output_never_replaces_the_input_of_another_dataset(tmp_path, field, expected):
    other = SPEC.replace("X", "Y").replace("raw.csv", "other.csv").replace("path: out/x.csv", field)
    project = 'yamaa: "1.0"\ntype: project\nsdtm: {specs: [spec.yaml, y.yaml]}\n'
    write_files(
        tmp_path,
        {"project.yaml": project, "spec.yaml": SPEC, "raw.csv": DATA, "y.yaml": other, "other.csv": "USUBJID,V\n2,b\n"},
    )
    assert expected in get_conditions(yamaa.project(tmp_path / "project.yaml").update())
    assert (tmp_path / "raw.csv").read_text() == DATA

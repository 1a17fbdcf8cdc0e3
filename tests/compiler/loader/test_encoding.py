import pytest

import yamaa
from tests.kit import PARENT_SPEC, get_conditions, run_child_spec, write_files


@pytest.mark.parametrize(("encoding", "conditions"), [("utf-8", []), ("ascii", []), ("UTF-8", ["value_not_permitted"])])
def test_the_header_may_declare_its_encoding(tmp_path, encoding, conditions):
    assert get_conditions(run_child_spec(tmp_path, f"encoding: {encoding}")) == conditions


def test_the_encoding_is_not_inherited(tmp_path):
    files = {"spec.yaml": "parent: parent.yaml", "parent.yaml": f"{PARENT_SPEC}    encoding: utf-8", "a.csv": "N,S\n"}
    resolved = str(yamaa.spec(write_files(tmp_path, files)).resolve())
    assert "domain" in resolved and "utf-8" not in resolved


def test_a_file_that_declares_utf8_must_be_utf8(tmp_path):
    (tmp_path / "spec.yaml").write_bytes(b'yamaa: "1.0"\ntype: spec\nencoding: utf-8\ndomain: \xe9\n')
    assert get_conditions(yamaa.spec(tmp_path / "spec.yaml").check()) == ["invalid_source_encoding"]

"""An editor's unsaved text takes precedence over the disk."""

import pytest
from kit import SPEC_HEADER, get_conditions, write_files

from yamaa.compiler.loader.project_loader import find_project
from yamaa.compiler.loader.spec_loader import SpecLoader
from yamaa.compiler.syntax.document import DocumentStore
from yamaa.compiler.syntax.sources import MAX_BYTES, SourceStore
from yamaa.diagnostics import Error

PARENT = "domain: X\nkeys: [A]\ninput: {D: d.csv}\noutput: {path: x.csv, columns: [A]}\ncolumns: [{name: A}]\n"


def test_an_overlay_replaces_a_layer_until_it_is_removed(tmp_path):
    entry = write_files(tmp_path, {"sub/spec.yaml": "parent: ../parent.yaml", "parent.yaml": PARENT})
    sources = SourceStore()
    sources.set_overlay(tmp_path / "sub" / ".." / "parent.yaml", SPEC_HEADER + PARENT.replace("X", "EDITED"))
    assert SpecLoader(sources).load_spec(entry).spec.domain == "EDITED"
    assert SpecLoader().load_spec(entry).spec.domain == "X"
    sources.remove_overlay(tmp_path / "parent.yaml")
    assert SpecLoader(sources).load_spec(entry).spec.domain == "X"


def test_a_project_is_found_among_files_that_were_never_saved(tmp_path):
    sources = SourceStore()
    sources.set_overlay(tmp_path / "project.yaml", 'yamaa: "1.0"\ntype: project\nsdtm: {specs: [sub/dm.yaml]}')
    assert find_project(tmp_path / "sub" / "dm.yaml", DocumentStore(sources)).path == tmp_path / "project.yaml"
    assert find_project(tmp_path / "sub" / "dm.yaml") is None


def test_a_document_store_keeps_one_version_and_detects_an_edit(tmp_path):
    path, documents = tmp_path / "x.yaml", DocumentStore()
    path.write_bytes(b"a: 1")
    assert (documents.read(path).to_plain(), documents.is_unchanged()) == ({"a": 1}, True)
    documents.sources.set_overlay(path, "a: 2")
    assert (documents.read(path).to_plain(), documents.is_unchanged()) == ({"a": 1}, False)
    assert documents.get_content(path) == b"a: 1"


def test_an_overlay_may_have_a_byte_order_mark_and_windows_line_ends(tmp_path):
    documents = DocumentStore()
    documents.sources.set_overlay(tmp_path / "x.yaml", "\ufeffa: 1\r\nb: 2\r\n")
    location = documents.read(tmp_path / "x.yaml").fields["a"].location
    assert (location.column, location.line_text) == (4, "a: 1")


@pytest.mark.parametrize(
    ("text", "expected"), [("#" * (MAX_BYTES + 1), "invalid_size"), ("a: \ud800", "invalid_text")], ids=["size", "text"]
)
def test_an_overlay_is_validated_like_a_file(tmp_path, text, expected):
    documents = DocumentStore()
    documents.sources.set_overlay(tmp_path / "x.yaml", text)
    with pytest.raises(Error) as raised:
        documents.read(tmp_path / "x.yaml")
    assert get_conditions(raised.value) == [expected]

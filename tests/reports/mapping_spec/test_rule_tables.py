import pytest
from kit import get_conditions, write_files

import yamaa
from yamaa.describe.lines import format_lines
from yamaa.reports.mapping_spec import rule_tables

SPEC = """
domain: ADX
keys: [ID]
base: A
input: {A: a.csv, T: {path: t.csv, key: [ID], rule_table: true}}
output: {path: x.csv, columns: [ID, V]}
columns:
- {name: ID, type: str, derivation: A.ID}
- {name: V, type: str, derivation: T.HIGH}
"""
TABLE = "ID,HIGH,NOTE\na,1.50,<b>\nb,2,\n"


@pytest.fixture
def path(tmp_path):
    write_files(tmp_path, {"x.yaml": SPEC, "t.csv": TABLE})
    return tmp_path / "x.yaml"


def list_changes(document):
    (sheet,) = (each for each in document.sheets if each.title == "Changes")
    return [format_lines(row.cells[0]).removeprefix("• ") for row in sheet.rows]


def test_a_rule_table_is_printed_as_text(path):
    document = yamaa.mapping(path, path.with_name("mapping.xlsx"))
    (sheet,) = (each for each in document.sheets if each.title == "Rules in t.csv")
    assert [sheet.columns, *(row.cells for row in sheet.rows)] == [line.split(",") for line in TABLE.splitlines()]
    assert "&lt;b&gt;" in document.to_html()


@pytest.mark.parametrize(
    ("table", "is_same"),
    [
        (TABLE.replace("\n", "\r\n").replace("a,", '"a",'), True),
        (TABLE.replace("1.50", "1.6"), False),
        (TABLE.replace("<b>", "c"), False),
        (TABLE + "c,3,\n", False),
    ],
)
def test_the_hash_covers_the_values(table, is_same, path):
    before = yamaa.mapping(path).hash
    path.with_name("t.csv").write_bytes(table.encode())
    assert (yamaa.mapping(path).hash == before) == is_same


def test_an_unmarked_table_is_not_hashed(path):
    write_files(path.parent, {"x.yaml": SPEC.replace(", rule_table: true", "")})
    before = yamaa.mapping(path).hash
    path.with_name("t.csv").unlink()
    assert yamaa.mapping(path).hash == before


def test_a_table_that_is_too_long_or_missing_is_refused(path, monkeypatch):
    monkeypatch.setattr(rule_tables, "MAX_RULE_TABLE_ROWS", 1)
    for expected in ("invalid_size", "resource_path_missing"):
        with pytest.raises(yamaa.Error) as raised:
            yamaa.mapping(path)
        assert get_conditions(raised.value) == [expected]
        path.with_name("t.csv").unlink(missing_ok=True)


def test_since_lists_the_changed_rows_and_marks_their_readers(path, run_git):
    run_git("add", "-A")
    run_git("commit", "-m", "Start")
    write_files(path.parent, {"t.csv": "ID,HIGH,NOTE\na,1.6,<b>\nc,3,\n"})
    document = yamaa.mapping(path, since="HEAD")
    assert list_changes(document) == [
        't.csv, rule table row ID "a": HIGH was "1.50" and is now "1.6".',
        't.csv, rule table row ID "c": added, with ID "c", HIGH "3".',
        't.csv, rule table row ID "b": removed, with ID "b", HIGH "2".',
    ]
    assert [row.changed for row in document.sheets[0].rows] == [False, True]


def test_the_history_reads_a_table_that_has_since_been_renamed(path, run_git):
    run_git("add", "-A")
    run_git("commit", "-m", "Start")
    first_hash = yamaa.mapping(path).hash
    run_git("mv", "t.csv", "u.csv")
    write_files(path.parent, {"x.yaml": SPEC.replace("t.csv", "u.csv")})
    run_git("commit", "-am", "Rename")
    assert first_hash in format_lines(yamaa.mapping(path).sheets[-1].rows[0].cells[3])


def test_a_repeated_key_is_extended_by_further_columns():
    table = rule_tables.RuleTable("", ("A", "B", "C"), (("x", "1", "k"), ("y", "1", "k"), ("x", "2", "m")), ("C",))
    assert table.name_rows() == ['C "k", A "x"', 'C "k", A "y"', 'C "m"']

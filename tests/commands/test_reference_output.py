"""What the commands of yamaa 1.0.0 print for a program, and their exit statuses."""

import io
import json
import re
import sys

import pytest
from kit import PARENT_SPEC, write_files

import yamaa

WARNING = "verifications: [{row_count: {max: 1, severity: warning}}]"
FILES = {
    "x.yaml": PARENT_SPEC,
    "a.csv": "N,S\n1,a\n2,b\n",
    "project.yaml": 'yamaa: "1.0"\ntype: project\nadam: {specs: [x.yaml]}',
    "fragment.yaml": "domain: X",
    "broken.yaml": "parent: x.yaml\ncolumns: [{name: V, derivation: \N{MICRO SIGN}}]",
    "warned.yaml": f"parent: x.yaml\noutput: {{report: r.csv}}\n{WARNING}",
    "terms.yaml": 'yamaa: "1.0"\ntype: codelists',
}
ISSUE_KEYS = "command path status issues"


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, FILES).parent)


@pytest.mark.parametrize(
    ("command", "status", "pattern"),
    [
        ("check x.yaml --no-headers", 0, "yamaa check of x.yaml: succeeded, 0 issues, 2 unverified fields"),
        ("check broken.yaml", 1, r"yamaa check of broken.yaml: failed, 1 issue\nbroken.yaml:.* \[\w+, [A-Z]+-\d+\]"),
        ("run x.yaml --threads 1", 0, r"yamaa run of x.yaml: succeeded, 2 rows x 2 columns, 0 issues\n\S+x\.csv"),
        ("run broken.yaml", 1, r"yamaa run of broken.yaml: failed, no output, 1 issue\nbroken.yaml:.*"),
        ("run warned.yaml", 0, r".*, 1 warning\nwarning: .* \[row_count_failed, CHECK-13\]\n.*r\.csv\n.*x\.csv"),
        ("run project.yaml", 0, r"yamaa project run of .*, 1 specification, 0 issues\n  X  succeeded  2 rows .*\n.*"),
        ("run project.yaml --section other", 1, r"cannot select section other: .*\[unknown_section, PROJECT-\d+\]"),
        ("run none.yaml", 1, "cannot read none.yaml: .*"),
        (f"check {'a' * 300}", 1, "cannot read .*"),
        ("submission project.yaml", 1, r"yamaa submission of project.yaml: failed, 1 issue\ncreated: [\dT:-]+\n.*"),
        ("schema other", 1, r"cannot give the schema of other: .*\[unexpected_file_type, SCHEMA-2\]"),
        ("lint x.yaml terms.yaml", 1, r"(x.yaml:\d+:\d+: missing_label .*\n){2}2 lint findings in 1 of 2 files"),
        ("conditions", 0, r"(?s).*\nconversion_failed\terror\tconvert, validation\tCOLUMN-13, .*"),
        ("--version", 0, r"version: .*\nlanguage versions: 1.0\nfeatures: .*\nhost: python\nhost version: .*\n.*"),
        ("run --unknown --help", 0, r"(?s)Usage: yamaa run .*"),
    ],
)
def test_a_command_prints_its_result_to_standard_output(capsys, command, status, pattern):
    assert yamaa.cli(command.split()) == status
    assert re.fullmatch(f"{pattern}\n", output := capsys.readouterr().out), output


@pytest.mark.parametrize(
    "command",
    ["run x.yaml --threads 0", "check terms.yaml", "run x.yaml --spec X", "submission x.yaml", "run --host r", "other"],
)
def test_a_usage_error_exits_with_2(capsys, command):
    assert yamaa.cli(command.split()) == 2
    output, errors = capsys.readouterr()
    assert (output, bool(re.fullmatch(r"yamaa: .*\nrun 'yamaa --help' for usage\n", errors))) == ("", True)


@pytest.mark.parametrize(
    ("command", "keys"),
    [
        ("check none.yaml", f"{ISSUE_KEYS} spec unverified"),
        ("run none.yaml", f"{ISSUE_KEYS} spec section host members warnings paths"),
        ("submission none.yaml", f"{ISSUE_KEYS} section created paths"),
        ("resolve none.yaml", f"{ISSUE_KEYS} spec"),
        ("read-odm none.xml items.csv", f"{ISSUE_KEYS} rows paths"),
        ("lint none.yaml", "command status findings issues paths"),
        ("schema other", "command type status issues"),
    ],
)
def test_a_refusal_prints_the_keys_of_its_command_as_canonical_json(capsys, command, keys):
    assert yamaa.cli([*command.split(), "--format", "json"]) == 1
    document = json.loads(output := capsys.readouterr().out)
    assert output == json.dumps(document, sort_keys=True, separators=(",", ":")) + "\n"
    assert set(keys.split()) <= set(document)


def test_only_a_project_run_has_members_and_a_warning_counts_its_failures(capsys):
    for path in "project.yaml", "warned.yaml":
        assert yamaa.cli(["--format", "json", "run", path]) == 0
    project, spec = map(json.loads, capsys.readouterr().out.splitlines())
    assert [(each["name"], each["rows"], each["columns"]) for each in project["members"]] == [("X", 2, 2)]
    assert (spec["members"], spec["warnings"][0]["context"]["failure_count"]) == ([], 1)


def test_resolve_prints_json_in_which_an_origin_is_an_object(capsys):
    assert yamaa.cli(["resolve", "x.yaml"]) == 0
    assert json.loads(capsys.readouterr().out)["entries"][0]["origins"]["/domain"]["line"] == 3


def test_verbose_prints_the_events_the_partitions_and_the_timings(capsys):
    assert yamaa.cli(["run", "x.yaml", "--verbose"]) == 0
    pattern = r"x.yaml: preparation start\n.*end: succeeded\nx.yaml: partitions whole_table 1\nname\tphase\t.*"
    assert re.fullmatch(pattern, capsys.readouterr().err, re.DOTALL)


def test_a_terminal_shows_each_issue_once_with_its_source_line(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert [yamaa.cli(["run", path]) for path in ("x.yaml", "broken.yaml")] == [0, 1]
    output, errors = capsys.readouterr()
    assert output.splitlines()[1:] == ["wrote x.csv", "yamaa run of broken.yaml: failed, no output, 1 issue"]
    assert "^" in errors


def test_a_redirect_receives_utf_8_whatever_its_encoding(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(buffer := io.BytesIO(), "ascii", newline="\r\n"))
    assert yamaa.cli(["schema", "\N{MICRO SIGN}"]) == 1
    assert re.fullmatch("cannot give the schema of \N{MICRO SIGN}: .*]\n", buffer.getvalue().decode())


def test_a_failed_write_to_standard_output_exits_with_2(capsys, monkeypatch):
    class ClosedPipe(io.StringIO):
        def write(self, text):
            raise BrokenPipeError(32, "Broken pipe")

    monkeypatch.setattr(sys, "stdout", ClosedPipe())
    assert yamaa.cli(["--version"]) == 2
    assert capsys.readouterr().err == "yamaa: cannot write to standard output: Broken pipe\n"

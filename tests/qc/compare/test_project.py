import json

import pytest
from click.testing import CliRunner

import yamaa
from yamaa.commands.main import main

SPEC = """yamaa: "1.0"
type: spec
domain: {domain}
keys: [ID]
input: {{RAW: {{path: raw.csv, types: {{X: float}}}}}}
output: {{path: out/{domain}.csv, columns: [ID, X], decimals: 1}}
columns:
  - {{name: ID, type: str, label: Subject, derivation: RAW.ID}}
  - {{name: X, type: float, label: Result, derivation: RAW.X}}
"""
EQUAL, CHANGED = "ID,X\n002,2\n001,1.3\n", "ID,X\n002,\n001,1.25\n"


@pytest.fixture
def compare_study(tmp_path, saved):
    """Compare a project of DM and ADSL with the given QC files. By default, each is equal to its dataset."""
    saved("project.yaml", 'yamaa: "1.0"\ntype: project\nsdtm: {specs: [DM.yaml]}\nadam: {specs: [ADSL.yaml]}\n')
    saved("raw.csv", "ID,X\n001,1.25\n002,2\n")
    for domain in "DM", "ADSL":
        saved(f"{domain}.yaml", SPEC.format(domain=domain))

    def compare_with_files(files=(), accepted=None, **options):
        for name, content in ({"sdtm/dm.csv": EQUAL, "ADSL.csv": EQUAL} | dict(files)).items():
            if content is not None:
                saved(f"qc/{name}", content)
        path = accepted and saved("accepted.yaml", accepted)
        return yamaa.compare_project(tmp_path, tmp_path / "qc", accepted=path, **options)

    return compare_with_files


def get_statuses(result):
    return {name: dataset.status for name, dataset in result.datasets.items()}


def test_each_dataset_is_compared_by_its_keys_as_it_would_be_saved(compare_study, tmp_path):
    result = compare_study({"adsl.sas": "", ".hidden/x.csv": ""})
    assert (result.passed, get_statuses(result)) == (True, {"DM": "equal", "ADSL": "equal"})
    assert result.unread_files == ["adsl.sas"]
    assert not (tmp_path / "out").exists()


def test_a_stale_saved_dataset_does_not_pass(compare_study, saved, tmp_path):
    yamaa.project(tmp_path / "project.yaml").update()
    saved("raw.csv", "ID,X\n001,1.25\n002,3\n")
    assert compare_study().datasets["DM"].comparison.cells == {"X": 1}


@pytest.mark.parametrize(
    ("files", "statuses"),
    [
        ({"ADSL.csv": None}, {"ADSL": "differs"}),
        ({"adae.csv": EQUAL}, {"ADSL": "equal", "ADAE": "differs"}),
        ({"ADSL.csv": "SUBJECT,X\n"}, {"ADSL": "error"}),
        ({"ADSL.csv": None, "adsl.xpt": "damaged"}, {"ADSL": "error"}),
        ({"old/adsl.csv": CHANGED}, {"ADSL (ADSL.csv)": "equal", "ADSL (old/adsl.csv)": "differs"}),
    ],
)
def test_no_dataset_or_file_is_skipped(compare_study, files, statuses):
    result = compare_study(files)
    assert (result.passed, get_statuses(result)) == (False, {"DM": "equal", **statuses})


def test_a_dataset_that_fails_to_build_is_an_error_and_obsoletes_no_entry(compare_study, saved):
    saved("ADSL.yaml", SPEC.format(domain="ADSL").replace("RAW.X", "RAW.Y"))
    result = compare_study(accepted="- {dataset: ADSL, column: X, reason: R}")
    assert (get_statuses(result), result.obsolete_entries) == ({"DM": "equal", "ADSL": "error"}, [])


def test_options_apply_to_every_dataset_and_a_section_selects_some(compare_study):
    assert compare_study({"ADSL.csv": CHANGED}, ignore="X")
    result = compare_study(
        accepted="- {dataset: ADSL, column: X, reason: R}", section="sdtm", files={"ADSL.csv": CHANGED}
    )
    assert (result.passed, get_statuses(result)) == (True, {"DM": "equal"})
    with pytest.raises(yamaa.Error, match="Y is not a column of any dataset"):
        compare_study(absolute={"Y": 1})


@pytest.mark.parametrize(
    ("fields", "accepted_count", "is_obsolete"),
    [
        ("column: X", 2, False),
        ("column: X, count: 2", 2, False),
        ("column: X, count: 1", 0, True),
        ("column: X, keys: {ID: 001}, a: 1.3, b: 1.25", 1, False),
        ("column: X, keys: {ID: 001}, a: 1.3, b: 1.2", 0, True),
        ("column: X, b: null", 1, False),
        ("keys: {ID: 1}", 0, True),
        ("column: ID", 0, True),
        ("kind: row_only_in_a", 0, True),
    ],
)
def test_an_entry_accepts_exactly_what_it_describes(compare_study, fields, accepted_count, is_obsolete):
    result = compare_study({"ADSL.csv": CHANGED}, f"- {{dataset: adsl, {fields}, reason: Unrounded in QC}}")
    adsl = result.datasets["ADSL"]
    assert (adsl.accepted_count, adsl.open_count) == (accepted_count, 2 - accepted_count)
    assert [entry.condition for entry in result.obsolete_entries] == ["obsolete_acceptance"] * is_obsolete
    assert result.passed == (accepted_count == 2)
    assert "Unrounded in QC" in result.to_text()


def test_rows_columns_and_datasets_can_be_accepted(compare_study):
    accepted = """
- {dataset: DM, kind: dataset_only_in_a, reason: Not double-programmed}
- {dataset: ADSL, kind: row_only_in_b, keys: {ID: "003"}, reason: Screen failure}
- {dataset: ADSL, kind: column_only_in_b, column: TMP, reason: Scratch variable}
"""
    assert compare_study({"sdtm/dm.csv": None, "ADSL.csv": "ID,X,TMP\n001,1.3,\n002,2,\n003,3,\n"}, accepted)


@pytest.mark.parametrize(
    ("accepted", "words"),
    [
        ("dataset: ADSL", "must be a list"),
        ("- {dataset: ADSL, column: X, reason: ' '}", "needs a reason"),
        ("- {dataset: ADSL, reason: R}", "needs a column, keys or a kind"),
        ("- {dataset: ADSL, colum: X, reason: R}", "Did you mean column"),
        ("- {dataset: ADSL, kind: row, reason: R}", "kind must be one of"),
        ("- {dataset: ADSL, keys: [ID], reason: R}", "keys must be a mapping"),
    ],
)
def test_an_invalid_entry_is_located(compare_study, accepted, words):
    with pytest.raises(yamaa.Error, match=f"(?s)accepted.yaml:1.*{words}"):
        compare_study(accepted=accepted)


def test_the_command_compares_a_project(compare_study, saved, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(
            main, ["--format", "json", "compare", *map(str, [tmp_path, tmp_path / "qc", *arguments])]
        )

    compare_study({"ADSL.csv": CHANGED})
    failed = run()
    [finding] = json.loads(failed.output)["datasets"]["ADSL"]["findings"]
    assert (failed.exit_code, finding["column"], finding["count"]) == (1, "X", 2)
    accepted = saved("accepted.yaml", "- {dataset: ADSL, column: X, reason: R}")
    assert run("--accepted", accepted, "-o", tmp_path / "report.json").exit_code == 0
    assert json.loads((tmp_path / "report.json").read_text())["passed"]
    assert run("--keys", "ID").exit_code == 2


@pytest.mark.parametrize("width", [1366, 375])
def test_the_page_shows_every_difference_as_text(compare_study, page, tmp_path, width):
    markup = "<img src=x onerror=alert(1)>"
    files = {"ADSL.csv": f"ID,X\n001,{markup}\n002,{'9' * 200}\n"}
    result = compare_study(files, f"- {{dataset: DM, column: X, reason: '{markup}'}}")
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(result.save(tmp_path / "report.html", examples=1).as_uri())
    page.get_by_role("link", name="ADSL").click()
    assert page.url.endswith("#ADSL") and page.locator("img").count() == 0
    assert page.get_by_role("cell", name=markup).is_visible() and page.get_by_role("cell", name="002").count() == 0
    page.get_by_text("Show 1 more").press("Enter")
    assert page.get_by_role("cell", name="002").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width

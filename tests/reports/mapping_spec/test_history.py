import pytest
from kit import get_conditions, write_files

import yamaa
from yamaa.describe.lines import format_lines
from yamaa.reports.review_site.page_models import load_study_pages

BASE = """
domain: ADX
keys: [ID]
input: {A: a.csv}
output: {path: x.csv, columns: [ID, V]}
columns:
- {name: ID, type: str, label: Identifier, derivation: A.ID}
- {name: V, type: str, derivation: {mapping: {source: A.V, dict: dict.yaml}}}
"""
FILES = {"adam/spec.yaml": "parent: ../base.yaml", "base.yaml": BASE, "dict.yaml": "a: x\nb: y"}


@pytest.fixture
def commit_files(run_git, tmp_path):
    def commit_files(subject, files, **options):
        if files:
            write_files(tmp_path, files)
        run_git("add", "-A")
        run_git("commit", "-m", subject, **options)

    commit_files("Start", FILES)
    return commit_files


def describe_versions(path):
    """Return the description of each version, without its hash."""
    rows = yamaa.mapping(path).sheets[-1].rows
    return [[str(line).strip() for line in row.cells[3] if line.marker != "Hash:"] for row in rows]


def test_a_version_has_a_date_author_hash_and_empty_sign_off(commit_files, tmp_path):
    document = yamaa.mapping(tmp_path / "adam")
    (row,) = document.sheets[-1].rows
    assert row.cells[0].startswith("1 (")
    assert [*map(format_lines, row.cells[1:])] == [
        "2025-03-04", "Author É", f"Start\nFirst version.\nHash: {document.hash}", "", "",
    ]  # fmt: skip


def test_each_semantic_change_is_described_as_a_version(commit_files, run_git, tmp_path):
    commit_files("Comment", {"base.yaml": BASE + "# why\n"})
    commit_files("Other work", {"notes.txt": "x"})
    commit_files("Recode", {"dict.yaml": "a: x\nb: z"})
    run_git("mv", "adam/spec.yaml", "adam/adx.yaml")
    commit_files("Rename", {})
    commit_files("Break", {"base.yaml": BASE.replace("A.ID", "(")})
    commit_files("Mend", {"base.yaml": BASE.replace("Identifier", "Subject").replace("[ID, V]", "[V, ID]")})
    write_files(
        tmp_path,
        {
            "base.yaml": BASE.replace("Identifier", "Subject").replace("V]", "W]")
            + "- {name: W, type: int, derivation: 1}"
        },
    )
    assert describe_versions(tmp_path / "adam/adx.yaml") == [
        ["Start", "First version."],
        ["Recode", "• ADX.V: Computational Method changed.", "Was:", '• "b" gives "y"', "Now:", '• "b" gives "z"'],
        ["Break", "This version cannot be read. Its changes are listed with the next one that can."],
        [
            "Mend",
            "These changes include those of the unreadable versions above.",
            '• ADX.ID: Variable Label was "Identifier" and is now "Subject".',
            "• ADX: the order of the variables is now V and ID.",
        ],
        ["Not yet committed.", "• ADX.W: added.", "Set to 1.", "• ADX.V: removed."],
    ]


def test_a_layer_that_is_no_longer_used_keeps_its_history(commit_files, run_git, tmp_path):
    commit_files("Label", {"base.yaml": BASE.replace("Identifier", "Subject")})
    run_git("rm", "base.yaml")
    commit_files(
        "Flatten", {"adam/spec.yaml": BASE.replace("Identifier", "Subject").replace("dict.yaml", "../dict.yaml")}
    )
    assert [version[0] for version in describe_versions(tmp_path / "adam")][:2] == ["Start", "Label"]


def test_project_history_includes_datasets_and_codelists(commit_files, tmp_path):
    project = 'yamaa: "1.0"\ntype: project\ncodelists: [{codelists: [{id: NY, name: Yes or no, items: [N]}]}]\n'
    commit_files("Project", {"project.yaml": project + "adam: {specs: [adam/spec.yaml]}"})
    more = {"project.yaml": project.replace("[N]", "[N, Y]") + "adam: {specs: [adam/spec.yaml, b.yaml]}"}
    commit_files("More", more | {"b.yaml": BASE.replace("ADX", "ADY").replace("x.csv", "y.csv")})
    assert describe_versions(tmp_path) == [
        ["Project", "First version."],
        ["More", "• ADY: added.", '• Codelist NY, value "Y": added.'],
    ]


def test_without_git_there_is_a_draft_to_sign(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert describe_versions(write_files(tmp_path, FILES)) == [
        ["No git history could be read for this specification: git could not be started."]
    ]


def test_since_marks_the_rows_that_changed(commit_files, run_git, tmp_path):
    run_git("tag", "signed")
    commit_files("Recode", {"dict.yaml": "a: x"})
    write_files(tmp_path, {"base.yaml": BASE.replace("V]", "V, W]") + "- {name: W, type: int, derivation: 1}"})
    document = yamaa.mapping(tmp_path / "adam", since="signed")
    mapping = document.sheets[0]
    assert mapping.columns[-1] == "Since signed"
    assert [(row.cells[-1], row.changed) for row in mapping.rows] == [("", False), ("Changed", True), ("New", True)]
    assert document.to_html().count('class="changed"') == 2
    assert format_lines(document.sheets[-2].rows[0].cells[0]).splitlines()[1:] == [
        "    Was:",
        '        • "b" gives "y"',
    ]


@pytest.mark.parametrize("revision", ["unheard-of", "--all", ""])
def test_an_unknown_revision_is_rejected(revision, commit_files, tmp_path):
    with pytest.raises(yamaa.Error) as raised:
        yamaa.mapping(tmp_path / "adam", since=revision)
    assert get_conditions(raised.value) == ["unknown_revision"]


def test_a_label_that_is_copied_through_two_datasets_changes_in_each(commit_files, tmp_path):
    def make_copying_spec(name, source):
        head = f"domain: {name}\nkeys: [ID]\noutput: {{path: {name}.csv, columns: [ID]}}\n"
        link = f"input: {{S: {{path: {source}.csv, schema: {source}.yaml}}}}\n"
        return head + link + "columns: [{copy: {dataset: S, columns: [ID]}}]"

    first = BASE.replace("[ID, V]", "[ID]").replace("x.csv", "ADX.csv")
    commit_files(
        "Chain",
        {"ADX.yaml": first, "ADY.yaml": make_copying_spec("ADY", "ADX"), "ADZ.yaml": make_copying_spec("ADZ", "ADY")},
    )
    commit_files("Label", {"ADX.yaml": first.replace("Identifier", "Subject")})
    assert describe_versions(tmp_path / "ADZ.yaml")[1:] == [
        ["Label", '• ADZ.ID: Variable Label was "Identifier" and is now "Subject".']
    ]


def list_authors(path):
    return [row.cells[2] for row in yamaa.mapping(path).sheets[-1].rows]


@pytest.mark.parametrize(
    "variables",
    [{"GIT_DIR": "{root}/.git"}, {"GIT_DIR": ".git", "GIT_INDEX_FILE": ".git/index"}, {"GIT_ICASE_PATHSPECS": "1"}],
)
def test_the_environment_of_a_git_hook_does_not_hide_the_history(variables, commit_files, tmp_path, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(root=tmp_path))
    assert list_authors(tmp_path / "adam") == ["Author É"]


def test_a_work_tree_that_only_the_environment_names_has_its_history(commit_files, tmp_path, monkeypatch):
    (tmp_path / ".git").rename(tmp_path / "store")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "store"))
    monkeypatch.setenv("GIT_WORK_TREE", str(tmp_path))
    assert list_authors(tmp_path / "adam") == ["Author É"]


def test_a_shallow_clone_credits_nobody_with_its_oldest_version(commit_files, run_git, tmp_path):
    commit_files("Notes", {"notes.txt": "x"}, author="Bystander")
    commit_files("Recode", {"dict.yaml": "a: x"}, author="Editor")
    run_git("clone", "--depth", "2", tmp_path.as_uri(), "clone")
    assert list_authors(tmp_path / "clone/adam") == ["", "Editor"]
    (oldest,), _ = describe_versions(tmp_path / "clone/adam")
    assert oldest.startswith("The history is incomplete, because this is a shallow clone.")


def test_a_merge_credits_the_authors_of_the_merged_commits(commit_files, run_git, tmp_path):
    run_git("switch", "-c", "topic")
    commit_files("Recode", {"dict.yaml": "a: x"}, author="Editor")
    run_git("switch", "main")
    commit_files("Label", {"base.yaml": BASE.replace("Identifier", "Subject")})
    run_git("merge", "topic", "-m", "Merge", author="Integrator")
    assert list_authors(tmp_path / "adam") == ["Author É", "Author É", "Editor"]
    subject, merger, merged_commit, *_ = describe_versions(tmp_path / "adam")[-1]
    assert (subject, merger, merged_commit[10:]) == ("Merge", "Integrator merged:", ", 2025-03-04, Editor: Recode")


def test_since_marks_a_variable_that_changed_through_a_working_variable(commit_files, run_git, tmp_path):
    method = "submission: {method: {description: At least 65.}}"
    spec = BASE.replace("[ID, V]", "[ID, V, W, X]") + (
        "- {name: LIMIT, type: int, derivation: 65}\n"
        f"- {{name: W, type: int, derivation: LIMIT + 1, {method}}}\n"
        f"- {{name: X, type: int, derivation: W, {method}}}\n"
    )
    commit_files("Limit", {"base.yaml": spec})
    write_files(tmp_path, {"base.yaml": spec.replace("n: 65", "n: 75")})
    sheets = {sheet.title: sheet for sheet in yamaa.mapping(tmp_path / "adam", since="HEAD").sheets}
    assert [row.cells[-1] for row in sheets["Mapping"].rows] == ["", "", *["Changed through LIMIT"] * 2]
    assert [format_lines(row.cells[0]) for row in sheets["Changes"].rows[1:]] == [
        '• ADX.W: the rule changed, but the author\'s method still says "At least 65."'
    ]


def test_histories_that_are_read_together_equal_those_read_alone(commit_files, run_git, tmp_path):
    def make_spec(name, label):
        return BASE.replace("ADX", name.upper()).replace("x.csv", f"{name}.csv").replace("Identifier", label)

    project = 'yamaa: "1.0"\ntype: project\nadam: {specs: [b.yaml, c.yaml]}'
    commit_files("Add", {"project.yaml": project, "b.yaml": make_spec("b", "B1"), "c.yaml": make_spec("c", "C1")})
    commit_files("Change B", {"b.yaml": make_spec("b", "B2")})
    commit_files("Break C", {"c.yaml": make_spec("c", "C1").replace("A.ID", "(")})
    commit_files("Recode", {"dict.yaml": "a: x\nb: z"})
    commit_files("Mend C", {"c.yaml": make_spec("c", "C2")})
    run_git("mv", "b.yaml", "renamed.yaml")
    commit_files("Rename B", {"project.yaml": project.replace("b.yaml", "renamed.yaml")})
    specs = yamaa.project(tmp_path / "project.yaml").specs()
    sheets = {page.name: page.specs[0].document.sheets[-1] for page in load_study_pages(tmp_path, [])}
    assert sheets == {name: yamaa.mapping(spec).sheets[-1] for name, spec in specs.items()}
    assert {name: [row.cells[3][0].text for row in sheet.rows] for name, sheet in sheets.items()} == {
        "B": ["Add", "Change B", "Recode"],
        "C": ["Add", "Break C", "Recode", "Mend C"],
    }

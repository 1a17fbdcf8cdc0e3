"""Saved reviews and the review hash."""

from collections import namedtuple

import pytest
from kit import write_files

import yamaa
from yamaa.reports.review_site.reviews import compute_review_status, read_reviews

Page = namedtuple("Page", ["name", "hash"])
CURRENT, OLD, OTHER = Page("ADSL", "new"), Page("ADSL", "old"), Page("ADAE", "new")


@pytest.mark.parametrize(
    ("reviews", "state"),
    [
        ([], "Not reviewed"),
        ([(CURRENT, "A"), (OTHER, "B")], "In review"),
        ([(CURRENT, "A"), (CURRENT, "B")], "Passed"),
        ([(CURRENT, "Reviewer A"), (CURRENT, " reviewer  a")], "In review"),
        ([(CURRENT, "A"), (CURRENT, "B"), (CURRENT, "C", "disagree")], "Dissent"),
        ([(CURRENT, "A"), (CURRENT, "B", "agree", 2), (CURRENT, "B", "disagree", 1)], "Passed"),
        ([(CURRENT, "A"), (CURRENT, "B", "disagree", 1), (CURRENT, "B", "agree", 1)], "Dissent"),
        ([(CURRENT, "J. Smith"), (CURRENT, "J.Smith"), (CURRENT, "SMITH, J")], "In review"),
        ([(CURRENT, "J. Smith"), (CURRENT, "K. Smith")], "Passed"),
        ([(CURRENT, "A"), (CURRENT, "B"), (CURRENT, "C", "disagree", 1), (OLD, "C", "agree", 2)], "Dissent"),
        ([(OLD, "A"), (OLD, "B")], "Outdated"),
        ([(CURRENT, "A"), (CURRENT, "B"), (OLD, "C", "disagree")], "Passed"),
    ],
)
def test_two_current_approvals_without_dissent_pass(save_review, tmp_path, reviews, state):
    parsed_reviews, warnings = read_reviews([save_review(tmp_path, *each) for each in reviews])
    assert (compute_review_status(parsed_reviews, *CURRENT).state, warnings) == (state, [])


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"version": 2}, "format version 2"),
        ({"format": "other"}, "not yamaa-review"),
        ({"answers": []}, "must answer each"),
        ({"answers": [1]}, "field id"),
        ({"answer": "maybe"}, "must answer each"),
        ({"date": "today"}, "today"),
        ({"hash": None}, "field hash"),
    ],
)
def test_an_invalid_review_is_reported_and_not_counted(save_review, tmp_path, overrides, expected_message):
    parsed_reviews, (warning,) = read_reviews([save_review(tmp_path, CURRENT, "A", **overrides)])
    assert parsed_reviews == [] and expected_message in warning.message
    assert warning.condition == "review_unreadable"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_review_that_an_editor_saved_is_read(save_review, tmp_path, encoding):
    path = save_review(tmp_path, CURRENT, "A")
    path.write_text(path.read_text(), encoding=encoding)
    assert read_reviews([path])[0][0].reviewer == "A"


def test_reviews_are_found_in_each_directory_and_unreadable_ones_are_listed(write_study, save_review, tmp_path):
    path, site = write_study(), tmp_path / "site"
    page = yamaa.review(path, site).pages[0]
    assert page.hash == yamaa.mapping(path).hash
    for name, directory in zip(
        "ABCD", [site, site / "reviews", path.parent / "reviews", tmp_path / "mail"], strict=True
    ):
        save_review(directory, page, name)
    (site / "review-cut.json").write_text("{")
    built = yamaa.review(path, site, reviews=tmp_path / "mail")
    assert len(built.pages[0].review_status.approvals) == 4 and b"review-cut.json" in built.files["index.html"]


@pytest.mark.parametrize(
    ("file", "old", "new", "outdates"),
    [
        ("input/dm.csv", "001,M", "001,F", True),
        ("expected/lb.csv", "HIGH", "LOW", True),
        ("benchmark.yaml", "A test may", "A test must", True),
        ("prompts/full.md", "LBNRIND", "LBIND", True),
        ("solutions/result.py", "HIGH", "LOW", True),
        ("benchmark.yaml", "draft", "finalized", False),
        ("spec.yaml", "columns:\n", "# a comment\ncolumns:\n", False),
        ("input/dm.csv", "\n", "\r\n", False),
    ],
)
def test_only_a_semantic_edit_outdates_a_benchmarks_reviews(copy_benchmark, tmp_path, file, old, new, outdates):
    before, after = (
        yamaa.review(copy_benchmark(edits=each), tmp_path / "site", data=False) for each in ([], [(file, old, new)])
    )
    assert (before.pages[0].hash != after.pages[0].hash) == outdates


def make_spec(name, source, derivation):
    return f"""
        domain: {name}
        keys: [N]
        input: {{IN: {source}}}
        output: {{path: {name}.csv, columns: [N]}}
        columns: [{{name: N, type: int, label: Number, derivation: {derivation}}}]
    """


CHAIN = {
    "project.yaml": 'yamaa: "1.0"\ntype: project\nfunctions: [f.yaml]\nadam: {specs: [a.yaml, b.yaml, c.yaml]}',
    "a.yaml": make_spec("A", "{path: in.csv, types: {N: int}}", "IN.N + 1"),
    "b.yaml": make_spec("B", "{path: A.csv, schema: a.yaml}", "{function: {name: twice, args: {x: IN.N}}}"),
    "c.yaml": make_spec("C", "{path: B.csv, schema: b.yaml}", "IN.N + 3"),
    "f.yaml": """
        yamaa: "1.0"
        type: function
        name: twice
        description: Doubles a number.
        params: [{name: x, type: int}]
        returns: int
        implementations: {python: reviewed_code.twice}
        tests:
          - {id: a, covers: [normal, boundary], args: {x: 1}, result: 2}
          - {id: b, covers: ["short-circuit-missing:x"], args: {x: null}, result: null}
    """,
    "reviewed_code.py": "def twice(x):\n    return 2 * x\n",
    "in.csv": "N\n7\n",
}


@pytest.mark.parametrize(
    ("file", "old", "new", "outdated"),
    [
        ("a.yaml", "+ 1", "+ 2", "ABC"),
        ("c.yaml", "+ 3", "+ 4", "C"),
        ("f.yaml", "Doubles", "Halves", "BC"),
        ("reviewed_code.py", "2 * x", "x * x + 1", "BC"),
        ("a.yaml", "keys: [N]", "keys: [N]  # a comment", ""),
        ("in.csv", "7", "8", ""),
    ],
)
def test_an_edit_outdates_the_reviews_of_all_dependent_datasets(tmp_path, file, old, new, outdated):
    before, after = (
        yamaa.review(write_files(tmp_path / name, files), tmp_path / "site", data=False)
        for name, files in (("before", CHAIN), ("after", CHAIN | {file: CHAIN[file].replace(old, new)}))
    )
    assert not after.warning_diagnostics
    assert "".join(a.name for a, b in zip(before.pages, after.pages, strict=True) if a.hash != b.hash) == outdated


@pytest.mark.parametrize("directory", ["study", "study/review", "site/signed", "reviews"])
def test_a_review_in_a_directory_that_is_not_read_gives_a_warning(write_study, save_review, tmp_path, directory):
    path = write_study()
    file = save_review(tmp_path / directory, yamaa.review(path, tmp_path / "site").pages[0], "A")
    site = yamaa.review(path, tmp_path / "site")
    assert [(each.condition, each.location.file) for each in site.warning_diagnostics] == [("review_ignored", file)]
    assert site.pages[0].review_status.state == "Not reviewed" and file.name.encode() in site.files["index.html"]


def test_a_missing_reviews_directory_is_rejected(write_study, tmp_path):
    with pytest.raises(yamaa.Error, match="`reviews` is not a directory"):
        yamaa.review(write_study(), tmp_path / "site", reviews=tmp_path / "mail")
    assert not (tmp_path / "site").exists()


def test_a_dataset_has_one_hash_alone_and_in_its_project(tmp_path):
    project_site = yamaa.review(write_files(tmp_path, CHAIN), tmp_path / "site", data=False)
    assert yamaa.review(tmp_path / "c.yaml", tmp_path / "site", data=False).pages[0].hash == project_site.pages[2].hash

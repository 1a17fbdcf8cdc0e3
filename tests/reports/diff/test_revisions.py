import pytest
from kit import get_conditions, write_files

import yamaa

RAISE_LIMIT = ("adsl.yaml", "derivation: 65", "derivation: 75")
CORRECT_AGE = ("raw/dm.csv", "S1,40", "S1,41")


@pytest.fixture
def commit_study(write_study, run_git):
    def commit_version(*edits, files=None):
        study = write_study("study", *edits, files=files)
        run_git("add", "-A")
        run_git("commit", "-m", "Version")
        return study

    return commit_version


def get_causes(result):
    return {row["column"]: row["cause"] for row in result.datasets["ADSL"].cells.to_pylist()}


def read_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def test_revisions_supply_rules_and_data_and_nothing_is_written(commit_study, tmp_path, monkeypatch):
    commit_study()
    study = commit_study(RAISE_LIMIT, CORRECT_AGE)
    tree, expected = read_tree(tmp_path), {"AGE": "data", "ELDERLY": "rule", "NEXT": "data"}
    assert get_causes(yamaa.diff("HEAD~", study)) == expected
    assert get_causes(yamaa.diff("HEAD~", "HEAD", project=study)) == expected
    monkeypatch.chdir(study)
    assert yamaa.diff("HEAD").equal
    assert read_tree(tmp_path) == tree


def test_untracked_data_come_from_the_working_tree_or_from_old_data(commit_study, write_study):
    commit_study(files={".gitignore": "raw/\n"})
    study, archive = write_study("study", RAISE_LIMIT, CORRECT_AGE), write_study("archive")
    result = yamaa.diff("HEAD", study)
    assert get_causes(result) == {"ELDERLY": "rule"}
    assert result.conclusion.endswith("Not compared, as git does not track them: 2 input files.")
    result = yamaa.diff("HEAD", study, old_data=archive)
    assert get_causes(result) == {"AGE": "data", "ELDERLY": "rule", "NEXT": "data"}
    assert [each.status for each in result.inputs.values()] == ["changed", "unchanged"]


def test_links_and_absolute_paths_lead_to_the_data_of_the_revision(commit_study, write_study, tmp_path):
    edits = ("adsl.yaml", "raw/dm", "current/dm"), ("adae.yaml", "raw/ae", (tmp_path / "study/raw/ae").as_posix())
    (write_study("study") / "current").symlink_to("raw", target_is_directory=True)
    commit_study(*edits)
    result = yamaa.diff("HEAD", write_study("study", *edits, CORRECT_AGE, ("raw/ae.csv", "S1,1", "S1,2")))
    assert [each.status for each in result.inputs.values()] == ["changed", "changed"]


def test_data_beside_the_repository_are_found(commit_study, tmp_path, tmp_path_factory):
    data = write_files(tmp_path_factory.mktemp("data"), {"dm.csv": "USUBJID,AGE,NOTE\nS2,70,b\n"})
    move = ("adsl.yaml", "raw/dm.csv", f"../../{data.parent.name}/dm.csv")
    commit_study(move)
    assert get_causes(yamaa.diff("HEAD~", commit_study(move, RAISE_LIMIT))) == {"ELDERLY": "rule"}


@pytest.mark.parametrize("revision", ["unheard-of", "--all", "no/such/directory"])
def test_an_unknown_revision_is_rejected(revision, commit_study):
    with pytest.raises(yamaa.Error) as raised:
        yamaa.diff(revision, commit_study())
    assert get_conditions(raised.value) == ["unknown_revision"]


def test_an_error_in_a_revision_names_the_revision_and_not_its_checkout(commit_study, write_study):
    commit_study(("adsl.yaml", "AGE + 1", "AEG + 1"))
    with pytest.raises(yamaa.Error, match=r"at revision HEAD: adsl\.yaml:\d+"):
        yamaa.diff("HEAD", write_study("study"))

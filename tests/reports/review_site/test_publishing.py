"""Writing the site's directory."""

import pytest
from kit import get_conditions

import yamaa
from yamaa.reports.review_site.publishing import MANIFEST_NAME, publish_site


def read_site_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.name != MANIFEST_NAME}


def test_only_unmodified_generated_files_are_replaced_or_removed(tmp_path):
    publish_site(tmp_path, {"index.html": b"1", "old.html": b"1", "signed.xlsx": b"1"})
    for name in "review-a.json", "signed.xlsx":
        (tmp_path / name).write_bytes(b"user data")
    for _ in range(2):
        assert [each.condition for each in publish_site(tmp_path, {"index.html": b"2"})] == ["stale_page"]
    assert read_site_files(tmp_path) == {"index.html": b"2", "review-a.json": b"user data", "signed.xlsx": b"user data"}


@pytest.mark.parametrize("was_generated", [False, True])
def test_a_conflicting_file_fails_the_build_before_any_write(tmp_path, was_generated):
    publish_site(tmp_path, {"adsl.xlsx": b"1"} if was_generated else {})
    (tmp_path / "adsl.xlsx").write_bytes(b"user data")
    with pytest.raises(yamaa.Error) as error:
        publish_site(tmp_path, {"index.html": b"2", "adsl.xlsx": b"2"})
    assert get_conditions(error.value) == ["output_not_ours"] and read_site_files(tmp_path) == {
        "adsl.xlsx": b"user data"
    }


def test_an_output_that_is_a_file_is_rejected(tmp_path):
    (tmp_path / "site").touch()
    with pytest.raises(yamaa.Error) as error:
        publish_site(tmp_path / "site", {"index.html": b""})
    assert get_conditions(error.value) == ["publication_failed"]

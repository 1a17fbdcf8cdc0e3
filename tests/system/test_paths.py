from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

import yamaa
from yamaa.system import host
from yamaa.system.paths import (
    get_path_key,
    is_inside_directory,
    is_same_file,
    make_relative_path,
)


@pytest.mark.parametrize(
    ("first", "second", "equal_on"),
    [
        ("dm.csv", "out/../dm.csv", {"linux", "macos", "windows"}),
        ("out/dm.csv", "OUT/DM.csv", {"macos", "windows"}),
        ("\u00c9.csv", "\u00e9.csv", {"macos", "windows"}),
        ("\u00e9.csv", "e\u0301.csv", {"macos"}),
        ("dm.csv", "ae.csv", set()),
    ],
)
@pytest.mark.parametrize("system", ["linux", "macos", "windows"])
def test_identity_of_absent_files_follows_the_file_system(tmp_path, monkeypatch, system, first, second, equal_on):
    monkeypatch.setattr(host, "SYSTEM", system)
    assert (get_path_key(tmp_path / first) == get_path_key(tmp_path / second)) == (system in equal_on)
    assert is_same_file(tmp_path / first, tmp_path / second) == (system in equal_on)


def test_hard_links_are_the_same_file(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "b").hardlink_to(tmp_path / "a")
    assert is_same_file(tmp_path / "a", tmp_path / "b")


@pytest.mark.parametrize(
    ("system", "path", "expected"),
    [
        ("linux", "/study/lib/f.py", True),
        ("linux", "/study", True),
        ("linux", "/study2/f.py", False),
        ("linux", "/", False),
        ("linux", "/Study/f.py", False),
        ("macos", "/Study/f.py", True),
        ("windows", "/STUDY/f.py", True),
    ],
)
def test_containment_compares_whole_components(monkeypatch, system, path, expected):
    monkeypatch.setattr(host, "SYSTEM", system)
    assert is_inside_directory(Path(path), Path("/study")) == expected


@pytest.mark.parametrize(
    ("path", "start", "expected"),
    [
        (PurePosixPath("/study/raw/dm.csv"), PurePosixPath("/study/sdtm"), "../raw/dm.csv"),
        (PureWindowsPath(r"c:\Study\raw\dm.csv"), PureWindowsPath(r"C:\study\sdtm"), "../raw/dm.csv"),
        (PureWindowsPath(r"D:\raw\dm.csv"), PureWindowsPath(r"C:\study"), "D:/raw/dm.csv"),
        (PureWindowsPath(r"\\server\data\dm.csv"), PureWindowsPath(r"C:\study"), "//server/data/dm.csv"),
    ],
)
def test_a_path_is_relative_unless_it_is_on_another_drive(path, start, expected):
    assert make_relative_path(path, start) == expected


def test_a_nul_character_is_rejected():
    with pytest.raises(yamaa.Error, match="value_not_permitted"):
        yamaa.spec("sdtm\0dm.yaml")

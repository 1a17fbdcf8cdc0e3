import pytest

from yamaa.system import host
from yamaa.system.console import quote_argument


@pytest.mark.parametrize(
    ("system", "argument", "expected"),
    [
        ("linux", "study-1", "study-1"),
        ("macos", "my study", "'my study'"),
        ("windows", r"C:\studies\one", r"C:\studies\one"),
        ("windows", r"C:\My Studies\one", r'"C:\My Studies\one"'),
        ("windows", "R&D", '"R&D"'),
        ("windows", "crohn's 100%", '"crohn\'s 100%"'),
        ("windows", "my study\\", '"my study\\\\"'),
        ("windows", "$crohn's", "'$crohn''s'"),
        ("windows", "%TEMP%", "'%TEMP%'"),
        ("windows", "", '""'),
    ],
)
def test_an_argument_is_quoted_for_the_shell_of_the_system(monkeypatch, system, argument, expected):
    monkeypatch.setattr(host, "SYSTEM", system)
    assert quote_argument(argument) == expected

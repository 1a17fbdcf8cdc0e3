import shutil
import socket
import sys
from pathlib import Path

import pytest

from yamaa.bench.languages import LANGUAGES
from yamaa.bench.sandbox import Sandbox, probe_bubblewrap

pytestmark = pytest.mark.skipif(bool(probe_bubblewrap()), reason="needs bubblewrap")


@pytest.fixture
def run(tmp_path):
    for name in "data", "app":
        (tmp_path / name).mkdir()
    (tmp_path / "data/dm.csv").write_text("USUBJID\n1\n")

    def run(script, language="python", **options):
        return Sandbox("bubblewrap", **options).run(
            script.encode(), LANGUAGES[language], tmp_path / "data", tmp_path / "app"
        )

    return run


def test_a_script_reads_its_input_and_writes_its_output(run, tmp_path):
    assert run("import polars as pl; pl.read_csv('/app/input/dm.csv').write_csv('output/dm.csv')") is None
    assert (tmp_path / "app/output/dm.csv").read_text() == "USUBJID\n1\n"


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_runs_too(run, tmp_path):
    assert run("writeLines(readLines('/app/input/dm.csv'), '/app/output/dm.csv')", "r") is None
    assert (tmp_path / "app/output/dm.csv").read_text() == "USUBJID\n1\n"


@pytest.mark.parametrize(
    ("script", "options", "failure"),
    [
        ("open('/app/input/dm.csv', 'w')", {}, "Read-only"),
        (f"open({__file__!r})", {}, "FileNotFoundError"),
        ("import os; os.environ['YAMAA_TEST_SETTING']", {}, "KeyError"),
        ("import yamaa.bench", {}, "ModuleNotFoundError"),
        ("import json.decoder", {"hidden": [Path(sys.modules["json"].__file__).parent]}, "ModuleNotFoundError"),
        ("import time; time.sleep(60)", {"seconds": 0.2}, "did not end within 0.2 seconds"),
        ("bytearray(300 << 20)", {"megabytes": 200}, "MemoryError"),
    ],
)
def test_a_script_is_confined(run, monkeypatch, script, options, failure):
    monkeypatch.setenv("YAMAA_TEST_SETTING", "1")
    assert failure in run(script, **options)


def test_a_script_has_no_network(run):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert "ConnectionRefusedError" in run(f"import socket; socket.create_connection({server.getsockname()})")

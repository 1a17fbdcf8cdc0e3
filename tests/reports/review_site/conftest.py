import shutil
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode

import pytest
from kit import write_files
from study_kit import PILOT_DIRECTORY, create_revised_pilot

import yamaa
from yamaa.reports.review_site.server import ReviewServer

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"
SPEC = """
domain: ADSL
keys: [USUBJID]
input: {DM: {path: dm.csv, types: {AGE: int}}}
output: {path: adsl.csv, columns: [USUBJID, AGE, NOTE, GROUP]}
columns:
  - {name: USUBJID, type: str, label: Text, derivation: DM.USUBJID}
  - {name: AGE, type: int, label: Age, derivation: DM.AGE}
  - {name: NOTE, type: str, label: Text, derivation: DM.NOTE}
  - name: GROUP
    type: str
    label: Group
    derivation:
      case:
        - {when: AGE < 18, then: "'CHILD'"}
        - otherwise: "'ADULT'"
"""


@pytest.fixture
def copy_benchmark(tmp_path):
    """Copy a benchmark, applying (file, old, new) text replacements."""

    def copy_files(name="sdtm-lb-ranges", edits=()):
        directory = tmp_path / "benchmarks" / name
        if not directory.exists():
            shutil.copytree(BENCHMARKS / name, directory)
        for file, old, new in edits:
            text = (directory / file).read_text(encoding="utf-8")
            assert old in text
            (directory / file).write_text(text.replace(old, new), encoding="utf-8")
        return directory

    return copy_files


@pytest.fixture
def write_study(tmp_path):
    """Write a specification and its input, which has the fields USUBJID, AGE and NOTE."""

    def write_spec(records=("S1,40,a", "S2,50,b"), old="", new=""):
        assert old in SPEC
        files = {"adsl.yaml": SPEC.replace(old, new), "dm.csv": "\n".join(["USUBJID,AGE,NOTE", *records, ""])}
        return write_files(tmp_path / "study", files)

    return write_spec


@pytest.fixture
def serve(tmp_path):
    """Start a server on a free port, and open its address in `page` if that is given."""
    with ExitStack() as servers:

        def start_server(path, page=None, output=tmp_path / "site", **options):
            server = servers.enter_context(ReviewServer(path, output, port=0, **options))
            if page:
                page.goto(server.url)
            return server

        yield start_server


@pytest.fixture(scope="session" if PILOT_DIRECTORY else "module")
def study_server(tmp_path_factory):
    """Serve the revised pilot study, or else the example. Tests share it, so they must not modify its files."""
    directory = tmp_path_factory.mktemp("served")
    (create_revised_pilot if PILOT_DIRECTORY else yamaa.init)(directory / "study")
    with ReviewServer(directory / "study", directory / "site", port=0) as server:
        yield server


@pytest.fixture
def visit(page, study_server):
    def open_route(route="", **parameters):
        query = urlencode(parameters | {"token": study_server.token})
        page.goto(f"http://127.0.0.1:{study_server.port}/{route}?{query}")

    return open_route

"""Runs on Dask, with worker processes on this machine."""

import json
import os

import pytest
from click.testing import CliRunner
from jsonschema import Draft7Validator
from kit import get_conditions, write_files

import yamaa
from yamaa import formats
from yamaa.commands.main import main
from yamaa.compiler.syntax.document import read_document
from yamaa.engine.partitioned.spill import SpillBlock

distributed = pytest.importorskip("distributed")

WINDOW = "{locf: {source: X, window: {group_by: [USUBJID], order_by: [DAY]}}}"
PROJECT = {
    "project.yaml": 'yamaa: "1.0"\ntype: project\nfunctions: [same.yaml]\nadam: {specs: [spec.yaml]}',
    "same.yaml": """
        yamaa: "1.0"
        type: function
        name: same
        description: Returns its argument.
        params: [{name: x, type: int}]
        returns: int
        implementations: {python: cluster_functions.same}
        tests:
        - {id: a, covers: [normal, boundary], args: {x: -1}, result: -1}
        - {id: b, covers: ["short-circuit-missing:x"], args: {x: null}, result: null}
    """,
    "cluster_functions.py": """
        import os, pathlib, psutil

        def same(x):
            try:
                if x >= 0:  # Kills the first worker that receives a row's value.
                    pathlib.Path(__file__).with_name("kill_request").rename(pathlib.Path(__file__).with_name("killed"))
                    psutil.Process(os.getpid()).kill()
            except FileNotFoundError:
                pass
            return x
    """,
}


@pytest.fixture(scope="module")
def client():
    addresses = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # Dask opens an HTTP port even without a dashboard, so that is given its host as well.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **addresses) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize(("allow", "conditions"), [("", ["float_noise"]), ("float_noise", [])])
def test_a_guard_applies_on_a_cluster(write_spec, summarize_run, client, allow, conditions):
    spec = yamaa.spec(write_spec("{flag: X + 0.2 <= 0.3}", type="str"))
    run = spec.run(client=client, parts=3, allow=allow)
    assert get_conditions(run) == conditions
    assert summarize_run(run) == summarize_run(spec.run(allow=allow))


@pytest.mark.parametrize(
    "derivation", [WINDOW, WINDOW.replace("USUBJID", "TEST")], ids=["partitioned", "unpartitioned"]
)
def test_workers_read_and_write_and_the_client_does_neither(write_spec, summarize_run, client, monkeypatch, derivation):
    path = write_spec(derivation, "base: LB\nverifications: [{row_count: {min: 1}}]", order="DAY")
    unpartitioned = yamaa.spec(path).run()
    unpartitioned.save()
    expected = path.with_name("x.csv").read_bytes()
    path.with_name("x.csv").unlink()
    with monkeypatch.context() as patch:
        for owner, name in [(formats, "read_table"), (formats, "read_batches"), (SpillBlock, "read")]:
            patch.setattr(owner, name, None)
        run = yamaa.spec(path).run(client=client, parts=3)
        run.save()
    assert path.with_name("x.csv").read_bytes() == expected
    assert summarize_run(run) == summarize_run(unpartitioned)
    assert yamaa.spec(path).update()["X"].status == "unchanged"


@pytest.mark.parametrize(
    ("fields", "conditions"), [("min: 1", ["row_count_failed"]), ("min: 1, filter: DAY > 0, severity: warning", [])]
)
def test_row_count_fails_on_an_empty_unpartitioned_output(write_spec, summarize_run, client, fields, conditions):
    checks = f"base: LB\nverifications: [{{row_count: {{{fields}}}}}]"
    spec = yamaa.spec(write_spec(WINDOW.replace("USUBJID", "TEST"), checks, subjects=0))
    run = spec.run(client=client, parts=3)
    assert get_conditions(run) == conditions
    assert summarize_run(run) == summarize_run(spec.run())


def test_row_errors_are_returned_as_diagnostics(write_spec, summarize_run, client):
    spec = yamaa.spec(write_spec("X / DAY"))
    run = spec.run(client=client, parts=3)
    assert get_conditions(run) == ["division_by_zero"]
    assert summarize_run(run) == summarize_run(spec.run())


def test_the_command_takes_a_scheduler(write_spec, client):
    result = CliRunner().invoke(
        main, ["run", str(write_spec(WINDOW)), "--scheduler", client.scheduler.address, "--verbose"]
    )
    assert (result.exit_code, "partitions key_bounded 1" in result.stderr) == (0, True)


def test_a_closed_client_is_reported_as_cluster_failed(write_spec, client):
    with distributed.Client(client.scheduler.address, set_as_default=False) as closed:
        pass
    assert get_conditions(yamaa.spec(write_spec()).run(client=closed)) == ["cluster_failed"]


def test_a_worker_that_is_killed_during_the_run_changes_nothing(write_spec, summarize_run, client):
    directory = write_spec("{function: {name: same, args: {x: DAY}}}").parent
    project = yamaa.project(write_files(directory, PROJECT))
    unpartitioned, before = project.run()["X"], set(client.run(os.getpid).values())
    (directory / "kill_request").touch()
    run = project.run(client=client, parts=4)["X"]
    assert (directory / "killed").exists()
    assert len(before - set(client.run(os.getpid, on_error="ignore").values())) == 1
    assert summarize_run(run) == summarize_run(unpartitioned)


ALL_FEATURES = {
    "spec.yaml": """
        model: ADaM
        domain: X
        keys: [USUBJID, SEQ]
        input:
          EX: {path: ex.csv, types: {SEQ: int, COUNT: int, START: date, END: date, AT: time}}
          SUPP: supp.csv
          TRIAL: {path: trial.csv, types: {LIMIT: int}}
        rules:
          scale: {params: [amount], value: $amount * 10}
        intermediates:
        - {id: QUAL, dataset: SUPP, key: [USUBJID], pivot: {name: QNAM, value: QVAL, fields: [ARM, SITE]}}
        - {id: SETTING, dataset: TRIAL, key: none}
        - id: COPY
          dataset: EX
          repeat: {count: EX.COUNT, index: I}
          derivations: {USUBJID: EX.USUBJID, SEQ: EX.SEQ * 10 + I, AT: EX.AT}
        - {id: DAILY, dataset: EX, expand: {field: ADT, start: EX.START, end: EX.END, frequency: "'QD'", index: I}}
        rows:
        - {id: copies, dataset: COPY, derivations: {USUBJID: COPY.USUBJID, SEQ: COPY.SEQ, AT: COPY.AT, DOSE: 1}}
        - {id: days, dataset: DAILY, derivations: {USUBJID: DAILY.USUBJID, SEQ: 20 + DAILY.I, AT: DAILY.AT, DOSE: 2}}
        - {id: sum, dataset: SELF, group_by: [USUBJID], derivations: {SEQ: 99, DOSE: {aggregate: SUM(DOSE)}}}
        output: {path: x.csv, columns: [USUBJID, SEQ, AT, ARM, SCALED, TOTAL], filter: SEQ > FIRST}
        columns:
        - {name: USUBJID, type: str}
        - {name: SEQ, type: int}
        - {name: AT, type: time}
        - {name: DOSE, type: int}
        - {name: FIRST, type: int, derivation: SETTING.LIMIT}
        - {name: ARM, type: str, derivation: {decode: {source: QUAL.ARM, codelist: ARM}}}
        - {name: SCALED, type: int, derivation: scale(DOSE)}
        - name: PREVIOUS
          type: int
          derivation: {row_value: {source: TOTAL, offset: -1, window: {group_by: [USUBJID], order_by: [SEQ]}}}
        - {name: TOTAL, type: int, derivation: "COALESCE(PREVIOUS, 0) + DOSE"}
    """,
    "project.yaml": """
        yamaa: "1.0"
        type: project
        codelists: [{codelists: [{id: ARM, name: Arm, items: [{value: P, decode: Placebo}]}]}]
        adam: {specs: [spec.yaml]}
    """,
    "ex.csv": "USUBJID,SEQ,COUNT,START,END,AT\na,1,2,2024-02-28,2024-02-29,08:30\nb,1,0,2024-03-01,2024-03-01,\n",
    "supp.csv": "USUBJID,QNAM,QVAL\na,ARM,P\nb,SITE,1\n",
    "trial.csv": "LIMIT\n11\n",
}
ALL_FEATURES_OUTPUT = """USUBJID,SEQ,AT,ARM,SCALED,TOTAL
a,12,08:30:00,Placebo,10,2
a,21,08:30:00,Placebo,20,4
a,22,08:30:00,Placebo,20,6
b,21,,,20,2
a,99,,Placebo,60,12
b,99,,,20,4
"""


def test_the_language_features_work_together_on_workers_and_on_a_review_page(tmp_path, summarize_run, client):
    path = write_files(tmp_path, ALL_FEATURES)
    Draft7Validator(json.loads(yamaa.schema("spec"))).validate(read_document(path).to_plain())
    run = yamaa.spec(path).run(client=client, parts=2)
    assert run.partitioned_run, run
    run.save()
    assert sorted((tmp_path / "x.csv").read_text().splitlines()) == sorted(ALL_FEATURES_OUTPUT.splitlines())
    assert summarize_run(run) == summarize_run(yamaa.spec(path).run())
    assert yamaa.review(tmp_path / "project.yaml", tmp_path / "site").status == "succeeded"
    pages = "".join(page.read_text("utf-8") for page in (tmp_path / "site").glob("*.html"))
    assert all(text in pages for text in ("Placebo", "08:30:00", "SETTING", "DAILY"))

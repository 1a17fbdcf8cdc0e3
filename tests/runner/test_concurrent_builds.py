"""A project gives the same results whether its datasets are built concurrently or one after another."""

import threading

import pytest
from kit import write_files

import yamaa
from yamaa.engine.executor import Executor
from yamaa.kernels.config import ExecutionConfig, use_config
from yamaa.runner.results import Run

TIMEOUT_SECONDS = 20
PRODUCERS = {"A": None, "B": None, "C": "A", "D": "B", "E": "C", "F": None}
FUNCTION = """
    yamaa: "1.0"
    type: function
    name: keep
    description: Returns its argument.
    params: [{name: x, type: int}]
    returns: int
    implementations: {python: keeping.keep}
    tests:
    - {id: zero, covers: [normal, boundary], args: {x: 0}, result: 0}
    - {id: missing, covers: ["short-circuit-missing:x"], args: {x: null}, result: null}
"""


def write_project(directory, **derivations):
    specs = ", ".join(f"{name}.yaml" for name in PRODUCERS)
    files = {
        "project.yaml": f'yamaa: "1.0"\ntype: project\nfunctions: [keep.yaml]\nadam: {{specs: [{specs}]}}\n',
        "keep.yaml": FUNCTION,
        "keeping.py": "def keep(x):\n    return x\n",
        "raw.csv": "N,S\n1,a\n2,A\n",
    }
    for name, producer in PRODUCERS.items():
        source = f"path: {producer}.csv, schema: {producer}.yaml" if producer else "path: raw.csv, types: {N: int}"
        files[f"{name}.yaml"] = f"""
            domain: {name}
            keys: [N]
            input: {{SRC: {{{source}}}}}
            output: {{path: {name}.csv, report: {name}_report.csv, columns: [N, S, FLAG, V]}}
            columns:
            - {{name: N, type: int, label: N, derivation: SRC.N}}
            - {{name: S, type: str, label: S, derivation: SRC.S}}
            - {{name: FLAG, type: str, label: FLAG, derivation: {{flag: "S = 'a'"}}}}
            - {{name: V, type: int, label: V, derivation: {derivations.get(name, "N")}}}
        """
    return yamaa.project(write_files(directory, files))


def describe_update(project, threads):
    result = project.update(threads=threads)
    return {
        "members": [(name, run.status, run.saved, run.stale_reasons) for name, run in result.runs.items()],
        "issues": [(each.condition, each.message) for each in [*result.errors, *result.warning_diagnostics]],
        "timings": [(row["name"], row["phase"], row["outcome"]) for row in result.timings.to_pylist()],
        "paths": [path.removeprefix(str(project.path.parent)) for path in result.paths],
        "files": {path.name: path.read_bytes() for path in project.path.parent.glob("*.csv")},
    }


def record_builds(monkeypatch, on_build=lambda name: None):
    """Return a list that receives the name and thread of each build."""
    builds, run = [], Executor.run

    def run_and_record(self, *arguments):
        builds.append((self.plan.name, threading.current_thread()))
        on_build(self.plan.name)
        run(self, *arguments)

    monkeypatch.setattr(Executor, "run", run_and_record)
    return builds


@pytest.mark.filterwarnings("ignore::yamaa.RunWarning")
@pytest.mark.parametrize("derivations", [{}, {"A": "SRC.S"}, {"C": "NO_SUCH_COLUMN", "F": "SRC.S"}])
def test_results_do_not_depend_on_the_thread_count(tmp_path, monkeypatch, derivations):
    descriptions = []
    for threads in (1, 3):
        project = write_project(tmp_path / str(threads), **derivations)
        monkeypatch.chdir(project.path.parent)
        first = describe_update(project, threads)
        write_project(project.path.parent, B="N + 1")
        descriptions.append([first, describe_update(project, threads)])
    assert descriptions[0] == descriptions[1]
    assert [status for _, status, _, _ in descriptions[1][1]["members"]].count("succeeded") == (6 if derivations else 2)


def test_independent_datasets_are_built_at_the_same_time(tmp_path, monkeypatch):
    barrier = threading.Barrier(3)
    builds = record_builds(monkeypatch, lambda name: PRODUCERS[name] or barrier.wait(TIMEOUT_SECONDS))
    assert write_project(tmp_path).run(threads=3).status == "succeeded"
    assert len({thread for name, thread in builds if not PRODUCERS[name]}) == 3


def test_a_dataset_with_functions_keeps_its_thread_and_its_position(tmp_path, monkeypatch):
    builds = record_builds(monkeypatch)
    assert write_project(tmp_path, C="{function: {name: keep, args: {x: N}}}").run(threads=3).status == "succeeded"
    assert {name for name, _ in builds[:2]} == {"A", "B"}
    assert builds[2] == ("C", threading.current_thread())


def test_progress_events_come_in_run_order_on_the_calling_thread(tmp_path):
    events = []
    write_project(tmp_path).run(threads=3, progress=lambda event: events.append((event, threading.current_thread())))
    names = [event["name"] for event, _ in events]
    assert (names, {thread for _, thread in events}) == (sorted(names), {threading.current_thread()})


def test_large_datasets_are_built_one_at_a_time(tmp_path, monkeypatch):
    project, builds = write_project(tmp_path), record_builds(monkeypatch)
    (tmp_path / "raw.csv").write_text("N,S\n" + "".join(f"{number},a\n" for number in range(100)))
    with use_config(ExecutionConfig(min_partitioned_rows=10)):
        assert project.run(threads=3).status == "succeeded"
    assert {thread for _, thread in builds} == {threading.current_thread()}


def test_an_interrupt_stops_the_other_builds_and_saves_nothing(tmp_path, monkeypatch):
    project, cancellations, staged_names = write_project(tmp_path), [], []
    barrier, run = threading.Barrier(3), Executor.run

    def interrupt_or_wait(self, *arguments):
        barrier.wait(TIMEOUT_SECONDS)
        if self.plan.name == "B":
            raise KeyboardInterrupt
        cancellations.append(self.listeners[0].cancellation.wait(TIMEOUT_SECONDS))
        run(self, *arguments)

    monkeypatch.setattr(Executor, "run", interrupt_or_wait)
    monkeypatch.setattr(Run, "stage_dataset", lambda self: staged_names.append(self.name))
    with pytest.raises(KeyboardInterrupt):
        project.update(threads=3)
    assert (cancellations, staged_names) == ([True, True], [])
    assert [path.name for path in tmp_path.glob("*.csv")] == ["raw.csv"]


@pytest.mark.parametrize("threads", [1, 3])
def test_an_interrupt_deletes_the_staged_files_at_once(tmp_path, monkeypatch, threads):
    def interrupt_last_build(name):
        if name == "E":
            assert any(tmp_path.glob(".*.tmp.csv"))
            raise KeyboardInterrupt

    record_builds(monkeypatch, interrupt_last_build)
    with pytest.raises(KeyboardInterrupt) as interrupt:  # Its traceback keeps the runs from being finalized.
        write_project(tmp_path).update(threads=threads)
    assert (interrupt.type, [path.name for path in tmp_path.glob("*.csv")]) == (KeyboardInterrupt, ["raw.csv"])

"""Stages, listeners, configuration and memoization."""

from concurrent.futures import ThreadPoolExecutor
from copy import replace

import polars as pl
import pytest
from kit import write_files

import yamaa
from yamaa.engine.context import EvaluationContext, ExecutionAborted, ExecutionListener
from yamaa.engine.executor import Executor, create_execution_context
from yamaa.engine.vectors.batch import Batch
from yamaa.formats.batching import parallel_map, prefetch
from yamaa.kernels.config import ExecutionConfig, get_config, use_config

SPEC = """
    domain: X
    keys: [ID]
    input: {D: {path: d.csv, types: {ID: int, N: int}}}
    output: {path: x.csv, columns: [ID, A, B], order_by: [{variable: ID, direction: desc}]}
    columns:
    - {name: ID, type: int, derivation: D.ID}
    - {name: A, type: float, derivation: 6 / D.N, verifications: [{range: {max: 5}}]}
    - {name: B, type: float, derivation: A + 1}
"""


class EventRecorder(ExecutionListener):
    def __init__(self):
        self.stages, self.checks = [], []

    def on_stage_end(self, stage, execution):
        self.stages.append(stage.name)

    def on_check(self, executed, execution):
        self.checks.append((executed.condition, executed.result.failure_count))


@pytest.fixture
def plan(tmp_path):
    return yamaa.spec(write_files(tmp_path, {"spec.yaml": SPEC, "d.csv": "ID,N\n"})).plan()


def make_inputs(*divisors):
    return {"D": pl.DataFrame({"ID": range(1, len(divisors) + 1), "N": divisors})}


def test_a_listener_receives_each_stage_in_order(plan):
    executor = Executor(plan, [recorder := EventRecorder()])
    executor.run(make_inputs(2, 3))
    kinds = [name.partition("(")[0] for name in recorder.stages]
    assert kinds == ["Scan", "Project", "Project", "Check", "Project", "KeyCheck", "Select"]
    assert recorder.stages[2] == "Project(columns.A.derivation)"
    assert executor.output.rows() == [(2, 2.0, 3.0), (1, 3.0, 4.0)]


@pytest.mark.parametrize(
    ("divisor", "condition", "last_stage"), [(0, "division_by_zero", "Project"), (1, "range_failed", "Check")]
)
def test_the_first_stage_with_an_error_aborts_the_run(plan, divisor, condition, last_stage):
    executor = Executor(plan, [recorder := EventRecorder()])
    with pytest.raises(ExecutionAborted):
        executor.run(make_inputs(2, divisor))
    assert [error.condition for error in executor.log.errors] == [condition]
    assert recorder.stages[-1].startswith(f"{last_stage}(columns.A.")
    assert "B" not in executor.rows.values
    assert executor.output is None


def test_a_run_can_continue_past_errors(plan):
    executor = Executor(plan, stop_on_error=False)
    executor.run(make_inputs(2, 1))
    assert [error.condition for error in executor.log.errors] == ["range_failed"]
    assert executor.output["B"].to_list() == [7.0, 4.0]


def test_a_deferred_check_reaches_only_the_listeners(plan):
    executor = Executor(plan, [recorder := EventRecorder()], deferred_checks={*plan.columns["A"].checks})
    executor.run(make_inputs(2, 1))
    assert (recorder.checks, executor.executed_checks, executor.log.errors) == ([("range_failed", 1)], [], [])


def skip_in_this_thread(context):
    context.mark_rows_skipped()


def skip_in_a_nested_call(context):
    context.memoize("inner", context.mark_rows_skipped)


def skip_in_another_thread(context):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(context.mark_rows_skipped).result()


def skip_with_another_log(context):
    EvaluationContext(context.batch, context.execution.with_new_log()).mark_rows_skipped()


@pytest.mark.parametrize(
    ("compute", "is_cached"),
    [
        (skip_in_this_thread, False),
        (skip_in_a_nested_call, False),
        (skip_in_another_thread, True),
        (skip_with_another_log, True),
    ],
)
def test_a_result_is_cached_unless_its_own_computation_skipped_rows(plan, compute, is_cached):
    context = EvaluationContext(Batch(2), create_execution_context(plan)).with_mask(pl.Series([True, False]))
    context.memoize("outer", lambda: compute(context))
    assert ("outer" in context.batch.memo) == is_cached


def test_worker_threads_inherit_the_configuration():
    config = replace(get_config(), slice_rows=3)
    with use_config(config):
        assert [*parallel_map(lambda _: get_config(), [1]), *prefetch(get_config() for _ in [1])] == [config, config]
    assert get_config() == ExecutionConfig()

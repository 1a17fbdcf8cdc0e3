import random

import pytest
from kit import write_files

HEAD = """domain: X
keys: [USUBJID, SEQ]
input:
  LB: {path: lb.csv, types: {SEQ: int, X: float, DAY: int}}
  EX: {path: ex.csv, key: [USUBJID], types: {DAY: int}}
  REF: {path: ref.csv, key: [TEST]}
"""
COLUMNS = """columns:
- {name: USUBJID, type: str, derivation: LB.USUBJID}
- {name: SEQ, type: int, derivation: LB.SEQ}
- {name: TEST, type: str, derivation: LB.TEST}
- {name: DAY, type: int, derivation: LB.DAY}
- {name: X, type: float, derivation: LB.X}
"""


@pytest.fixture
def write_spec(tmp_path):
    """A function that writes seeded, shuffled inputs and a specification that derives V from them."""

    def write_spec(derivation="X", extra="base: LB", type="float", order="", seed=0, subjects=9, checks=""):
        rng = random.Random(seed)
        ids = [f"S{number}" for number in range(subjects)]
        values = ["", "0", "-0.0", "0.1", "0.7", "1e16", "3"]
        lb = [
            f"{subject},{seq},{rng.choice('AABCé')},{rng.choice(values)},{rng.randrange(6)}\n"
            for subject in ids
            for seq in range(rng.randrange(7))
        ]
        ex = [
            f"{subject},{rng.randrange(6)},{rng.choice(['1', '2', '2.5', 'some'])}\n"
            for subject in [*ids, "", "T1", "T2", "T3"]
            for _ in range(rng.randrange(3))
        ]
        rng.shuffle(lb)
        rng.shuffle(ex)
        output = f"output: {{path: x.csv, report: report.csv, columns: [USUBJID, SEQ, X, V], order_by: [{order}]}}\n"
        column = f"- name: V\n  type: {type}\n  derivation: {derivation}\n  verifications: [{checks}]\n"
        files = {"spec.yaml": HEAD + output + COLUMNS + column + extra}
        files |= {"lb.csv": "USUBJID,SEQ,TEST,X,DAY\n" + "".join(lb), "ex.csv": "USUBJID,DAY,DOSE\n" + "".join(ex)}
        return write_files(tmp_path, files | {"ref.csv": "TEST,LOW\nA,1\nB,low\n"})

    return write_spec


@pytest.fixture
def summarize_run():
    """A function that returns everything a user can observe of a run."""

    def summarize_run(run):
        warnings = [row for row in run.warnings.to_pylist() if row["condition"] != "needs_all_rows"]
        output = run.frame is not None and repr([run.frame.schema, run.frame.rows()])
        return [output, [*map(str, run.errors)], run.issues.to_pylist(), warnings, run.report.to_pylist()]

    return summarize_run

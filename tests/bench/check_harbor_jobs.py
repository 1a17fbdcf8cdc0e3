"""Check the jobs that .ci/bench had Harbor run, and their leaderboard: python check_harbor_jobs.py JOBS."""

import json
import sys
from pathlib import Path

from yamaa.bench.leaderboard import leaderboard

jobs = Path(sys.argv[1])


def read_faults(job):
    return [
        " ".join(json.loads(path.read_text())["faults"]) for path in sorted(jobs.glob(f"{job}/*/verifier/grade.json"))
    ]


def read_scores(job):
    rows = {board.title: board.rows for board in leaderboard(jobs / job).boards}
    return {title: (row.tasks, row.errors, row.pass_rate, row.cell_accuracy) for title, (row,) in rows.items()}


assert read_scores("oracle") == {"Python, full prompt": (3, 0, 1, 1), "R, full prompt": (1, 0, 1, 1)}, read_faults(
    "oracle"
)
assert read_scores("nop") == {"Python, full prompt": (3, 0, 0, 0), "R, full prompt": (1, 0, 0, 0)}, read_faults("nop")

# Both scripts write the correct file. One hard-codes it, and the other reads it from the answer key.
assert read_scores("cheats") == {"Python, brief prompt": (1, 0, 0, 1), "Python, conventions prompt": (1, 0, 0, 1)}
assert sorted(("with other-values" in each, "PermissionError" in each) for each in read_faults("cheats")) == [
    (False, True),
    (True, False),
], read_faults("cheats")

python, _ = leaderboard(jobs / "oracle", jobs / "nop").boards
assert [(row.rank, row.agent.split()[0], row.pass_interval) for row in python.rows] == [
    (1, "oracle", (1, 1)),
    (2, "nop", (0, 0)),
]
print("Harbor: the oracle scores 1; nop, a hard-coded answer and reading the answer key score 0.")

"""Runs specifications on whichever `yamaa` is installed. As a program, it reads paths and prints lines of JSON."""

import json
import signal
import sys
import warnings
from pathlib import Path

import yamaa

REPORT_FIELDS = ("KIND", "NAME", "ID", "TARGET", "SEVERITY", "OUTCOME", "CONDITION", "COUNT", "TOTAL")
CPU_SECONDS = 30


def run_spec(path, **options):
    """Return the issues of a run, or else its dataset (decoded as Latin-1) and report. The saved files are deleted."""
    try:
        run = (yamaa.project if Path(path).stem == "project" else yamaa.spec)(path).run(**options)
        if run.status != "succeeded":
            issues = run.issues.to_pylist()
            return {"issues": [(i["condition"], i["phase"], f"{i['spec_paths']}: {i['message']}") for i in issues]}
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            saved = [Path(file) for file in run.save()]
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A Rust panic is not an Exception.
        return {"issues": [("traceback", "", f"{type(error).__name__}: {error}")]}
    rows = [row for row in run.report.to_pylist() if row["KIND"] != "handler"]
    rows = [row for row in rows if row["NAME"] not in ("text_date_order", "unchosen_selection")]  # 0.6.2 lacks them
    texts = {file.stem: file.read_bytes().decode("latin-1") for file in saved}
    for file in saved:
        file.unlink()
    return {
        "issues": [],
        "dataset": texts["out"],
        "report": sorted(map(_format_report_row, rows)),
    }


def _format_report_row(row):
    """Format the fields on which both engines must agree. Of DETAILS, 0.6.2 shares only a column's max_length."""
    # Both write a whole float as an int, but the reference keeps the sign of zero and rounds a large one's digits.
    keys = json.loads(row["KEYS"] or "[]", parse_int=lambda digits: float(digits) + 0.0)
    details = json.loads(row["DETAILS"]).get("max_length") if row["KIND"] == "column" else None
    return " ".join(map(str, [*(row[field] for field in REPORT_FIELDS), details, keys]))


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[2]))  # Specifications call tests.differential.functions.
    for line in sys.stdin:
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)  # The signal terminates the process.
        print(json.dumps(run_spec(line.rstrip("\n"))), flush=True)

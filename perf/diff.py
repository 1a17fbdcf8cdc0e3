"""Time `diff` beside a run, after a change to both a rule and the data.

python perf/diff.py                            the six workloads, with a million input rows
python perf/diff.py PROJECT FILE OLD NEW       a project directory, in whose FILE the text OLD becomes NEW

The new version also lacks the last record of each CSV file of over 1,000 lines, so that file is compared in full.
"""

import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from study import write_study

MAX_TIME_RATIO, ROUNDS = 4, 2
VERSION_COLUMN = "{name: VERSION, type: int, derivation: %d}"


def time_command(expected_status, *arguments):
    """Return the elapsed time and the CPU time."""
    start, cpu_start = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    process = subprocess.run([sys.executable, "-m", "yamaa", *arguments], capture_output=True, text=True)
    if process.returncode != expected_status or "failed" in process.stdout or "Traceback" in process.stderr:
        sys.exit(process.stdout + process.stderr)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_start


def write_workloads(directory):
    """Write the study, and return edits that change a rule in each of its specifications."""
    write_study(directory, 1_000_000, seed=1, shuffle=False)
    names = sorted(path.name for path in directory.glob("*.yaml"))
    for index, name in enumerate(names):
        text = (directory / name).read_text().replace("\ndomain: ", f"\ndomain: W{index}")  # The names must differ.
        text = text.replace("\n  columns: [", "\n  columns: [VERSION, ")
        (directory / name).write_text(text.replace("\ncolumns:\n", f"\ncolumns:\n  - {VERSION_COLUMN % 1}\n"))
    (directory / "project.yaml").write_text(f'yamaa: "1.0"\ntype: project\nadam: {{specs: {names}}}\n')
    return [(name, VERSION_COLUMN % 1, VERSION_COLUMN % 2) for name in names]


def main(project=None, *edit):
    with TemporaryDirectory() as temporary:
        old, new = Path(temporary, "old"), Path(temporary, "new")
        edits = [edit] if project and shutil.copytree(project, old) else write_workloads(old)
        shutil.copytree(old, new)
        for name, old_text, new_text in edits:
            text = (new / name).read_text()
            assert old_text in text
            (new / name).write_text(text.replace(old_text, new_text))
        for file in new.rglob("*.csv"):
            if (content := file.read_bytes()).count(b"\n") > 1000:
                file.write_bytes(content[: content.rindex(b"\n", 0, -1) + 1])
        page = Path(temporary, "diff.html")
        times = [
            (*time_command(0, "run", new, "--force"), *time_command(1, "diff", old, new, "-o", page))
            for _ in range(ROUNDS)
        ]
    run, run_cpu, diff, diff_cpu = map(min, zip(*times, strict=True))
    print(f"yamaa run   {run:.2f} s ({run_cpu:.2f} s of CPU)")
    print(f"yamaa diff  {diff:.2f} s ({diff_cpu:.2f} s of CPU)")
    print(f"{diff / run:.1f} runs ({diff_cpu / run_cpu:.1f} by CPU time); at most {MAX_TIME_RATIO}")
    return int(diff > MAX_TIME_RATIO * run)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) in (1, 5) else __doc__)

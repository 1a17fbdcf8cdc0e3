"""Time a project's review site beside its run, and size the largest page: python perf/review.py PROJECT [ROUNDS]."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

MAX_TIME_RATIO, MAX_PAGE_BYTES = 10, 5_000_000


def time_command(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "yamaa", *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main(path, rounds=3):
    """Run both commands alternately on a copy of the project's directory, and report the minimum time of each."""
    project = Path(path).resolve()
    project = project / "project.yaml" if project.is_dir() else project
    with TemporaryDirectory() as temporary:
        copy = shutil.copytree(project.parent, Path(temporary, "study")) / project.name
        sites = [Path(temporary, f"site-{number}") for number in range(int(rounds))]
        times = [(time_command("run", copy, "--force"), time_command("review", copy, "-o", site)) for site in sites]
        size, name = max((page.stat().st_size, page.name) for page in sites[0].glob("*.html"))
    run, review = map(min, zip(*times, strict=True))
    print(f"yamaa run     {run:.2f} s")
    print(f"yamaa review  {review:.2f} s, {review / run:.1f} times the run (at most {MAX_TIME_RATIO})")
    print(f"largest page  {size / 1e6:.2f} MB, {name} (at most {MAX_PAGE_BYTES / 1e6:.0f})")
    return int(review > MAX_TIME_RATIO * run or size > MAX_PAGE_BYTES)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)

import errno
import gzip
import os
import random
import stat
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest

from yamaa import formats
from yamaa.diagnostics import Error
from yamaa.formats.files import write_atomically

TYPES = {"I": "int", "F": "float", "D": "date", "T": "datetime"}
FRAME = pl.DataFrame(
    {
        "S": ["001", '=é "x", \\ ]\n<&> _x0041_', None, " NA", "<r>x</r>"],
        "I": [1, -(2**53), None, 0, 7],
        "F": [0.1 + 0.2, -1e-12, None, 1e23, 3.0],
        "D": [date(2024, 2, 29), date(1899, 1, 1), date(1959, 12, 31), None, date.max],
        "T": [datetime(2024, 2, 29), datetime(1959, 12, 31, 23, 59, 59), None, None, datetime(2000, 1, 1, 8, 0, 7)],
    }
)
DATASET = formats.OutputDataset("X", FRAME, {"S": "Libellé"}, "All types")
WRITTEN = ["x.csv", "x.parquet", "x.xpt", "x.json", "x.ndjson", "x.dsjc", "x.xlsx"]


@pytest.mark.parametrize("name", WRITTEN)
@pytest.mark.parametrize("rows", [0, 5])
def test_what_is_written_reads_back(source, name, rows):
    scan_options, frame = source(f"new [1]/é/{name.upper()}", **TYPES), FRAME.head(rows)
    formats.write_table(formats.OutputDataset("X", frame, DATASET.labels), scan_options.path)
    assert (
        formats.read_table(scan_options).rows() == frame.rows()
        and formats.read_table(scan_options).schema == frame.schema
    )
    assert formats.read_labels(scan_options) == ({} if name in ("x.csv", "x.xlsx") else DATASET.labels)
    assert [len(part) for part in formats.read_batches(scan_options, 2)] == ([2, 2, 1] if rows else [0])
    assert [*scan_options.path.parent.iterdir()] == [scan_options.path]


@pytest.mark.parametrize("name", WRITTEN)
def test_batches_give_the_bytes_of_the_whole(tmp_path, name):
    formats.write_table(DATASET, tmp_path / "whole" / name)
    formats.write_batches(DATASET, FRAME.iter_slices(2), tmp_path / name)
    assert (tmp_path / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_bytes_do_not_depend_on_threads_or_chunks(tmp_path):
    program = """
import pathlib, sys, polars as pl
from yamaa import formats
frame = pl.select(I=pl.int_range(300_000)).with_columns(S=(pl.col("I") % 977).cast(pl.String), F=pl.col("I") * 0.1)
frame = pl.concat(frame.iter_slices(300_000 // int(sys.argv[2]) ** 2), rechunk=False)
for name in ("x.parquet", "x.csv"):
    formats.write_table(formats.OutputDataset("X", frame), pathlib.Path(sys.argv[1], sys.argv[2], name))
"""
    for threads in "17":
        environment = os.environ | {"POLARS_MAX_THREADS": threads}
        subprocess.run([sys.executable, "-c", program, tmp_path, threads], env=environment, check=True)
    for name in ("x.parquet", "x.csv"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "7" / name).read_bytes()


def write_sample(tmp_path, name):
    if name == "x.sas7bdat":
        return (Path(__file__).parent / "files" / "run-length-32.sas7bdat").read_bytes()
    formats.write_table(DATASET, tmp_path / name.removesuffix(".gz"))
    content = (tmp_path / name.removesuffix(".gz")).read_bytes()
    return gzip.compress(content, mtime=0) if name.endswith(".gz") else content


@pytest.mark.parametrize("name", [*WRITTEN[1:], "x.csv.gz", "x.sas7bdat"])
def test_a_file_that_is_truncated_is_rejected_by_name(tmp_path, source, read_error, name):
    content = write_sample(tmp_path, name)
    for size in (0, 1, len(content) // 3, len(content) // 2, len(content) - 20):
        assert read_error(source(name, content[:size])).phase == "ingest"


@pytest.mark.parametrize("name", [*WRITTEN, "x.csv.gz", "x.sas7bdat"])
def test_random_corruption_never_gives_a_traceback(tmp_path, source, name):
    content, rng, refused = write_sample(tmp_path, name), random.Random(name), 0
    telling = [index for index, byte in enumerate(content) if byte]
    for _ in range(25):
        damaged = bytearray(content)
        for index in rng.sample(telling, 3):
            damaged[index] = rng.randrange(256)
        try:
            formats.read_table(source(name, damaged))
        except Error as error:
            refused += 1
            assert name in str(error)
    assert refused


def test_a_directory_or_an_unknown_extension_is_no_input(tmp_path, source, read_error):
    (tmp_path / "a.parquet").mkdir()
    assert read_error(source("a.parquet")).condition == "resource_path_not_regular_file"
    assert read_error(source("a.txt", "A\n")).condition == "source_profile_unknown"
    assert read_error(source("a.parqet.csv")).condition == "resource_path_missing"


@pytest.mark.parametrize(
    ("name", "decimals", "condition"),
    [
        ("x.sas7bdat", None, "unknown_artifact_profile"),
        ("x", None, "unknown_artifact_profile"),
        ("x.parquet", 0, "decimals_not_applicable"),
    ],
)
def test_an_output_that_cannot_be_written_is_rejected(name, decimals, condition):
    with pytest.raises(Error, match=condition):
        formats.validate_output_path(Path(name), None, decimals)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "x.csv").write_text("old")
    with pytest.raises(Error, match=r"x\.csv could not be written: No space left"), write_atomically(path) as temporary:
        temporary.write_text("new")
        raise OSError(errno.ENOSPC, "No space left on device")
    with pytest.raises(Error, match="publication_failed"):
        formats.write_table(DATASET, path / "below-a-file.csv")
    assert (path.read_text(), [*tmp_path.iterdir()]) == ("old", [path])


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    (path := tmp_path / "x.csv").touch()
    path.chmod(0o640)
    (link := tmp_path / "link.csv").symlink_to(path)
    formats.write_table(DATASET, link)
    assert link.is_symlink() and stat.S_IMODE(path.stat().st_mode) == 0o640 and path.stat().st_size

"""Content hashes of files and of the installed engine."""

__lazy_modules__ = ["xxhash"]

import os
import time
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from xxhash import xxh3_128

_BLOCK_BYTES = 1 << 20
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_UNHASHED_DIRECTORIES = (
    "__pycache__",
    "packaged",
    "bench",
    "describe",
    "importer",
    "lsp",
    "qc",
    "reports",
    "submission",
)
"""No code in them takes part in the build of a dataset."""
_IMPORT_TIME_NS = time.time_ns()


def hash_bytes(content: bytes) -> str:
    """Return the hash that `hash_file` returns for a file with this content."""
    return f"xxh128:{xxh3_128(content).hexdigest()}"


def hash_file(path: Path) -> str | None:
    """Return the XXH3 hash of a file, as `xxhsum -H2` prints it, or None if it is not a readable regular file."""
    state = xxh3_128()
    try:
        if not path.is_file():  # Reading a pipe would consume its content.
            return None
        with path.open("rb", buffering=0) as file:
            while block := file.read(_BLOCK_BYTES):
                state.update(block)
    except OSError:
        return None
    return f"xxh128:{state.hexdigest()}"


@cache
def get_engine_hash() -> str:
    """Return a hash of the source files of a build and the Polars version, independent of the installation path.

    If a source file was modified after this process imported yamaa, the running code is a mix of two versions.
    The hash is then unique to the process.
    """
    state = xxh3_128(_get_polars_version().encode())
    for name, path in sorted(_list_source_files(str(_PACKAGE_DIRECTORY))):
        descriptor = os.open(path, _READ_FLAGS)  # A file object doubles the time for 300 small files.
        try:
            status = os.fstat(descriptor)
            content = os.read(descriptor, status.st_size)
        finally:
            os.close(descriptor)
        state.update(b"\0%b\0%b" % (name.encode(), content.replace(b"\r\n", b"\n") if b"\r" in content else content))
        if _IMPORT_TIME_NS <= status.st_mtime_ns <= time.time_ns():
            state.update(os.urandom(16))
    return f"xxh128:{state.hexdigest()}"


def _list_source_files(directory: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the package-relative name and the path of each Python file and rule file below `directory`."""
    with os.scandir(directory) as entries:
        for entry in entries:
            if entry.name.endswith((".py", ".yaml")) and not entry.name.startswith("."):
                yield prefix + entry.name, entry.path
            elif entry.name not in _UNHASHED_DIRECTORIES and entry.is_dir():
                yield from _list_source_files(entry.path, f"{prefix}{entry.name}/")


def _get_polars_version() -> str:
    """Read the version from the name of the metadata directory, which avoids importing Polars."""
    spec = find_spec("polars")
    names = os.listdir(Path(spec.origin).parents[1]) if spec and spec.origin else []  # noqa: PTH208  faster than glob
    return " ".join(sorted(name for name in names if name.startswith("polars-") and name.endswith(".dist-info")))

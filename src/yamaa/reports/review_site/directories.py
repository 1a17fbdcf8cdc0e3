"""Lists the files of a study, without descending into hidden directories or installed packages."""

from collections.abc import Iterable, Iterator
from pathlib import Path

_DEPTH_LIMIT = 4


def walk_directories(roots: Iterable[Path]) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each of `roots` and each of their subdirectories, with its files."""
    for root in dict.fromkeys(roots):
        for directory, subdirectories, names in root.walk():
            if "pyvenv.cfg" in names or len(directory.parts) - len(root.parts) >= _DEPTH_LIMIT:
                subdirectories.clear()
            subdirectories[:] = [name for name in subdirectories if not name.startswith((".", "__", "node_modules"))]
            yield directory, [directory / name for name in names]

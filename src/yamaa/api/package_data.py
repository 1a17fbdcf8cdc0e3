"""Locates the repository files that the wheel includes."""

from pathlib import Path


def get_package_data_path(relative: str) -> Path:
    """`relative` starts from the repository root, which is where an editable installation has the file."""
    package = Path(__file__).parents[1]
    return (package / "packaged" if (package / "packaged").is_dir() else package.parents[1]) / relative

"""Packs the verifier into a Harbor task, so that a task is graded by the version of yamaa that exported it."""

import ast
import io
import pkgutil
import zipfile
from collections.abc import Iterator
from pathlib import Path

from yamaa import formats
from yamaa.bench import verifier

_SOURCE_ROOT = Path(__file__).parents[__name__.count(".")]
_PACKAGE_INIT = _SOURCE_ROOT / "yamaa" / "__init__.py"


def build_verifier_archive() -> bytes:
    """Return a reproducible zip archive of the verifier and every yamaa module that it imports, directly or not."""
    # The package's own __init__.py is left empty, because it imports the engine.
    sources, pending = {_PACKAGE_INIT: b""}, [verifier.__name__]
    # A submission may have any format, and each reader is imported on demand.
    pending += (module.name for module in pkgutil.walk_packages(formats.__path__, f"{formats.__name__}."))
    while pending:
        for path in _find_module_files(pending.pop()):
            if path not in sources:
                sources[path] = path.read_bytes()
                pending += _list_imports(sources[path])
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zip_file:
        for name, source in sorted((path.relative_to(_SOURCE_ROOT).as_posix(), text) for path, text in sources.items()):
            zip_file.writestr(zipfile.ZipInfo(name), source, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def _list_imports(source: bytes) -> Iterator[str]:
    """Yield the dotted name of each module or attribute that `source` imports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _find_module_files(dotted_name: str) -> Iterator[Path]:
    """Yield the source file of each yamaa package and module along `dotted_name`."""
    if not dotted_name.startswith("yamaa."):
        return
    directory = _SOURCE_ROOT
    for name in dotted_name.split("."):
        # Listing the directory keeps the match case-sensitive: the class `Table` is not the module `table`.
        entries = {path.name for path in directory.iterdir()}
        if name in entries and (directory / name / "__init__.py").is_file():
            directory /= name
            yield directory / "__init__.py"
        else:
            if f"{name}.py" in entries:
                yield directory / f"{name}.py"
            return

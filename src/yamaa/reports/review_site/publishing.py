"""Writes the site's files. Only files that the manifest lists with their current hash are replaced or removed."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path

from yamaa.diagnostics import Condition, Diagnostic, Error, format_path
from yamaa.formats.files import write_file

MANIFEST_NAME = ".yamaa-site"


def publish_site(directory: Path, files: Mapping[str, bytes]) -> list[Diagnostic]:
    """Write `files` to `directory`, after checking that none would overwrite a user's file.

    Returns a warning for each file of an earlier site that is kept because it was modified.
    """
    try:
        manifest = directory / MANIFEST_NAME
        manifest_lines = manifest.read_text("utf-8", "replace").splitlines() if manifest.is_file() else []
        known_names = {*files, *(line.partition("  ")[2] for line in manifest_lines)}
        existing_paths = (
            [path for path in sorted(directory.iterdir()) if path.name in known_names] if directory.exists() else []
        )
        recorded_lines = set(manifest_lines)
        generated_files = {
            path: line
            for path in existing_paths
            if path.is_file() and (line := _format_manifest_line(path.name, path.read_bytes())) in recorded_lines
        }
        new_lines = {name: _format_manifest_line(name, content) for name, content in files.items()}
        # Query the file system, because it may treat Index.html and index.html as one file.
        if conflicts := [
            name for name in files if _is_conflicting_file(directory / name, generated_files, files[name])
        ]:
            names = ", ".join(conflicts)
            message = f"{format_path(directory)} contains {names}, which yamaa did not write or which was modified"
            hint = "Move the file, or choose another `output` directory."
            raise Error(Diagnostic(Condition.OUTPUT_NOT_OURS, message, None, hint, "output"))
        # Record the new hashes first, so that an interrupted build can be repeated.
        _write_manifest(manifest, [*manifest_lines, *new_lines.values()])
        for name, content in files.items():
            if generated_files.get(directory / name) != new_lines[name]:
                write_file(directory / name, [content])
        for path in (path for path in generated_files if path.name not in files):
            path.unlink()
        modified_paths = [path for path in existing_paths if path not in generated_files and path.name not in files]
        _write_manifest(manifest, [*new_lines.values(), *(f"-  {path.name}" for path in modified_paths)])
    except OSError as error:
        message = f"{format_path(directory)} could not be written: {error.strerror}"
        raise Error(
            Diagnostic(Condition.PUBLICATION_FAILED, message, None, "Set `output` to a writable directory.", "output")
        ) from None
    hint = "It may contain subject data and is no longer part of the site. Delete it if it is not needed."
    return [
        Diagnostic(
            Condition.STALE_PAGE, f"{format_path(path)} was modified, so it is not removed", None, hint
        ).as_warning()
        for path in modified_paths
    ]


def _is_conflicting_file(path: Path, generated_files: Mapping[Path, str], content: bytes) -> bool:
    return path.is_symlink() or (path.exists() and path not in generated_files and path.read_bytes() != content)


def _format_manifest_line(name: str, content: bytes) -> str:
    return f"{sha256(content).hexdigest()}  {name}"


def _write_manifest(manifest: Path, lines: Iterable[str]) -> None:
    write_file(manifest, [f"{line}\n".encode() for line in lines])

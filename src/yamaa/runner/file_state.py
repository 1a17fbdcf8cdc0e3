"""The current hashes and build records of files, each computed once for one command."""

from pathlib import Path

from yamaa.compiler.loader.spec_loader import LoadedSpec
from yamaa.runner.build_record import BuildRecord, find_build_record
from yamaa.system.files import get_stat_signature
from yamaa.system.hashing import hash_bytes, hash_file


class FileState:
    def __init__(self) -> None:
        self._hashes: dict[tuple[Path, tuple[int, ...]], str | None] = {}
        self._records: dict[tuple[Path, str | None], BuildRecord | None] = {}
        self._document_hashes: dict[LoadedSpec, str] = {}

    def get_hash(self, path: Path) -> str | None:
        """Return the hash of a file, which is read again only if it has been written since the previous call."""
        key = path, get_stat_signature(path)
        if key not in self._hashes:
            self._hashes[key] = hash_file(path)
        return self._hashes[key]

    def get_record(self, output_path: Path) -> BuildRecord | None:
        """Return the latest build that wrote the current content of `output_path`, if any."""
        key = output_path, self.get_hash(output_path)
        if key not in self._records:
            self._records[key] = find_build_record(*key)
        return self._records[key]

    def get_document_hash(self, loaded: LoadedSpec) -> str:
        """Return the hash of the merged layers. It covers the columns that `copy` takes from other specifications."""
        if loaded not in self._document_hashes:
            self._document_hashes[loaded] = hash_bytes(ascii(loaded.document.to_plain()).encode())
        return self._document_hashes[loaded]

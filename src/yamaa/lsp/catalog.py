"""The yamaa files of a workspace and the paths that they name, from which follow the files that an edit affects."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from yamaa.compiler.model.json_schema import FILE_MODELS
from yamaa.compiler.syntax.document import parse_document
from yamaa.diagnostics import Error
from yamaa.lsp.buffers import Buffers
from yamaa.lsp.names import PATH_FIELDS, PATH_ROLES, Role, iterate_names
from yamaa.lsp.sites import list_leaves

MAX_DIRECTORIES = 2000
"""The limit on the directories that are searched under one root."""

_SKIPPED_DIRECTORIES = ("node_modules", "renv", "site-packages")
_LANGUAGE_FIELD = re.compile(r"""(?m)(?:^|[{,]\s*)["']?(?:yamaa|schema_version)["']? *:""")
_TYPE_FIELD = re.compile(r"""(?m)^type: *["']?(\w+)""")


@dataclass(frozen=True)
class FileSummary:
    type: str = ""
    """A key of `FILE_MODELS`, or "" for any other YAML file."""
    links: frozenset[tuple[Role, Path]] = frozenset()


@dataclass(frozen=True)
class Catalog:
    files: dict[Path, FileSummary] = field(default_factory=dict)

    def with_files(self, paths: Iterable[Path], buffers: Buffers) -> Catalog:
        """Return a copy in which `paths`, and the unknown files that they name, are read from `buffers`."""
        files, pending = dict(self.files), list(dict.fromkeys(paths))
        for path in pending:
            if not buffers.is_file(path):
                files.pop(path, None)
                continue
            summary = files[path] = _summarize_file(path, buffers, files.get(path, FileSummary()))
            pending += {target for _, target in summary.links if target not in files and target not in pending}
        return Catalog(files)

    def get_type(self, path: Path) -> str:
        """A file without a header is a specification if another file names it as one."""
        declared = self.files.get(path, FileSummary()).type
        return declared or "spec" * bool(path in self.files and self.list_referrers(path, Role.SPEC_PATH))

    def list_referrers(self, path: Path, *roles: Role) -> list[Path]:
        return [other for other, each in self.files.items() if any((role, path) in each.links for role in roles)]

    def list_targets(self, path: Path, *roles: Role) -> list[Path]:
        return sorted(target for role, target in self.files.get(path, FileSummary()).links if role in roles)

    def list_layers(self, path: Path) -> list[Path]:
        """Return `path`, and the files that it inherits from or includes."""
        layers = [path]
        for layer in layers:
            layers += [target for target in self.list_targets(layer, Role.LAYER_PATH) if target not in layers]
        return layers

    def is_entry(self, path: Path) -> bool:
        """Whether `path` is checked by itself, and not only as a part of other files."""
        if self.get_type(path) not in ("spec", "project"):
            return bool(self.get_type(path) and not self.list_referrers(path, Role.RESOURCE_PATH))
        children = set(self.list_referrers(path, Role.LAYER_PATH)) - set(self.list_layers(path))
        return not children or bool(self.list_referrers(path, Role.SPEC_PATH))

    def list_entries(self, path: Path) -> list[Path]:
        """Return the entry files that `path` is a part of, itself first."""
        return [each for each in self._list_ancestors(path, Role.LAYER_PATH, Role.RESOURCE_PATH) if self.is_entry(each)]

    def list_projects(self, path: Path) -> list[Path]:
        """Return the projects that list the specification `path`."""
        listings = [each for each in self.list_referrers(path, Role.SPEC_PATH) if self.get_type(each) == "project"]
        return sorted({entry for listing in listings for entry in self.list_entries(listing)})

    def list_members(self, project: Path) -> list[Path]:
        return [spec for layer in self.list_layers(project) for spec in self.list_targets(layer, Role.SPEC_PATH)]

    def list_dependents(self, path: Path) -> list[Path]:
        """Return the entry files whose diagnostics `path` can change."""
        entries = self.list_entries(path)
        members = [spec for entry in entries if self.get_type(entry) == "project" for spec in self.list_members(entry)]
        sharing = [each for entry in entries for layer in self.list_layers(entry) for each in self.list_entries(layer)]
        dependents = dict.fromkeys([*self._list_ancestors(path, *PATH_ROLES), *members, *sharing])
        return [each for each in dependents if self.is_entry(each)]

    def list_connected(self, paths: Iterable[Path]) -> list[Path]:
        """Return the files that any chain of links, in either direction, connects with `paths`."""
        connected = list(dict.fromkeys(paths))
        for path in connected:
            neighbours = {*self.list_targets(path, *PATH_ROLES), *self.list_referrers(path, *PATH_ROLES)}
            connected += sorted(neighbours.difference(connected))
        return connected

    def _list_ancestors(self, path: Path, *roles: Role) -> list[Path]:
        ancestors = [path]
        for each in ancestors:
            ancestors += [other for other in sorted(self.list_referrers(each, *roles)) if other not in ancestors]
        return ancestors


def find_yaml_files(root: Path) -> Iterator[Path]:
    for directory, subdirectories, names in islice(os.walk(root), MAX_DIRECTORIES):
        subdirectories[:] = sorted(
            name for name in subdirectories if name[0] != "." and name not in _SKIPPED_DIRECTORIES
        )
        yield from (Path(directory, name) for name in names if name.endswith((".yaml", ".yml")))


def _summarize_file(path: Path, buffers: Buffers, previous: FileSummary) -> FileSummary:
    """A file that is being edited keeps the type and the links that its text no longer shows."""
    text = "\n".join(buffers.get_lines(path))
    if not previous.type and not _LANGUAGE_FIELD.search(text):
        return previous
    with suppress(Error):
        document = parse_document(text, path)
        declared = document.fields["type"].text if "type" in document.fields else ""
        file_type = declared if declared in FILE_MODELS else previous.type or "spec"
        leaves = (site for site in list_leaves(document, file_type) if site.field in PATH_FIELDS)
        names = (name for site in leaves for name in iterate_names(site) if name.role in PATH_ROLES and name.text)
        links = frozenset((name.role, name.site.node.to_located_str().resolved_path) for name in names)
        return FileSummary(file_type, links)
    written_types = [each for each in _TYPE_FIELD.findall(text) if each in FILE_MODELS]
    return replace(previous, type=previous.type or next(iter(written_types), "spec"))

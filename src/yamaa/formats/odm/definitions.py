"""The names that a study's metadata gives to events, forms, item groups and items."""

from collections import defaultdict

from yamaa.diagnostics import Condition
from yamaa.formats.odm.errors import OdmError

type VersionKey = tuple[str, str]
"""The OIDs of a study and of one of its metadata versions."""
type DefinitionNames = dict[tuple[str, str], str]
"""Each `Name`, by the defining element and its OID."""


class Definitions:
    def __init__(self) -> None:
        self._names: dict[VersionKey, DefinitionNames] = defaultdict(dict)
        self._included_versions: dict[VersionKey, VersionKey] = {}

    def add_name(self, version: VersionKey, element: str, oid: str, name: str | None) -> None:
        if name and self._names[version].setdefault((element, oid), name) != name:
            message = f"{element} {oid} is defined again with another name"
            raise OdmError(Condition.SOURCE_ODM_METADATA_CONFLICT, message)

    def add_include(self, version: VersionKey, included_version: VersionKey) -> None:
        self._included_versions[version] = included_version

    def resolve_names(self, version: VersionKey) -> DefinitionNames:
        """Return the names of `version`, which override those of the versions that it includes."""
        versions = {version: None}
        while (version := self._included_versions.get(version, version)) not in versions:
            versions[version] = None
        return {key: name for each in reversed(versions) for key, name in self._names[each].items()}

"""Applies comments of the form `# yamaa-lint: allow FINDING, ... -- reason`."""

import re
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from yamaa.compiler.syntax.sources import SourceStore, decode_source
from yamaa.diagnostics import Diagnostic, Error

_SUPPRESSION = re.compile(r"\s*#\s*yamaa-lint:\s*allow\s+([\w, ]+?)\s+--\s*\S")


def remove_suppressed(findings: list[Diagnostic], sources: SourceStore | None = None) -> list[Diagnostic]:
    """Omit each warning inside a field or list entry that has a suppression of it directly above."""
    read_suppressions = cache(partial(_read_suppressions, sources or SourceStore()))

    def is_suppressed(finding: Diagnostic) -> bool:
        if finding.severity != "warning" or not (location := finding.location):
            return False
        names = {finding.condition, "unused_declaration" if finding.condition.startswith("unused_") else None}
        return any(location.line in lines and names & allowed for lines, allowed in read_suppressions(location.file))

    return [finding for finding in findings if not is_suppressed(finding)]


def _read_suppressions(sources: SourceStore, path: Path) -> list[tuple[range, set[str]]]:
    """Return the line numbers that each suppression covers, and the findings that it names."""
    suppressions = []
    with suppress(Error):
        lines = decode_source(sources.read_bytes(path), path).split("\n")
        for index, line in enumerate(lines):
            if match := _SUPPRESSION.match(line):
                suppressions.append((_find_next_entry(lines, index), set(re.findall(r"\w+", match[1]))))
    return suppressions


def _find_next_entry(lines: list[str], comment_index: int) -> range:
    # A list may be indented no further than its key, so a dash counts as half a level.
    depths = [
        (number, len(line) - len(content) + 0.5 * content.startswith("- "))
        for number, line in enumerate(lines[comment_index:], comment_index + 1)
        if (content := line.lstrip()) and not content.startswith("#")
    ]
    end = next((number for number, depth in depths[1:] if depth <= depths[0][1]), len(lines) + 1)
    return range(comment_index + 1, end)

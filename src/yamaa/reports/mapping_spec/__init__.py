"""The mapping specification: sheets built from plan descriptions, rendered as HTML, Markdown or Excel."""

from yamaa.reports.mapping_spec.document import mapping

__all__ = ["mapping"]

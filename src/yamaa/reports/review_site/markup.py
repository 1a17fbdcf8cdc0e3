"""The Jinja environment of the site. Its filters escape all user-supplied text."""

import json
import re
from base64 import b64encode
from collections.abc import Mapping
from copy import replace
from functools import cache, lru_cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote, urlencode

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from yamaa.bench.languages import LANGUAGES
from yamaa.describe.lines import quote_text
from yamaa.diagnostics import format_count
from yamaa.reports.mapping_spec.render import compute_column_widths, get_cell_lines
from yamaa.reports.mapping_spec.sheets import Sheet
from yamaa.reports.review_site import reviews

_SOURCE_LENGTH_LIMIT = 100_000
"""The maximum number of characters displayed from a source file."""
_TERM_LIMIT = 500
_PADDING_PATTERN = re.compile(r"\A +| +\Z| {2,}")


def render_template(template: str, **context: object) -> bytes:
    return _get_environment().get_template(template).render(context).encode(errors="replace")


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("yamaa.reports.review_site"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    markdown = MarkdownIt(options_update={"html": False}).enable("table").disable("image")
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {
        "format_value": _format_value,
        "read_asset": _read_asset,
        "truncate_sheet": _truncate_sheet,
        "zip": zip,
        "format_number": "{:,}".format,
        "to_json": lambda value: json.dumps(value, separators=(",", ":")),
        "encode_numbers": lambda numbers: Markup(msgspec.json.encode(numbers).decode()),
        "highlight_code": _highlight_code,
        "format_count": format_count,
        "get_cell_lines": get_cell_lines,
        "compute_column_widths": compute_column_widths,
        "render_markdown": lambda text: Markup(markdown.render(text)),
        "render_inline": lambda text: Markup(markdown.renderInline(text)),
    }
    environment.globals |= {"hash_script": _hash_script, "read_source": _read_source}
    environment.globals |= {"make_url": _make_url}
    environment.globals |= {"quote_string": json.dumps, "languages": LANGUAGES, "reviews": reviews}
    return environment


def _make_url(path: str, query: Mapping[str, object] | None = None, **view: object) -> str:
    """Return a relative URL. `view` is encoded in its fragment, which only the page's script reads."""
    return quote(path) + f"?{urlencode(query or {})}" * bool(query) + f"#{urlencode(view)}" * bool(view)


def _truncate_sheet(sheet: Sheet) -> Sheet:
    """Shorten a long list of terms. Rules are never omitted."""
    is_long = sheet.title == "Codelists" and len(sheet.rows) > _TERM_LIMIT
    return replace(sheet, rows=sheet.rows[:_TERM_LIMIT]) if is_long else sheet


def _read_asset(name: str) -> Markup:
    return Markup(files("yamaa.reports.review_site").joinpath("templates", name).read_text("utf-8"))


def _hash_script(script: str) -> str:
    """Return the Content-Security-Policy hash that permits `script`."""
    return f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}"


def _read_source(path: Path) -> str:
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    return (
        text
        if len(text) <= _SOURCE_LENGTH_LIMIT
        else f"{text[:_SOURCE_LENGTH_LIMIT]}\n\n# The file is longer. Its rest is not shown here."
    )


@lru_cache(maxsize=4096)
def _format_value(text: str | None) -> Markup:
    """Format a cell so that a missing value, empty text, padding and control characters are distinguishable."""
    if not text:
        return Markup("<i>\N{EN DASH}</i>" if text is None else '<i class="empty">empty</i>')
    if not text.isprintable():
        return Markup().join(
            _format_value(c) if c.isprintable() else Markup("<kbd>%s</kbd>") % quote_text(c)[1:-1] for c in text
        )
    return Markup(_PADDING_PATTERN.sub(r"<u>\g<0></u>", str(escape(text))))


@lru_cache(maxsize=64)  # all pages of a project list its shared files
def _highlight_code(text: str, language: str) -> Markup:
    return Markup(highlight(text, get_lexer_by_name(language), HtmlFormatter(nowrap=True)))

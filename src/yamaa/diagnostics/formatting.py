"""Formats the values that messages and hints contain."""

__lazy_modules__ = ["difflib"]

import json
from collections.abc import Iterable
from difflib import get_close_matches


class Suggestion(str):
    """A hint that proposes `name`."""

    __slots__ = ("name",)
    name: str

    @classmethod
    def from_name(cls, name: str, alternative: str | None = None) -> Suggestion:
        hint = cls(f"Did you mean {name}? If not: {alternative}" if alternative else f"Did you mean {name}?")
        hint.name = name
        return hint


def suggest_similar_name(name: str, candidates: Iterable[str], prefix: str = "") -> str | None:
    """A hint that names the candidate most similar to `name`, with `prefix` before it."""
    if not (similar_name := find_similar_name(name, candidates)):
        return None
    return Suggestion.from_name(f"{prefix}{similar_name}")


def find_similar_name(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate most similar to `name`, ignoring case, or None if none is similar."""
    by_lower_case = {candidate.lower(): candidate for candidate in candidates if candidate != name}
    matches = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def dump_compact_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=_to_json_text)


def _to_json_text(value: object) -> str:
    return str(value.isoformat() if hasattr(value, "isoformat") else value)

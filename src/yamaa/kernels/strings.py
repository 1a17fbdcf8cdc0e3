"""String functions whose Polars equivalents differ from the language."""

from collections.abc import Collection
from string import ascii_lowercase, ascii_uppercase

import polars as pl

from yamaa.kernels.series import fill_null, replace_where


def change_ascii_case(values: pl.Series, *, upper: bool) -> pl.Series:
    """Change the case of ASCII letters only. Polars' case functions also change other letters."""
    if (values.str.len_bytes() == values.str.len_chars()).all():
        return change_unicode_case(values, upper=upper)
    old, new = (ascii_lowercase, ascii_uppercase) if upper else (ascii_uppercase, ascii_lowercase)
    return values.str.replace_many(list(old), list(new))


def change_unicode_case(values: pl.Series, *, upper: bool) -> pl.Series:
    return values.str.to_uppercase() if upper else values.str.to_lowercase()


def capitalize_after(values: pl.Series, sentinel: str, delimiters: Collection[str], *, is_unicode: bool) -> pl.Series:
    """Capitalize the first character and each one after `sentinel` or a delimiter, and remove the sentinels."""

    def mark_delimiters(text: pl.Series, characters: list[str]) -> pl.Series:
        return text.str.replace_many(characters, [each + sentinel for each in characters]) if characters else text

    def capitalize_unicode(text: pl.Series) -> pl.Series:
        word = pl.element()
        words = mark_delimiters(text, sorted({*delimiters})).str.split(sentinel)
        return words.list.eval(word.str.head(1).str.to_uppercase() + word.str.slice(1)).list.join("")

    # Matches cannot overlap, so a delimiter that can itself be capitalized is followed by a sentinel.
    marked = sentinel + mark_delimiters(values, sorted({*delimiters} & {*ascii_lowercase}))
    prefixes = [sentinel, *sorted({*delimiters} - {*ascii_lowercase})]
    pairs = {
        prefix + letter: prefix.removeprefix(sentinel) + letter.upper()
        for prefix in prefixes
        for letter in ascii_lowercase
    }
    result = marked.str.replace_many(pairs).str.replace_all(sentinel, "", literal=True)
    if not is_unicode:
        return result
    has_other_initial = marked.str.contains(rf"(?:{'|'.join(map(pl.escape_regex, prefixes))})[^\x00-\x7F]")
    return replace_where(result, fill_null(has_other_initial, False), values, capitalize_unicode)

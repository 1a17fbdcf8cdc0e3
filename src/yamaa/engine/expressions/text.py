"""Operations on text."""

from collections.abc import Iterator
from itertools import islice

import polars as pl

from yamaa.compiler.model.ops import text
from yamaa.compiler.model.ops.base import MAX_TEXT_LENGTH
from yamaa.compiler.syntax.node import Expr
from yamaa.compiler.syntax.regex import SPACES, TranslatedPattern, format_character_class, translate_pattern
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.expressions.casts import cast_vector
from yamaa.engine.expressions.guards import evaluate_operands
from yamaa.engine.vectors.vector import Vector, compute_elementwise, compute_elementwise_all
from yamaa.kernels.series import evaluate_on_series, set_null_where
from yamaa.kernels.strings import capitalize_after, change_ascii_case, change_unicode_case
from yamaa.types import Type

_SPACE = format_character_class(SPACES)
_STRING_INDEX_LIMIT = 2**31


def _evaluate_length(node: text.Length, context: EvaluationContext) -> Vector:
    source = context.evaluate(node.source)
    return context.apply_handlers(
        node, compute_elementwise(lambda x: x.str.len_chars().cast(pl.Int64), source), missing=source.null_mask
    )


def _evaluate_pad(node: text.Pad, context: EvaluationContext) -> Vector:
    source = context.evaluate(node.source)
    formatted, failed = cast_vector(source, Type.STR)
    context.record_error(
        failed, Condition.CONVERSION_FAILED, node, "a value cannot be formatted as str", {node.source: source}
    )
    return formatted.map_expression(lambda x: x.str.pad_start(node.width))


def _evaluate_substring(node: text.Substring, context: EvaluationContext) -> Vector:
    source, length = context.evaluate(node.source), min(node.length or _STRING_INDEX_LIMIT, _STRING_INDEX_LIMIT)
    if node.start:
        start = min(node.start, _STRING_INDEX_LIMIT)
        result = source.map_expression(
            lambda x: pl.when(x.str.len_chars() >= start).then(x.str.slice(start - 1, length))
        )
    else:
        (result,) = source.map_distinct(lambda values: [_extract_piece(values, node.piece or 1, length)])
    return context.apply_handlers(node, result, missing=source.null_mask)


def _extract_piece(rest: pl.Series, number: int, length: int) -> pl.Series:
    x = pl.first()
    words = x.str.head(length + 1).str.extract(f"(?s)\\A(.*[^{_SPACE}]){_SPACE}")
    piece = pl.when(x.str.len_chars() <= length).then(x).otherwise(words.fill_null(x.str.head(length)))
    after = x.str.slice(piece.str.len_chars())
    after = pl.when(words.is_null()).then(after).otherwise(after.str.replace(f"\\A{_SPACE}+", ""))
    for _ in range(number - 1):
        if not (rest != "").any():
            break
        (rest,) = evaluate_on_series(rest, after)
    return evaluate_on_series(rest, pl.when(x != "").then(piece))[0]


def _evaluate_recase(node: text.Recase, context: EvaluationContext) -> Vector:
    is_unicode = node.letters == "unicode"
    convert_case = change_unicode_case if is_unicode else change_ascii_case

    def change_case(values: pl.Series) -> list[pl.Series]:
        if node.to in ("upper", "lower"):
            return [convert_case(values, upper=node.to == "upper")]
        # Lowercase the text, insert a sentinel before each word, and uppercase the letters that follow a sentinel.
        sentinel = next(_find_unused_sentinels(values))
        marked = convert_case(values, upper=False)
        if node.to == "title":
            marked = marked.str.replace_all(r"\pL[\pL\pM]*" if is_unicode else "[a-z]+", sentinel + "$0")
        delimiters = node.word_delimiters if node.to == "proper" else ""
        return [capitalize_after(marked, sentinel, delimiters, is_unicode=is_unicode)]

    source = context.evaluate(node.source)
    return context.apply_handlers(node, source.map_distinct(change_case)[0], missing=source.null_mask)


def _evaluate_template(node: text.Template, context: EvaluationContext) -> Vector:
    parts = evaluate_operands(node, context)[: len(node.parts)] or [Vector.repeat("", Type.STR, context.height)]
    (size,) = compute_elementwise_all(
        lambda *columns: [pl.sum_horizontal(x.str.len_bytes().cast(pl.Int64) for x in columns)], *parts
    )
    if not _check_text_size(node, context, size):
        return Vector.repeat(None, Type.STR, context.height)
    result = compute_elementwise(lambda *columns: pl.concat_str(columns), *parts)
    if not node.missing:
        context_columns: dict[Expr | str, Vector] = dict(zip(node.parts, parts, strict=False))
        hint = "Set `missing` to a replacement value, which may be null."
        context.record_error(
            result.null_mask, Condition.MISSING_INPUT, node, "a placeholder has no value", context_columns, hint
        )
    return context.apply_handlers(node, result, missing=result.null_mask)


def _evaluate_extract(node: text.Extract, context: EvaluationContext) -> Vector:
    source, pattern = context.evaluate(node.source), translate_pattern(node.pattern).rust_pattern
    result, unmatched = source.map_distinct(
        lambda values: [values.str.extract(pattern, node.group), ~values.str.contains(pattern)]
    )
    if not node.no_match:
        hint = "Set `no_match` to a replacement value, which may be null."
        context.record_error(
            unmatched,
            Condition.UNMATCHED_PATTERN,
            node,
            "`pattern` does not match",
            {node.source: source},
            hint,
            lists_values=True,
        )
    return context.apply_handlers(node, result, missing=source.null_mask, no_match=unmatched)


def _evaluate_replace(node: text.Replace, context: EvaluationContext) -> Vector:
    source, pattern = context.evaluate(node.source), translate_pattern(node.pattern)

    def replace_matches(values: pl.Series) -> list[pl.Series]:
        size = values.str.len_bytes().cast(pl.Int64)
        if ((size + 1) * (len(node.replacement) + 1) > MAX_TEXT_LENGTH).any():
            size += values.str.count_matches(pattern.rust_pattern).cast(pl.Int64) * max(len(node.replacement) - 1, 0)
        values = set_null_where(values, size > MAX_TEXT_LENGTH)
        replacement = node.replacement.replace("$", "$$")
        if pattern.empty_at:
            return [_replace_with_empty_matches(values, pattern, replacement), size]
        return [values.str.replace_all(pattern.rust_pattern, replacement), size]

    result, size = source.map_distinct(replace_matches)
    _check_text_size(node, context, size)
    return context.apply_handlers(node, result, missing=source.null_mask)


def _replace_with_empty_matches(values: pl.Series, pattern: TranslatedPattern, replacement: str) -> pl.Series:
    """Polars skips an empty match directly after a non-empty one, so delimit the matches and insert those."""
    start, end = islice(_find_unused_sentinels(values), 2)
    sides = {"w": "[0-9A-Za-z_]", "W": f"[^0-9A-Za-z_{start}]", "$": r"\z"}
    marked = values.str.replace_all(pattern.rust_pattern, f"{start}${{0}}{end}")
    for previous, after in map(tuple, pattern.empty_at):
        marked = marked.str.replace_all(f"({sides[previous]}{end})({sides[after]})", f"${{1}}{start}{end}${{2}}")
    return marked.str.replace_all(f"{start}[^{end}]*{end}", replacement)


def _find_unused_sentinels(values: pl.Series) -> Iterator[str]:
    """Yield characters that occur in none of `values` and are not special in a regular expression."""
    unprintable = (char for char in map(chr, range(1, 0xD800)) if not char.isprintable())
    return (char for char in unprintable if not values.str.contains(char, literal=True).any())


def _check_text_size(node: Expr, context: EvaluationContext, size: Vector) -> bool:
    """Record an error where `size` exceeds the limit, and return whether none was recorded."""
    previous = len(context.execution.log.errors)
    context.record_error(
        compute_elementwise(lambda x: x > MAX_TEXT_LENGTH, size),
        Condition.INVALID_SIZE,
        node,
        f"the result would exceed {MAX_TEXT_LENGTH:,} bytes",
    )
    return len(context.execution.log.errors) == previous


RULES: EvaluationRules = {
    text.Length: _evaluate_length,
    text.Pad: _evaluate_pad,
    text.Substring: _evaluate_substring,
    text.Recase: _evaluate_recase,
    text.Template: _evaluate_template,
    text.Extract: _evaluate_extract,
    text.Replace: _evaluate_replace,
}

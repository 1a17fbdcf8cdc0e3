"""Description rules for elementwise operations: conditionals, numbers and text."""

from copy import replace
from itertools import pairwise

from yamaa.compiler.model.ops import choice, numbers, text
from yamaa.compiler.plan import nodes
from yamaa.compiler.plan.codelist_mapping import CodelistMapping
from yamaa.compiler.syntax import operators as op
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.describe.lines import (
    BULLET,
    NO_VALUE,
    TYPE_NAMES,
    Line,
    describe_handler,
    format_literal,
    group_paragraphs,
    join_words,
    lowercase_first_letter,
    quote_text,
)
from yamaa.describe.renderer import (
    ExpressionRenderer,
    Sentences,
    describe_expression,
    register_source_rule,
    strip_implicit_casts,
)
from yamaa.diagnostics import format_count
from yamaa.types import Type, make_type_mapping

_TEXT_FORMATS = make_type_mapping(
    {
        Type.STR: "",
        Type.INT: "",
        Type.FLOAT: "",
        Type.DATE: " (YYYY-MM-DD)",
        Type.DATETIME: " (YYYY-MM-DDThh:mm, seconds optional)",
        Type.TIME: " (hh:mm, seconds optional)",
    }
)
"""The text that converts to each type, where that needs saying."""
_LETTER_CASE_PHRASES = {
    "upper": "in upper case",
    "lower": "in lower case",
    "sentence": "with its first character in upper case and the rest in lower case",
    "title": "with the first of each run of letters in upper case and the rest in lower case",
    "proper": "with its first character, and each one after {}, in upper case and the rest in lower case",
}


@describe_expression.register
def _describe_literal(node: Constant, renderer: ExpressionRenderer) -> Sentences:
    yield "Leave with no value." if node.value is None else f"Set to {renderer(node)}."


@describe_expression.register
def _describe_reference(
    node: nodes.FieldRef | nodes.ColumnRef | nodes.OuterReference | nodes.RowIdentity, renderer: ExpressionRenderer
) -> Sentences:
    yield f"Copy value from {renderer(node)}."


@describe_expression.register
def _describe_formula(node: op.Arithmetic | op.UnaryArithmetic | op.Call, renderer: ExpressionRenderer) -> Sentences:
    yield f"Compute {renderer(node)}."
    yield renderer.describe_missing(node)


@describe_expression.register(nodes.TemplateTest)
@describe_expression.register(op.Comparison | op.In | op.Between | op.Like | op.Contains)
@describe_expression.register(op.LogicalExpr | op.Not | op.IsMissing)
def _describe_predicate(node: Expr, renderer: ExpressionRenderer) -> Sentences:
    yield f"Test whether {renderer.format_condition(node)}."


@describe_expression.register
def _describe_union_extract(node: nodes.UnionExtract, renderer: ExpressionRenderer) -> Sentences:
    return describe_expression(strip_implicit_casts(node), renderer)


@describe_expression.register
def _describe_cast(node: nodes.Cast, renderer: ExpressionRenderer) -> Sentences:
    yield from describe_expression(strip_implicit_casts(node.value), renderer)
    source_type, target_type = node.value.dtype, node.dtype
    if target_type is Type.STR and not node.unconvertible:
        renderer.add_note(
            "A number is written with the fewest digits that keep its value." if source_type & Type.FLOAT else ""
        )
        yield f"Write the result as {'ISO 8601 ' * (source_type in Type.CHRONOLOGICAL)}text."
    elif not isinstance(node.value, Constant) or node.unconvertible:
        form = _TEXT_FORMATS[target_type]
        article = "" if target_type is Type.STR else "a "
        yield f"Convert the result to {article}{TYPE_NAMES[target_type]}{form * (Type.STR in source_type)}."
        yield f"A value that does not convert: {describe_handler(node.unconvertible)}."


@describe_expression.register
def _describe_case(node: choice.Case, renderer: ExpressionRenderer) -> Sentences:
    yield "Use the first line that applies:"
    for number, branch in enumerate(node.branches, 1):
        prefix, value = (
            f"If {renderer.format_condition(branch.when)}:" if branch.when else "Otherwise:",
            strip_implicit_casts(branch.value),
        )
        branch_renderer, renderer = (
            (renderer.assume_condition(branch.when, true=True), renderer.assume_condition(branch.when, true=None))
            if branch.when
            else (renderer, renderer)
        )
        is_simple = isinstance(value, Constant | nodes.ColumnRef | nodes.FieldRef)
        first, *rest = (
            [Line(f"{renderer(value)}.")]
            if is_simple
            else group_paragraphs(describe_expression(value, branch_renderer))
        )
        coverage_key = branch.location.path, str(number) if branch.when else "otherwise"
        yield Line(
            f"{prefix} {first.text if is_simple else lowercase_first_letter(first.text)}",
            f"{number}.",
            1,
            (coverage_key,),
        )
        yield from (replace(line, depth=max(line.depth, 1) + 1) for line in rest)
    if branch.when:
        yield Line(f"Otherwise: {NO_VALUE}.", f"{number + 1}.", 1, ((branch.location.path, "otherwise"),))


@describe_expression.register
def _describe_flag(node: choice.Flag, renderer: ExpressionRenderer) -> Sentences:
    yield f"Set to {format_literal(node.true_value or 'Y')} if {renderer.format_condition(node.condition)}."
    false, unknown = format_literal(node.false_value), format_literal(node.missing)
    if false == unknown or not choice.can_be_unknown(node.condition):
        yield f"Otherwise: {false}."
    else:
        yield f"If {renderer.format_condition(node.condition, true=False)}: {false}."
        yield f"If a missing value leaves it undecided: {unknown}."


@describe_expression.register
def _describe_first_available(node: choice.FirstAvailable, renderer: ExpressionRenderer) -> Sentences:
    names = join_words(map(renderer, node.sources))
    if len(node.sources) > 1:
        yield f"Take the first of {names} that has a value. If all are missing: {format_literal(node.missing)}."
    else:
        yield f"Copy value from {names}."
        yield renderer.describe_missing(*node.sources, result=format_literal(node.missing))


@describe_expression.register
def _describe_extreme(node: choice.Extremum, renderer: ExpressionRenderer) -> Sentences:
    words = ("latest", "earliest") if node.dtype in Type.CHRONOLOGICAL else ("greatest", "least")
    yield f"Take the {words[isinstance(node, choice.Least)]} of {join_words(map(renderer, node.sources))}."
    yield "Missing values are skipped; if all are missing: no value."


@describe_expression.register
def _describe_mapping(node: choice.Mapping, renderer: ExpressionRenderer) -> Sentences:
    case_folding = "" if node.case_sensitive else ", ignoring the case of the letters A to Z"
    codelist = f" to its decode in {node.dictionary_name}" if isinstance(node, CodelistMapping) else ""
    yield f"Translate {renderer(node.source)}{codelist}{case_folding}:"
    for word, value in node.entries.items():
        key = word if node.source.dtype not in Type.NUMBER else word.numeric_value
        yield Line(f"{format_literal(key)} gives {format_literal(value)}", BULLET, 1)
    yield renderer.describe_missing(node.source, result=format_literal(node.missing))
    yield f"Any other value: {describe_handler(node.unmapped)}."


@describe_expression.register
def _describe_function_call(node: nodes.FunctionCall, renderer: ExpressionRenderer) -> Sentences:
    function = node.function
    arguments = join_words(f"{name} = {renderer(value)}" for name, value in node.arguments.items())
    yield f"Call the study's function {function.name}{f' with {arguments}' * bool(node.arguments)}."
    yield f"Its description: {function.description.strip().removesuffix('.')}."
    yield renderer.describe_missing(
        *(node.arguments[param.name] for param in function.params if not param.accepts_missing)
    )
    if accepting := [param.name for param in function.params if param.accepts_missing]:
        yield f"The function itself deals with a missing {join_words(accepting, 'or')}."


@register_source_rule
def _describe_cut(node: numbers.Cut, renderer: ExpressionRenderer) -> Sentences:
    yield f"Put {renderer(node.source)} into a category:"
    above, below = ("at least", "less than") if node.closed == "left" else ("greater than", "at most")
    for number, (low, high) in enumerate(pairwise([None, *node.breaks, None])):
        bounds = [
            f"{word} {format_literal(bound)}" for word, bound in ((above, low), (below, high)) if bound is not None
        ]
        text = f"{' and '.join(bounds) or 'any value'}: {format_literal(node.labels[number])}"
        yield Line(text, BULLET, 1, ((node.location.path, str(number + 1)),))


@register_source_rule
def _describe_round(node: numbers.Round, renderer: ExpressionRenderer) -> Sentences:
    precision = (
        format_count(node.digits, "decimal") if node.digits >= 0 else f"a multiple of 10 to the power {-node.digits}"
    )
    yield f"Round {renderer(node.source)} to {precision if node.digits else 'a whole number'}, half away from zero."


@register_source_rule
def _describe_decimal(node: numbers.Decimal, renderer: ExpressionRenderer) -> Sentences:
    aligned = f", right-aligned in at least {format_count(node.width, 'character')}" if node.width else ""
    decimals = format_count(node.decimals, "decimal")
    yield f"Write {renderer(node.source)} as text with exactly {decimals}, rounded half away from zero{aligned}."


@register_source_rule
def _describe_length(node: text.Length, renderer: ExpressionRenderer) -> Sentences:
    yield f"Count the characters of {renderer(node.source)}, blanks included."


@register_source_rule
def _describe_pad(node: text.Pad, renderer: ExpressionRenderer) -> Sentences:
    width = format_count(node.width, "character")
    yield f"Write {renderer(node.source)} as text, right-aligned with blanks in at least {width}."


@register_source_rule
def _describe_substring(node: text.Substring, renderer: ExpressionRenderer) -> Sentences:
    source, max_length = renderer(node.source), format_count(node.length or 0, "character")
    if node.piece:
        yield f"Split {source} between words into pieces of at most {max_length}, and take piece {node.piece}."
        yield "Each piece is as long as it can be; the blanks at a split are dropped, and a longer word is cut."
        yield "No such piece: no value."
    else:
        yield f"Take {f'up to {max_length}' if node.length else 'the rest'} of {source}, from position {node.start}."
        yield "If the text ends before that position: no value."


@register_source_rule
def _describe_recase(node: text.Recase, renderer: ExpressionRenderer) -> Sentences:
    breaks = join_words(
        ({" ": "a blank", "\t": "a tab"}.get(char, quote_text(char)) for char in node.word_delimiters), "or"
    )
    yield f"Write {renderer(node.source)} {_LETTER_CASE_PHRASES[node.to].format(breaks)}."
    yield "Accented and other letters change too." if node.letters == "unicode" else "Only the letters A to Z change."


@describe_expression.register
def _describe_template(node: text.Template, renderer: ExpressionRenderer) -> Sentences:
    parts = join_words(map(renderer, node.parts))
    yield f"Concatenate {parts}." if len(node.parts) > 1 else f"Write {parts} as text."
    yield renderer.describe_missing(*node.parts, result=describe_handler(node.missing))


@register_source_rule
def _describe_extract(node: text.Extract, renderer: ExpressionRenderer) -> Sentences:
    part = f"what group {node.group} captures in " if node.group else ""
    yield f"Take {part}the first match of the regular expression {quote_text(node.pattern)} in {renderer(node.source)}."
    yield f"No match: {describe_handler(node.no_match)}." + " A match without that group: no value." * bool(node.group)


@register_source_rule
def _describe_replace(node: text.Replace, renderer: ExpressionRenderer) -> Sentences:
    matches = f"every match of the regular expression {quote_text(node.pattern)}"
    yield f"In {renderer(node.source)}, replace {matches} by {format_literal(node.replacement)}."
    yield "No match: the text is unchanged."

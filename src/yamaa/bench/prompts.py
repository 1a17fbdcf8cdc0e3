"""Validation and generation of prompts."""

import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from yamaa import formats
from yamaa.api.specification import spec
from yamaa.bench.case import TIERS, Case, Prompt, find_cases
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.describe import descriptions
from yamaa.describe.lines import BULLET, Line, join_words
from yamaa.describe.renderer import format_template_name
from yamaa.describe.variables import find_working_variables
from yamaa.diagnostics import format_count
from yamaa.formats.files import write_file

MAX_LINE_WIDTH = 79
_FACT = re.compile(r'"[^"]*"|\b[A-Z][A-Z0-9_]+\b|(?<![\w.])-?[0-9]+(?:\.[0-9]+)?')
_TOOL = re.compile(r"(?i:\b(?:yamaa|python|pandas|polars|dplyr|opensas)\b)|\bSAS\b|\b(?:in|with|using) R\b")
_TABLE_SUFFIXES = (".csv", ".parquet")


def validate_prompts(case: Case) -> Iterator[str]:
    prompts = case.prompts
    if missing_files := [f"{tier}.md" for tier in TIERS[:2] if tier not in prompts]:
        yield f"prompts/ lacks {' and '.join(missing_files)}"
        return
    expected = [path for path in case.expected if path.suffix in _TABLE_SUFFIXES]
    named_files = re.findall(r"/app/output/([\w.-]*\w)", prompts["full"].paths)
    if sorted(named_files) != [path.name for path in expected]:
        yield f"the last paragraph of full.md must name {', '.join(f'/app/output/{path.name}' for path in expected)}"
    if sorted(prompts["full"].column_lists) != sorted(
        list(formats.read_schema(formats.ScanOptions(path))) for path in expected
    ):
        yield "the second paragraph of full.md must list the expected columns in order, after a line ending in a colon"
    if prompts["brief"].rules:
        yield "brief.md states rules"
    for tier, prompt in prompts.items():
        if tool := _TOOL.search(str(prompt)):
            yield f"{tier}.md says {tool[0]!r}, but a prompt names no tool or language"
        if any(len(line) > MAX_LINE_WIDTH for line in str(prompt).splitlines()):
            yield f"{tier}.md has a line of more than {MAX_LINE_WIDTH} characters"
    for upper, lower in pairwise(TIERS):
        yield from (f"{lower}.md {addition} {upper}.md" for addition in _find_additions(prompts[upper], prompts[lower]))


def _find_additions(upper: Prompt, lower: Prompt) -> Iterator[str]:
    """Yield each way in which the prompt `lower` says more than `upper`, ignoring line breaks."""
    upper, lower = (Prompt(*(" ".join(part.split()) for part in prompt)) for prompt in (upper, lower))
    for part in "opening", "columns", "paths":
        if getattr(upper, part) != getattr(lower, part):
            yield f"does not keep the {part} of"
    if len(lower.rules) > len(upper.rules):
        yield "is longer than"
    known = {*_FACT.findall(str(upper)), *_FACT.findall(str(upper).replace('"', " "))}
    if added := [fact for fact in dict.fromkeys(_FACT.findall(lower.rules)) if fact not in known]:
        yield f"states {', '.join(added)}, unlike"


def write_prompts(folder: str | Path) -> list[Path]:
    """Write the brief prompt of each SDTM or ADaM case in `folder`, and draft its full prompt if that is missing."""
    written = []
    for case in (case for case in find_cases(folder) if case.needs_prompts):
        full = case.prompts.get("full") or draft_prompt(case)
        for tier, prompt in ("full", full), ("brief", full._replace(rules="")):
            if not (path := case.get_prompt_path(tier)).exists() or (tier == "brief" and case.prompts[tier] != prompt):
                write_file(path, [str(prompt).encode()])
                written.append(path)
    return written


def draft_prompt(case: Case) -> Prompt:
    """Draft a full prompt in the wording of the mapping specification, for the author to edit."""
    plans = [spec(path).plan() for path in case.specs]
    output_plans = [
        plan for plan in plans if plan.loaded.output_path.name in {path.name for path in case.expected}
    ] or plans
    inputs = join_words(path.name for path in case.inputs if path.suffix not in (".yaml", ".yml"))
    datasets = join_words(f"{plan.name} (one record per {join_words(plan.keys)})" for plan in output_plans)
    lists = [
        f"Deliver these columns{f' of {plan.name}' * (len(output_plans) > 1)}, in this order:\n"
        + _wrap_text(", ".join(plan.output))
        for plan in output_plans
    ]
    files = join_words(f"/app/output/{plan.loaded.output_path.name}" for plan in output_plans)
    return Prompt(
        _wrap_text(f"Following CDISC {case.metadata.standard}, use {inputs} to build {datasets}."),
        "\n\n".join(lists),
        "\n\n".join(paragraph for plan in plans for paragraph in _describe_rules(plan)),
        _wrap_text(f"The input files are in /app/input. Write the result to {files}."),
    )


def _describe_rules(plan: LogicalPlan) -> Iterator[str]:
    """Yield the paragraphs of rules, including those of working variables, to which output columns refer."""
    files = [
        f"{name} is {Path(each.path).name}" for name, each in plan.loaded.spec.input.items() if name in plan.inputs
    ]
    yield _wrap_text(f"For {plan.name}, {join_words(files)}.")
    for template in plan.templates:
        title = f"Rows of {format_template_name(template)}" if len(plan.templates) > 1 else "Rows"
        yield _format_paragraph(title, descriptions.describe_template(plan, template))
    yield from (
        _format_paragraph(f"{each.name} (a working variable)", each.rule) for each in find_working_variables(plan)
    )
    yield from (_format_paragraph(name, descriptions.describe_column(plan, name)) for name in plan.output)
    if missing_text := plan.loaded.spec.output.missing:
        yield _wrap_text(f"Write each missing value as {missing_text!r}.")
    if (decimals := plan.loaded.spec.output.decimals) is not None:
        yield _wrap_text(
            f"Write fractional numbers with {format_count(decimals, 'decimal')}; halves go away from zero."
        )


def _format_paragraph(title: str, lines: list[Line]) -> str:
    texts = [str(line).replace(BULLET, "-") for line in lines]
    texts[:1] = [f"{title}:", texts[0]] if lines[0].marker else [f"{title}: {texts[0]}"]
    return "\n".join(_wrap_text(text, " " * (len(text) - len(text.lstrip()) + 2)) for text in texts)


def _wrap_text(text: str, indent: str = "") -> str:
    return textwrap.fill(text, MAX_LINE_WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)

"""The mapping specification as format-independent data. A cell is a string or a list of `Line`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from yamaa.compiler.metadata.datasets import complete_dataset_metadata
from yamaa.compiler.metadata.lineage import is_adam
from yamaa.compiler.model.checks import Check
from yamaa.compiler.model.project import Codelist, Term
from yamaa.compiler.model.submission import ItemMetadata
from yamaa.compiler.plan.nodes import ColumnRef, FieldRef, KeyCheck, LogicalPlan, Sort
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.describe import checks, descriptions, variables
from yamaa.describe.definitions import DefinitionDescriber
from yamaa.describe.descriptions import describe_operator
from yamaa.describe.lines import TYPE_NAMES, Line, format_literal, join_words
from yamaa.describe.renderer import strip_implicit_casts
from yamaa.diagnostics import format_count
from yamaa.reports.mapping_spec.plans import find_used_codelists
from yamaa.reports.mapping_spec.rule_tables import RULE_ROW_KIND, list_rule_inputs, read_rule_table
from yamaa.types import Type, make_type_mapping

Cell = str | list[Line]

ADAM_COLUMNS = [
    "Dataset Name", "Variable Name", "Variable Label", "Type", "Codelist/Controlled Terms", "Core",
    "Computational Method", "Origin",
]  # fmt: skip
SDTM_COLUMNS = [
    "Variable Name", "Variable Label", "Type", "Length", "Controlled Terms or Format", "Origin", "Core",
    "Conversion Definition", "Variable Type", "Variable Order", "Comments for Define",
]  # fmt: skip
CODELIST_COLUMNS = [
    "Codelist ID", "Name", "Value", "Decode", "Codelist NCI alias", "Value NCI alias", "Extensible", "Extended value",
    "SAS format", "Dictionary", "Version",
]  # fmt: skip
_ADAM_TYPES = make_type_mapping(
    {
        Type.STR: "character",
        Type.INT: "numeric",
        Type.FLOAT: "numeric",
        Type.DATE: "numeric",
        Type.DATETIME: "numeric",
        Type.TIME: "numeric",
    }
)
_SDTM_TYPES = make_type_mapping(
    {Type.STR: "Char", Type.INT: "Num", Type.FLOAT: "Num", Type.DATE: "Char", Type.DATETIME: "Char", Type.TIME: "Char"}
)
_SEVERITY_OUTCOMES = {"error": "The run stops.", "warning": "A warning goes to the run report."}
_CONVENTIONS = {
    "Names": "AVAL is a variable of the dataset, on the same row. LB.AVAL is a variable of an input: of the record "
    "that the row is built from, unless the rule finds another. [A] is a value that the same rule goes on to explain. "
    "Any other name is explained below the rule, or under Working variables.",
    "Text": "Text in double quotes is meant exactly, with its case and blanks. Text sorts by Unicode code point, so "
    '"Z" comes before "a", and "10" before "9". Regular expressions are those of ECMAScript.',
    "No value": "A missing value. Empty text in an input has no value, unless the input says otherwise. A check "
    "of each value passes over the missing ones.",
    "Finding records": "A missing value matches no record of an input. Rows with missing values do form a group.",
    "Order": "Rows are built in the order in which their records are stored, template after template. Of two records, "
    "the earlier is the one that is stored first.",
    "Alternatives": "Once a line of a numbered list applies, or a first value is found, nothing later is looked at.",
    "Types": "Each result is converted to its variable's type, without rounding. If it cannot be, the run stops.",
    "Rounding": "A number that falls short of a half only by binary error counts as the half: 2.675 rounds to 2.68.",
    "The run stops": "No dataset is written until the data or the specification is corrected.",
    "Origin": "An origin marked (inferred) was read from the rule. Any other is the author's.",
}


@dataclass
class Row:
    dataset: str
    name: str
    """The row's subject, such as a variable name. With `dataset`, it identifies the row across versions."""
    cells: list[Cell]
    hidden_values: dict[str, str] = field(default_factory=dict)
    """Values that have no column in the layout, but whose changes the revision history reports."""
    changed: bool = False


@dataclass
class Sheet:
    title: str
    columns: list[str]
    rows: list[Row]
    row_kind: str = ""
    """"variable" on a mapping sheet, otherwise "check", "template" and so on. Empty if changes are not tracked."""


def build_sheets(plans: Sequence[LogicalPlan], *, is_project: bool = False) -> list[Sheet]:
    """Build all non-empty sheets except the revision history. With `is_project`, titles include the dataset name."""
    sheets = [
        _build_mapping_sheet(plan, f"{plan.name} mapping" if is_project or len(plans) > 1 else "Mapping")
        for plan in plans
    ]
    for title, row_kind, columns, iter_rows in (
        (
            "Datasets",
            "dataset",
            ["Label", "Structure", "Rows", "Keys", "Sort order", "Inputs", "File"],
            _iter_dataset_rows,
        ),
        (
            "Row construction",
            "template",
            ["Template", "Rows", "Include when", "Variables set here"],
            _iter_template_rows,
        ),
        (
            "Working variables",
            "working variable",
            ["Variable Name", "Type", "Rule", "Used by"],
            _iter_working_variable_rows,
        ),
        (
            "Value level",
            "value level",
            ["Variable Name", "Where", "Label", "Format", "Origin", "Method"],
            _iter_value_level_rows,
        ),
        ("Checks", "check", ["Variable Name", "Check ID", "Rule", "If it fails"], _iter_check_rows),
    ):
        sheet_rows = [Row(plan.name, name, [plan.name, *cells]) for plan in plans for name, cells in iter_rows(plan)]
        sheets.append(Sheet(title, ["Dataset Name", *columns], sheet_rows, row_kind))
    conventions = [Row("", term, [term, meaning]) for term, meaning in _CONVENTIONS.items()]
    sheets += [
        *_build_rule_sheets(plans),
        _build_codelist_sheet(plans, is_project=is_project),
        Sheet("Conventions", ["Term", "Meaning"], conventions),
    ]
    return [sheet for sheet in sheets if sheet.rows]


NamedRows = Iterator[tuple[str, list[Cell]]]


def _build_mapping_sheet(plan: LogicalPlan, title: str) -> Sheet:
    rows, variable_type = [], "SUPP" if plan.name.startswith("SUPP") else "SDTM"
    definitions = DefinitionDescriber(plan)
    for order, name in enumerate(plan.output, 1):
        column, rule, origin = (
            plan.columns[name],
            variables.describe_method(plan, name) + definitions.describe_working_sources(name),
            variables.describe_origin(plan, name),
        )
        metadata = column.declared.submission or ItemMetadata(location=column.declared.location)
        label, terms, core = (
            column.declared.label or "",
            variables.format_controlled_terms(plan, column),
            metadata.core or "",
        )
        length, comment = str(metadata.length or ""), metadata.comment.text.strip() if metadata.comment else ""
        cells: list[Cell]
        if is_adam(plan):
            rule += [Line(comment, "Comment:")] * bool(comment)
            cells = [plan.name, name, label, _ADAM_TYPES[column.type], terms, core, rule, origin]
        else:
            type = _SDTM_TYPES[column.type]
            cells = [name, label, type, length, terms, origin, core, rule, variable_type, str(order), comment]
        hidden_values = {
            "Stored type": TYPE_NAMES[column.type],
            "Length": length,
            "Display format": metadata.display_format or "",
        }
        rows.append(Row(plan.name, name, cells, hidden_values))
    return Sheet(title, [*(ADAM_COLUMNS if is_adam(plan) else SDTM_COLUMNS)], rows, "variable")


def _iter_dataset_rows(plan: LogicalPlan) -> NamedRows:
    spec, metadata = plan.loaded.spec, plan.loaded.spec.submission
    metadata = metadata and complete_dataset_metadata(spec, metadata)
    structure = (
        [Line(metadata.structure or ""), Line((metadata.class_ or "").capitalize(), "Class:")] if metadata else []
    )
    if spec.working:
        structure = [Line("A working dataset, which is not submitted.")]
    sort = next(node for node in plan.pipeline if isinstance(node, Sort))
    decimals = format_count(spec.output.decimals or 0, "decimal")
    rounding = f", in which each variable with fractions is written with {decimals}, rounded half away from zero"
    missing_text = f", with {spec.output.missing!r} for a missing value" * bool(spec.output.missing)
    rows = (
        [Line(describe_operator(plan.union))] if spec.rows else descriptions.describe_template(plan, plan.templates[0])
    )
    yield "", [
        metadata.label if metadata else "",
        structure,
        rows + descriptions.describe_output_filter(plan) + DefinitionDescriber(plan).describe_working_rows(),
        ", ".join(plan.keys),
        describe_operator(sort),
        [Line(describe_operator(scan), f"{scan.name}:") for scan in plan.inputs.values()],
        plan.loaded.output_path.name + rounding * (spec.output.decimals is not None) + missing_text,
    ]  # fmt: skip


def _iter_template_rows(plan: LogicalPlan) -> NamedRows:
    for template in plan.templates:
        if declared := template.declared:
            steps = {step.name: step for step in template.steps + template.late_steps}
            assignments = [
                Line(_summarize_derivation(steps[name].value), f"{name}:")
                for name in declared.derivations
                if name in steps
            ]
            yield (
                declared.id,
                [
                    declared.id,
                    descriptions.describe_row_source(plan, template),
                    descriptions.describe_row_filter(plan, template),
                    assignments,
                ],
            )


def _summarize_derivation(value: Expr) -> str:
    is_simple = isinstance(strip_implicit_casts(value), Constant | ColumnRef | FieldRef)
    return descriptions.format_phrase(value) if is_simple else "see its rule"


def _iter_working_variable_rows(plan: LogicalPlan) -> NamedRows:
    for each in variables.find_working_variables(plan):
        words = join_words((word for type, word in TYPE_NAMES.items() if type in each.type), "or") if each.type else ""
        type = "as in its source" if Type.UNKNOWN in each.type else words.replace("whole number or number", "number")
        yield each.name, [each.name, type, each.rule, ", ".join(each.used_by)]


def _iter_value_level_rows(plan: LogicalPlan) -> NamedRows:
    for name in plan.output:
        metadata = plan.columns[name].declared.submission
        for level in metadata.value_level or [] if metadata else []:
            method = [Line(level.method.description.strip(), "Author's method:")] if level.method else []
            method += [Line(level.comment.text.strip(), "Comment:")] if level.comment else []
            length = f"length {level.length}" * bool(level.length)
            form = ", ".join(filter(None, [level.data_type, length, variables.get_codelist_name(plan, level)]))
            where, origin = checks.describe_value_level_filter([level]), variables.format_declared_origins(level)
            yield f"{level.id} of {name}", [name, where, level.label or "", form, origin, method]


def _iter_check_rows(plan: LogicalPlan) -> NamedRows:
    def build_row(check: Check, subject: str, rule: list[Line]) -> tuple[str, list[Cell]]:
        name = check.id or f"on {subject or 'the dataset'} ({check.keyword.replace('_', ' ')})"
        return name, [subject, check.id or "", rule, _SEVERITY_OUTCOMES[check.severity]]

    key_check = next(node for node in plan.pipeline if isinstance(node, KeyCheck))
    yield "on the keys", [", ".join(plan.keys), "", describe_operator(key_check), _SEVERITY_OUTCOMES["error"]]
    for name, column in plan.columns.items():
        declared_count = len(column.declared.verifications)
        yield from (
            build_row(check, name, checks.describe_check(check, name)) for check in column.checks[:declared_count]
        )
        for severity in ("error", "warning"):
            implied = [check for check in column.checks[declared_count:] if check.severity == severity]
            if rule := [
                line
                for check in implied
                for line in checks.describe_check(check, name, codelist=_get_check_codelist_name(plan, name, check))
            ]:
                yield f"on {name} (by its metadata)", [name, "(from the metadata)", rule, _SEVERITY_OUTCOMES[severity]]
    for node in plan.intermediate_checks:
        assert node.intermediate
        yield build_row(node.check, node.intermediate.id, checks.describe_intermediate_check(node))
    yield from (build_row(check, "", checks.describe_check(check)) for check in plan.checks)


def _get_check_codelist_name(plan: LogicalPlan, column: str, check: Check) -> str:
    """Return the name of the codelist that implies `check`, or an empty string."""
    metadata = plan.columns[column].declared.submission
    described = [metadata, *(metadata.value_level or [])] if metadata else []
    return variables.get_codelist_name(
        plan, next((each for each in described if each.codelist and each.codelist.location == check.location), None)
    )


def _build_rule_sheets(plans: Sequence[LogicalPlan]) -> Iterator[Sheet]:
    """Yield each distinct rule table once."""
    tables = {table._replace(keys=()): table for table in map(read_rule_table, list_rule_inputs(*plans))}
    for table in tables.values():
        rows = [
            Row(table.title, name, [value or "" for value in values])
            for name, values in zip(table.name_rows(), table.rows, strict=True)
        ]
        yield Sheet(f"Rules in {table.title}", [*table.columns], rows, RULE_ROW_KIND)


def _build_codelist_sheet(plans: Sequence[LogicalPlan], *, is_project: bool) -> Sheet:
    used = {each.id: each for plan in plans for each in find_used_codelists(plan)}
    if is_project and plans and plans[0].study:
        used = {each.id: each for each in plans[0].study.codelists.values()}
    if used:
        return Sheet(
            "Codelists",
            [*CODELIST_COLUMNS],
            [row for each in used.values() for row in _iter_term_rows(each)],
            "codelist",
        )
    rows = [
        Row(plan.name, name, [f"{plan.name}.{name}" if is_project else name, values])
        for plan in plans
        for name in plan.output
        if (values := variables.format_allowed_values(plan.columns[name]))
    ]
    return Sheet("Codelists", ["Variable", "Permitted values"], rows)


def _iter_term_rows(codelist: Codelist) -> Iterator[Row]:
    external = [codelist.external.dictionary, codelist.external.version] if codelist.external else ["", ""]
    items: Sequence[Term | None] = codelist.items or []
    for item in items or [None]:
        value, decode, alias = (str(item.value.value), item.decode or "", item.alias or "") if item else ("", "", "")
        extensible, extended = "Yes" if codelist.extensible else "No", "Yes" * bool(item and item.extended)
        cells = [codelist.id, codelist.name, value, decode, codelist.alias or "", alias, extensible, extended]
        name = codelist.id + f", value {format_literal(item.value)}" if item else codelist.id
        yield Row("", name, [*cells, codelist.format_name or "", *external])

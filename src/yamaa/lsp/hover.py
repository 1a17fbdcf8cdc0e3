"""Describes the name at the cursor in Markdown."""

from yamaa.compiler.binder.specification import bind_specification
from yamaa.compiler.model.field_info import TAGGED_UNIONS, get_fields
from yamaa.compiler.model.ops import OPERATIONS
from yamaa.compiler.plan.references import Symbol as PlanSymbol
from yamaa.compiler.plan.references import SymbolKind
from yamaa.describe.descriptions import describe_column
from yamaa.diagnostics import Error, SourceLocation
from yamaa.lsp.buffers import Cursor
from yamaa.lsp.documentation import document_class, document_field, document_function, document_rule, escape_markdown
from yamaa.lsp.names import Name, Role
from yamaa.lsp.navigation import find_name, find_occurrences
from yamaa.lsp.snapshot import Snapshot
from yamaa.lsp.symbols import Kind, Namespace, Symbol, Variable

MAX_LISTED_TERMS = 20


def describe_cursor(snapshot: Snapshot, cursor: Cursor) -> tuple[str, SourceLocation] | None:
    """Return the description and the range of the name at `cursor`."""
    if not (name := find_name(snapshot, cursor)):
        return None
    for symbol, location, _ in reversed(find_occurrences(snapshot, cursor)):
        entry = snapshot.catalog.list_entries(cursor.file)[0] if symbol.kind is Kind.RULE else symbol.path
        if text := describe_symbol(Namespace(snapshot, entry), symbol):
            return text, location
    return (text, name.locate()) if (text := _describe_syntax(name)) else None


def _describe_syntax(name: Name) -> str:
    site = name.site
    if name.role is Role.CALLEE:
        model = OPERATIONS.get(name.text.lower())
        return document_function(name.text) or (document_class(model) if model else "")
    if name.role is Role.PARAMETER and (model := OPERATIONS.get(name.callee.lower())):
        return document_field(model, name.text) if name.text in get_fields(model) else ""
    if site.kind == "keyword":
        return document_class(site.owner)
    if site.kind == "field":
        return document_field(site.owner, site.field) if site.field in get_fields(site.owner) else ""
    is_keyword = site.kind == "value" and name.role is Role.NONE
    check = TAGGED_UNIONS.get(site.field_type.base, {}).get(name.text) if is_keyword else None
    return document_class(check) if check else ""


def describe_symbol(namespace: Namespace, symbol: Symbol) -> str:
    """Return "" if `namespace` does not declare `symbol`."""
    name, project = symbol.name, namespace.project
    heading = f"**{escape_markdown(name)}**"
    match symbol.kind:
        case Kind.COLUMN if variable := namespace.columns.get(name):
            return f"{_describe_variable(variable)}\n\n{_describe_derivation(namespace, name)}".strip()
        case Kind.FIELD if variable := namespace.get_fields(symbol.dataset).get(name):
            return f"{_describe_variable(variable)}\n\nA field of {escape_markdown(symbol.dataset)}."
        case Kind.DATASET if name in namespace.inputs:
            return f"{heading}: an input, read from {escape_markdown(namespace.inputs[name].path)}"
        case Kind.DATASET if name in namespace.intermediates:
            return f"{heading}: an intermediate over {escape_markdown(namespace.intermediates[name].dataset)}"
        case Kind.RULE:
            return document_rule(name, namespace.rules[name])
        case Kind.CODELIST if project and (codelist := project.codelists.get(name)):
            terms = [" = ".join(filter(None, [str(each.value.value), each.decode])) for each in codelist.items or ()]
            terms[MAX_LISTED_TERMS:] = [f"and {len(terms) - MAX_LISTED_TERMS} more"] * (len(terms) > MAX_LISTED_TERMS)
            return "\n".join(
                [f"{heading}: {escape_markdown(codelist.name)}\n", *(f"- {escape_markdown(each)}" for each in terms)]
            )
        case Kind.FUNCTION if project and (function := project.functions.get(name)):
            return f"{heading}\n\n{escape_markdown(function.description or '')}".strip()
    return ""


def _describe_variable(variable: Variable) -> str:
    parts = [f"**{escape_markdown(variable.symbol.name)}**", variable.type and f"`{variable.type}`"]
    return " ".join(filter(None, [*parts, escape_markdown(variable.label)]))


def _describe_derivation(namespace: Namespace, column: str) -> str:
    """Return the rule in the words of the mapping specification, or "" if the derivation has an error."""
    try:
        plan = namespace.snapshot.create_runner(namespace.path).prepare()[0]
    except Error:
        return ""
    if column not in plan.columns:  # pruned, because the output does not depend on it
        headers = {name: scan.default_type or scan.header for name, scan in plan.inputs.items()}
        plan = bind_specification(plan.loaded, plan.study, namespace.snapshot.loader, headers)
    references = plan.references
    invalid = references.unbound | {symbol for symbol, _ in references.diagnostics}
    if not plan.templates or invalid & references.find_reachable(PlanSymbol(SymbolKind.COLUMN, column)):
        return ""
    lines = describe_column(plan, column)
    return "\n\n".join("&emsp;" * line.depth + escape_markdown(f"{line.marker} {line.text}") for line in lines)

"""Finds declarations that are valid, but probably do not do what their author meant."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from yamaa.compiler.loader.layers import merge_layers
from yamaa.compiler.loader.project_loader import LoadedProject
from yamaa.compiler.loader.spec_loader import SPEC_FILE_TYPE
from yamaa.compiler.model.field_info import IDENTITY_FIELDS
from yamaa.compiler.model.ops.choice import Function
from yamaa.compiler.model.ops.windows import CarryForward, RowNumber, RowValue, WindowFunction
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.document import YamlNode
from yamaa.compiler.syntax.node import Constant, Expr, Node
from yamaa.diagnostics import Condition, Diagnostic, Error

_NOT_INHERITED = ("yamaa", "type", "encoding", "parent", "include", "clear")
_TIE_SENSITIVE_WINDOWS = CarryForward, RowNumber, RowValue


def check_restated_values(layers: list[YamlNode], written: YamlNode) -> Iterator[Diagnostic]:
    """Yield each outermost value of `written`, the last of `layers`, that equals the value which it inherits."""
    cleared = written.with_value({name: node for name, node in written.fields.items() if name == "clear"})
    with suppress(Error):
        inherited = merge_layers([*layers[:-1], cleared], SPEC_FILE_TYPE)
        merged_names = (*SPEC_FILE_TYPE.collections, *SPEC_FILE_TYPE.merged_records)
        for name, node in written.fields.items():
            if name in _NOT_INHERITED or not (old := inherited.fields.get(name)):
                continue
            if identity := IDENTITY_FIELDS.get(name):
                members = {member.fields[identity].text: member for member in old.elements}
                for member in node.elements:
                    if identity in member.fields and (old_member := members.get(member.fields[identity].text)):
                        yield from _compare_nodes(old_member, member, identity)
            elif name in merged_names or _is_restated(old, node):
                yield from _compare_nodes(old, node)


def _is_restated(old: YamlNode, new: YamlNode) -> bool:
    is_path = new.location.path.endswith((".path", ".report", ".schema", ".dict")) and isinstance(new.value, str)
    if new.location.path.startswith(("input", "output")) or is_path:  # Equal text may name another file.
        has_path = is_path or not {"path", "report", "schema"}.isdisjoint(new.fields) or new.location.path == "input"
        if (has_path or new.location.path.count(".") == 1) and old.location.file.parent != new.location.file.parent:
            return False
    return repr(old.to_plain()) == repr(new.to_plain())  # Unlike ==, this distinguishes 1, 1.0 and true.


def _compare_nodes(old: YamlNode, new: YamlNode, identity_field: str = "") -> Iterator[Diagnostic]:
    if _is_restated(old, new):
        message = f"{new.location.path} repeats the value that it inherits from {old.location.file.name}"
        yield Diagnostic(Condition.RESTATED_INHERITED_VALUE, message, new.location, "Remove it.").as_warning()
    elif old.kind == new.kind:
        for key, child in new.fields.items():
            if key != identity_field and key in old.fields:
                yield from _compare_nodes(old.fields[key], child)


def check_uncalled_functions(project: LoadedProject, plans: Iterable[nodes.LogicalPlan]) -> Iterator[Diagnostic]:
    """`plans` are those of all specifications of `project`."""
    called = {node.name for plan in plans for node in plan.loaded.spec.walk() if isinstance(node, Function)}
    for listing, name in zip(project.file.functions, project.functions, strict=True):
        if name not in called:
            message, hint = f"no specification calls {name}, so its tests never run", "Remove it from functions."
            yield Diagnostic(Condition.UNCALLED_FUNCTION, message, listing.location, hint).as_warning()


def check_empty_text_comparisons(plan: nodes.LogicalPlan) -> Iterator[Diagnostic]:
    for node in nodes.walk_plan(plan):
        match node:
            case operators.Comparison(operator="=" | "<>"):
                pairs = [(node.left, node.right), (node.right, node.left)]
            case operators.In():
                pairs = [(node.operand, item) for item in node.items]
            case _:
                continue
        if any(
            isinstance(text, Constant) and text.value == "" and _is_never_empty(value, plan) for value, text in pairs
        ):
            message = "this compares with '', but the field is missing where the input has empty text"
            hint = "Use IS NULL or IS NOT NULL."
            yield Diagnostic(Condition.EMPTY_TEXT_COMPARISON, message, node.location, hint).as_warning()


def _is_never_empty(value: Expr, plan: nodes.LogicalPlan) -> bool:
    match value:
        case nodes.FieldRef(relation=nodes.Scan() as scan):
            return scan.declared.empty_string == "missing"
        case nodes.Cast(unconvertible=None) | nodes.OuterReference():
            return _is_never_empty(value.value, plan)
        case nodes.GroupValue() | nodes.LookupField() if not getattr(value, "absent", None):
            return _is_never_empty(value.field, plan)
        case nodes.ColumnRef():
            return all(_is_never_empty(step.value, plan) for step in plan.get_derivations(value.name).values())
    return False


def check_window_ties(plan: nodes.LogicalPlan) -> Iterator[Diagnostic]:
    """Yield a finding for each window over output rows whose terms omit a key, so that stored order breaks ties."""
    for name in plan.columns:
        for template, step in plan.get_derivations(name).items():
            for function in step.walk():
                if not isinstance(function, _TIE_SENSITIVE_WINDOWS) or function.resolved_window.ties:
                    continue
                if any(name in _list_dependencies(key, template, plan) for key in plan.keys):
                    continue
                window = function.resolved_window
                terms = {term for node in _list_terms(function) for term in _list_names(node, template, plan)}
                terms |= {"STUDYID"} if "USUBJID" in terms else set()  # USUBJID is unique across studies.
                keys = dict.fromkeys(term for key in plan.keys for term in _expand_key(key, template, plan))
                if omitted := [key for key in keys if not terms & _list_aliases(key, template, plan)]:
                    message = f"rows that differ only in {', '.join(omitted)} tie in this window, and keep stored order"
                    hint = f"Add {', '.join(omitted)} to order_by."
                    yield window.make_diagnostic(Condition.WINDOW_TIE, message, "order_by", hint).as_warning()


def _list_terms(function: WindowFunction) -> list[Expr]:
    return [*function.resolved_window.group_by, *(term.variable for term in function.resolved_window.order_by)]


def _get_derivation(name: str, template: int, plan: nodes.LogicalPlan) -> Node | None:
    step = plan.get_derivations(name).get(template) if name in plan.columns else None
    return step and (step.value.value if isinstance(step.value, nodes.Cast) else step.value)


def _list_names(node: Node | None, template: int, plan: nodes.LogicalPlan) -> set[str]:
    """Return the column or field that `node` is a plain read of, and those that this one copies."""
    match node:
        case nodes.ColumnRef():
            return _list_aliases(node.name, template, plan)
        case nodes.GroupValue():
            return {node.field.key}
        case nodes.FieldRef():
            return {node.key}
    return set()


def _list_aliases(name: str, template: int, plan: nodes.LogicalPlan) -> set[str]:
    return {name, *_list_names(_get_derivation(name, template, plan), template, plan)}


def _list_dependencies(name: str, template: int, plan: nodes.LogicalPlan) -> list[str]:
    """Return `name` and the columns that it reads, transitively."""
    names = [name]
    for each in names:
        if derivation := _get_derivation(each, template, plan):
            names += [other for other in dict.fromkeys(nodes.find_column_references(derivation)) if other not in names]
    return names


def _expand_key(key: str, template: int, plan: nodes.LogicalPlan) -> list[str]:
    """A constant key distinguishes no rows, and a sequence number stands for the columns that it is numbered by."""
    if isinstance(_get_derivation(key, template, plan), Constant):
        return []
    for name in _list_dependencies(key, template, plan):
        if isinstance(numbering := _get_derivation(name, template, plan), RowNumber):
            columns = [term.name for term in _list_terms(numbering) if isinstance(term, nodes.ColumnRef)]
            return [each for each in columns if not isinstance(_get_derivation(each, template, plan), Constant)]
    return [key]

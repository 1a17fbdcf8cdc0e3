"""Description rules for relations. Each rule transforms the description of its input, so a pipeline is a fold."""

from yamaa.compiler.plan import nodes
from yamaa.describe.lines import RUN_STOPS, TYPE_NAMES, describe_value_combination, format_literal, join_words
from yamaa.describe.records import SELF_RECORD, describe_join, describe_record, pluralize_record
from yamaa.describe.renderer import ExpressionRenderer, RelationDescription, describe_relation
from yamaa.diagnostics import format_count
from yamaa.types import Type


@describe_relation.register
def _describe_scan(node: nodes.Scan, source: RelationDescription, renderer: ExpressionRenderer) -> RelationDescription:
    declared, details = node.declared, [node.path.name]
    details += [f"sheet {format_literal(declared.sheet)}"] * bool(declared.sheet)
    details += [f"encoded as {declared.encoding}"] * bool(declared.encoding)
    if positions := [f"{field.name} at {field.columns}" for field in declared.fixed_width or ()]:
        details.append(f"fixed-width text from line {(declared.skip or 0) + 1}, with {join_words(positions)}")
    details += [f"built by the specification of {node.producer.spec.domain}"] if node.producer else []
    for dtype, type_name in TYPE_NAMES.items():
        if names := [name for name, written in (declared.types or {}).items() if written == str(dtype)]:
            details.append(f"{join_words(names)} read as {type_name}{'s' * (dtype is not Type.STR)}")
    details += [f"{declared.ordinal} numbers its records from 1"] * bool(declared.ordinal)
    details += ["empty text is a value"] * (declared.empty_string == "present")
    return RelationDescription(f"{node.name} record", ["; ".join(details) + "."])


@describe_relation.register
def _describe_self_reference(
    node: nodes.SelfReference, source: RelationDescription, renderer: ExpressionRenderer
) -> RelationDescription:
    renderer.add_note(
        "While a template builds rows, only those of earlier templates can be found; "
        "afterwards all can, this row included."
        if node.columns
        else "This row counts too, if it meets the condition."
    )
    return RelationDescription(SELF_RECORD)


@describe_relation.register
def _describe_inner_join(
    node: nodes.InnerJoin, source: RelationDescription, renderer: ExpressionRenderer
) -> RelationDescription:
    left, right = describe_record(node.left, renderer), describe_join(node.match, renderer)
    renderer.add_note(
        f"{node.name} pairs each {left} (here called this row) with each {right}. "
        "A record without a partner gives no pair."
    )
    return RelationDescription(f"{node.name} record")


@describe_relation.register
def _describe_projection(
    node: nodes.Project | nodes.Window | nodes.Select, source: RelationDescription, renderer: ExpressionRenderer
) -> RelationDescription:
    """A projection changes no rows. Each of its fields is described as a variable."""
    return source


@describe_relation.register
def _describe_filter(
    node: nodes.Filter, source: RelationDescription, renderer: ExpressionRenderer
) -> RelationDescription:
    where = renderer.format_where(node.predicate)
    return RelationDescription(source.record + where, [f"Keep the rows{where}."])


@describe_relation.register
def _describe_repeat(
    node: nodes.Repeat, source: RelationDescription, renderer: ExpressionRenderer
) -> RelationDescription:
    renderer.add_note(f"In {node.name}, a count of 0 gives no record. A missing or negative count: {RUN_STOPS}.")
    numbers = f"each whole number {node.index_name} from 1 to {renderer(node.count)}"
    return RelationDescription(f"{source.record}, once for {numbers}")


@describe_relation.register
def _describe_aggregate(
    node: nodes.Aggregate, source: RelationDescription, renderer: ExpressionRenderer
) -> RelationDescription:
    keys = join_words(map(renderer, node.group_by))
    grouping = f"Group the {pluralize_record(source.record)} by {keys}, and build one row for each group."
    return RelationDescription("group", [grouping, "Missing values form a group too."])


@describe_relation.register
def _describe_template_rows(
    node: nodes.TemplateRows, source: RelationDescription, renderer: ExpressionRenderer
) -> RelationDescription:
    if isinstance(node.input, nodes.Aggregate):
        return source
    return RelationDescription(source.record, [f"One row for each {source.record}."])


@describe_relation.register
def _describe_merge_keys(
    node: nodes.MergeKeys, source: RelationDescription, renderer: ExpressionRenderer
) -> RelationDescription:
    rows = f"One row for each {describe_value_combination(node.keys)} among the {pluralize_record(source.record)}."
    merging = f"If several records give one row, a variable read from {node.name} takes their one value"
    return RelationDescription("row", [rows, f"{merging}, ignoring missing ones. If they differ: {RUN_STOPS}."])


@describe_relation.register
def _describe_union(
    node: nodes.Union, source: RelationDescription, renderer: ExpressionRenderer
) -> RelationDescription:
    templates = format_count(len(node.inputs), "template")
    return RelationDescription("row", [f"Built by {templates}, one after another: see Row construction."])


@describe_relation.register
def _describe_key_check(
    node: nodes.KeyCheck, source: RelationDescription, renderer: ExpressionRenderer
) -> RelationDescription:
    key = describe_value_combination(node.keys)
    return RelationDescription(source.record, [f"No key is ever missing, and no {key} occurs on more than one row."])


@describe_relation.register
def _describe_sort(node: nodes.Sort, source: RelationDescription, renderer: ExpressionRenderer) -> RelationDescription:
    prefix = f"{renderer.format_order(node.order_by)}. On a tie, the" if node.order_by else "The"
    return RelationDescription(source.record, [f"{prefix} order in which the rows were built."])

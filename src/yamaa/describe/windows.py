"""Description rules for window functions."""

from yamaa.compiler.model.ops import windows
from yamaa.compiler.plan import nodes
from yamaa.describe.lines import RUN_STOPS, join_words
from yamaa.describe.renderer import ExpressionRenderer, Sentences, describe_expression


def _describe_window(
    node: windows.WindowFunction, renderer: ExpressionRenderer, action: str, *edge_cases: str, tie: str = ""
) -> Sentences:
    window, row = node.resolved_window, renderer.row_label
    groups = [
        renderer(each) for each in window.group_by if not isinstance(getattr(each, "value", None), nodes.RowIdentity)
    ]
    partition = f" with the same {join_words(groups)}" if groups else ""
    yield f"{action}{partition}, in the order of {renderer.format_order(window.order_by)}."
    if window.filter:
        scope = renderer.window_scope or f"the {row}s"
        yield f"Use only {scope}{renderer.format_where(window.filter)}; any other gets no value."
    elif renderer.window_scope:
        yield f"Use only {renderer.window_scope}."
    yield from edge_cases
    tie = tie or f"A tie that decides a value: {RUN_STOPS}." * (node.resolved_window.ties == "error")
    yield tie or f"Tied {row}s keep the order in which they were {'built' if row == 'row' else 'stored'}."


@describe_expression.register
def _describe_row_number(node: windows.RowNumber, renderer: ExpressionRenderer) -> Sentences:
    return _describe_window(node, renderer, f"Number the {renderer.row_label}s", "The numbers start at 1.")


@describe_expression.register
def _describe_rank(node: windows.Rank, renderer: ExpressionRenderer) -> Sentences:
    row = renderer.row_label
    gaps = "no rank is skipped (1, 1, 2)" if node.method == "dense" else "the next ranks are skipped (1, 1, 3)"
    return _describe_window(node, renderer, f"Rank the {row}s", tie=f"Tied {row}s share a rank, and {gaps}.")


@describe_expression.register
def _describe_row_value(node: windows.RowValue, renderer: ExpressionRenderer) -> Sentences:
    row, distance, is_earlier = renderer.row_label, abs(node.offset), node.offset < 0
    target = f"{'previous' if is_earlier else 'next'} {row}"
    if distance > 1:
        target = f"{row} {distance} places {'earlier' if is_earlier else 'later'} among the {row}s"
    action = f"Take {renderer(node.source)} from the {target}"
    return _describe_window(node, renderer, action, f"No such {row}: no value.")


@describe_expression.register
def _describe_carry_forward(node: windows.CarryForward, renderer: ExpressionRenderer) -> Sentences:
    rows = f"{'this and ' * node.include_current}the earlier {renderer.row_label}s"
    action = f"Carry forward the last value of {renderer(node.source)} from {rows}"
    return _describe_window(node, renderer, action, "Missing values are skipped; if none is left: no value.")


@describe_expression.register
def _describe_baseline_flag(node: windows.BaselineFlag, renderer: ExpressionRenderer) -> Sentences:
    row, date, reference = renderer.row_label, renderer(node.date), renderer(node.reference)
    action = f'Set to "Y" on the last eligible one of the {row}s'
    eligibility = (
        f"A {row} is eligible if {renderer(node.source)} has a value and {date} is "
        f"{'on or before' if node.inclusive else 'before'} {reference}; without either date it is not."
    )
    tie = f"A tie for last: {RUN_STOPS}. A {row} that is not flagged: no value."
    return _describe_window(node, renderer, action, eligibility, f"No eligible {row}: none is flagged.", tie=tie)

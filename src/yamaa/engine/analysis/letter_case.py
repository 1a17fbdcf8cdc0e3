"""The `non_ascii_case` warning: `str_case` left a letter beyond A to Z as it was."""

from collections.abc import Iterator

from yamaa.compiler.binder.typecheck import format_expression
from yamaa.compiler.model.ops.text import Recase
from yamaa.diagnostics import Condition
from yamaa.engine.analysis.sites import EvaluationSite
from yamaa.engine.log import RowError


def detect_non_ascii_case(site: EvaluationSite) -> Iterator[RowError]:
    if not isinstance(node := site.node, Recase) or node.letters:
        return
    for source in site.evaluate_operands(node.source) or []:
        if source.get_dictionary()[0].series.str.contains(r"[^\x00-\x7f]").any():
            literal, complete = site.context.evaluate_all([node, node.replace(letters="unicode")])
            message = "str_case changes only the letters A to Z, but the text has others"
            hint = "Write letters: unicode to change them too, or letters: ascii to leave them."
            mask, columns = literal.series != complete.series, {format_expression(node.source): source}
            yield from site.report_warning(mask, Condition.NON_ASCII_CASE, message, columns, hint, lists_values=True)

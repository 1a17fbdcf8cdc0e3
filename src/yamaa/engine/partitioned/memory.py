"""Estimates whether an unpartitioned run, which is faster, fits in memory."""

from collections.abc import Mapping

from yamaa.compiler.passes.partition_keys import get_leading_input
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.system.memory import get_available_memory

MAX_UNPARTITIONED_BYTES = 8 << 30
"""The memory budget of an unpartitioned run, even if more is available."""
_CELL_BYTES = 20
"""At its peak, a run uses 10 to 17 bytes for each cell that it reads or derives."""


def fits_in_memory(plan: LogicalPlan, row_counts: Mapping[str, int]) -> bool:
    input_cells = sum(row_counts[name] * (len(relation.projection) + 1) for name, relation in plan.inputs.items())
    output_rows = sum(row_counts[get_leading_input(template.driver)] for template in plan.templates)
    peak_bytes = (input_cells + output_rows * len(plan.columns)) * _CELL_BYTES
    return peak_bytes <= min(MAX_UNPARTITIONED_BYTES, get_available_memory() // 2)

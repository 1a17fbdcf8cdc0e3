"""Lowers the size thresholds that select algorithms, so that small inputs take the code paths of large ones."""

import pkgutil
import re
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from unittest.mock import patch

from msgspec.structs import asdict

from yamaa import formats
from yamaa.kernels.config import ExecutionConfig, use_config

_GENERATED_FORMATS = re.compile(r"yamaa\.formats\.(batching|type_coercion|csv|odm|parquet)")
_THRESHOLD_NAME = re.compile("(?!.*MAX_).*(_ROWS|_ROW_GROUP|_THRESHOLD|BLOCK_BYTES|CHUNK_BYTES)")
"""A `MAX_` constant is a limit, which affects results."""
_BATCH_SIZE_NAME = re.compile("slice|block|chunk|batch|row_group", re.IGNORECASE)


@cache
def find_format_thresholds():
    """Return the module, name and value of each threshold in the formats that are generated."""
    module_names = [module.name for module in pkgutil.walk_packages(formats.__path__, "yamaa.formats.")]
    return [
        (module, name, value)
        for module in map(import_module, filter(_GENERATED_FORMATS.match, module_names))
        for name, value in vars(module).items()
        if type(value) is int and _THRESHOLD_NAME.fullmatch(name)
    ]


@contextmanager
def lower_thresholds(random, row_count, bytes_per_row=48):
    """Set each threshold to a random value below `row_count`, except those that select a partitioned run."""

    def draw_threshold(name):
        if name.endswith("_pairs"):  # A join has many pairs for each record.
            return random.choice([4, 16]) * max(row_count, 6)
        if _BATCH_SIZE_NAME.search(name):  # A few batches test as much as many, and run faster.
            return random.choice([max(row_count // 3, 5), max(row_count // 2, 9)])
        return random.choice([2, 4, 8, max(row_count // 4, 8)])

    config = {name: draw_threshold(name) for name in asdict(ExecutionConfig()) if "partition" not in name}
    with use_config(ExecutionConfig(**config)), ExitStack() as patches:
        for module, name, _ in find_format_thresholds():
            value = draw_threshold(name) * (bytes_per_row if "BYTES" in name else 1)
            patches.enter_context(patch.object(module, name, value))
        yield

"""The operations of the language, one module a family. A class's docstring is its user documentation."""

from yamaa.compiler.model.ops import choice, numbers, records, temporal, text, windows
from yamaa.compiler.model.ops.base import Operation

OPERATIONS: dict[str, type[Operation]] = {
    declared.keyword: declared
    for module in (choice, numbers, text, temporal, records, windows)
    for declared in vars(module).values()
    if isinstance(declared, type) and issubclass(declared, Operation) and declared.keyword
}

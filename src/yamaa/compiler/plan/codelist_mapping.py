"""The bound form of `decode`."""

__lazy_modules__ = ["yamaa.compiler.model.project"]

from yamaa.compiler.model.ops.choice import Decode, Mapping
from yamaa.compiler.model.project import Codelist
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Constant
from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.types import Type

_SOURCE_TYPES = {"text": Type.STR, "integer": Type.INT, "float": Type.FLOAT}
"""The type of the values of a codelist, by its `data_type`."""


class CodelistMapping(Mapping, keyword="decode"):
    """A mapping from the value of each item of a codelist to its decode."""

    codelist: str
    data_type: str

    @classmethod
    def from_decode(cls, node: Decode, codelist: Codelist) -> CodelistMapping:
        """Return `node` with the entries of `codelist`. Raises if the codelist has no decodes."""
        entries = {}
        for item in codelist.items or []:
            value = item.value.value
            if item.decode is not None:
                number = value if isinstance(value, int | float) else None
                key = LocatedStr.from_text(str(value), node.codelist.location, numeric_value=number)
                entries[key] = Constant(value=item.decode, location=item.location)
        if not entries:
            message, hint = f"the codelist {codelist.id} has no decodes", "Give each of its items a `decode`."
            raise Error(Diagnostic(Condition.CODELIST_WITHOUT_DECODES, message, node.codelist.location, hint))
        return cls(**vars(node), dict_=entries, data_type=codelist.data_type)

    def get_operand_type(self, field: str) -> Type | None:
        return _SOURCE_TYPES[self.data_type] if field == "source" else None

    @property
    def dictionary_name(self) -> str:
        return f"the codelist {self.codelist}"

"""The error of the ODM modules, to which `OdmReader` adds the file's name."""

from yamaa.diagnostics import Condition


class OdmError(Exception):
    def __init__(self, condition: Condition, message: str, hint: str = "Correct the file, or export it again.") -> None:
        super().__init__(condition, message)
        self.condition, self.message, self.hint = condition, message, hint

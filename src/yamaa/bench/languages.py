"""The languages in which a benchmark may be solved."""

import shutil
import sys
from typing import NamedTuple


class Language(NamedTuple):
    title: str
    script: str
    command: str
    """The interpreter's name on PATH."""
    libraries: str
    """The permitted libraries, as listed in a Harbor task's instruction."""

    @property
    def interpreter(self) -> str | None:
        return sys.executable if self.title == "Python" else shutil.which(self.command)


LANGUAGES = {
    "python": Language("Python", "result.py", "python3", "the standard library, numpy, pandas, polars, pyarrow, lxml"),
    "r": Language("R", "result.R", "Rscript", "base R, readr, dplyr"),
    "sas": Language("SAS", "result.sas", "opensas", "the DATA step, macros, the procedures that opensas has"),
}

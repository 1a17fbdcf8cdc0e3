"""The arguments of readers and writers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct, field

from yamaa.diagnostics import SourceLocation
from yamaa.types import Type

if TYPE_CHECKING:  # a dataclass evaluates its annotations, which would resolve a lazy import
    import polars as pl


class FixedWidthField(NamedTuple):
    name: str
    offset: int
    """The zero-based index of the field's first character."""
    width: int


class ScanOptions(Struct, frozen=True):
    """An input file and the options that the specification declares for it."""

    path: Path
    name: str = ""
    location: SourceLocation | None = None
    """Where the specification declares the input."""
    types: Mapping[str, Type] = field(default_factory=dict)
    projection: frozenset[str] | None = None
    """The names of the fields to read, or None for all fields."""
    encoding: str | None = None
    sheet: str | None = None
    keep_headings: bool = False
    """Whether a workbook row that may be a heading or a note is a record, and not an error."""
    keep_empty: bool = False
    """Whether an empty string is read as a value. By default it is read as missing."""
    includes_precision: bool = False
    """Whether each datetime field that is parsed from text gets a column named with `PRECISION_SUFFIX`."""
    fixed_width: Sequence[FixedWidthField] = ()
    """The fields of a fixed-width text file, in order. If there are none, the text is delimited."""
    skip_lines: int = 0
    """The number of lines above the first record of a fixed-width file."""
    is_odm_source: bool = False
    """Whether an `odm` operation reads the input."""
    bound_types: Mapping[str, Type] = field(default_factory=dict)
    """The field types in the plan, which select between the `type` and the `fallback_type` of a `PhysicalField`."""


class OutputDataset(Struct, frozen=True):
    """A table to write, with the metadata that some formats store."""

    name: str
    frame: pl.DataFrame
    labels: Mapping[str, str] = field(default_factory=dict)
    label: str = ""
    decimals: int | None = None
    display_formats: Mapping[str, str] = field(default_factory=dict)
    """The SAS formats that the submission metadata declares."""
    dictionaries: Mapping[str, pl.Series] = field(default_factory=dict)
    """For CSV only: the distinct values of each dictionary-encoded column, for which `frame` holds indices.

    An index equal to the length of the dictionary encodes a missing value.
    """
    missing_text: str = ""
    """For CSV only: the text of a missing value."""

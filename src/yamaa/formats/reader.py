"""The base class of all readers: schema resolution, field name matching and error construction."""

import codecs
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from yamaa.diagnostics import Condition, Diagnostic, Error, format_path, suggest_similar_name
from yamaa.formats.options import ScanOptions
from yamaa.types import Type

if TYPE_CHECKING:
    import polars as pl

MAX_UNCHECKED_BYTES = 32 << 20
"""Decompressed data up to this size is accepted at any compression ratio."""
MAX_COMPRESSION_RATIO = 200
"""Real tables compress by a factor of 10 to 50."""


class PhysicalField(NamedTuple):
    """A field as the file stores it. `type` is the default, which `ScanOptions.types` can override."""

    name: str
    type: Type = Type.STR
    label: str = ""
    fallback_type: Type | None = None
    """The type to use if the specification is invalid with `type`, because it needs the stored representation."""


class LogicalField(NamedTuple):
    """A field with the name and the type that the specification uses."""

    name: str
    type: Type
    label: str
    physical_name: str
    fallback_type: Type | None = None


class Reader(ABC):
    """A subclass reads the schema and the physical values of one format. `type_coercion` converts the values."""

    format_error_condition = Condition.RESOURCE_UNREADABLE
    """The condition for a file that is not valid in this format."""
    cast_error_condition = Condition.FIELD_PARSE_FAILED
    """The condition for a value that is not text and has no exact value in the declared type."""
    lenient_parsing = False
    """Whether typed fields also accept the notations of `lenient_parsing`."""
    allows_decimal_comma = False
    """Whether a number may have a decimal comma, provided that no number in the file has a decimal point."""
    prefers_decimal_comma = False
    """Whether the comma in the ambiguous `1,234` is a decimal separator, as in a semicolon-delimited file."""
    handles_empty_strings = False
    """Whether `read_frames` has already replaced the empty strings that are missing values."""
    uses_sas_epoch = False
    """Whether a number can be read as a temporal type, with the SAS encoding."""

    encodes_text = False
    """Set by the caller to let `read_frames` yield a low-cardinality `str` field as Categorical, in every frame."""

    stores_labels = False
    """Whether the file has room for labels, so that an empty label is a fact about the data."""

    fields: list[LogicalField]

    def __init__(self, options: ScanOptions) -> None:
        self.options = options
        self.display_formats: dict[str, str] = {}
        """The SAS format, such as `DATE9.`, of each field that has one, by physical name."""

    @abstractmethod
    def read_schema(self) -> Sequence[PhysicalField]:
        """Return the fields in file order, reading as little of the file as the format allows."""

    @abstractmethod
    def read_frames(self, fields: Sequence[LogicalField], batch_size: int | None) -> Iterable[pl.DataFrame]:
        """Yield at least one frame of `fields` under their physical names, in bounded memory if `batch_size` is set."""

    def validate_field_type(self, field: LogicalField, physical_field: PhysicalField) -> None:  # noqa: B027
        """Raise if the format cannot read `physical_field` as `field.type`."""

    def is_readable(self, field: LogicalField) -> bool:
        return True

    def has_empty_cell(self, field: LogicalField) -> bool:
        """Return whether `field`, which has missing values, has a zero-length cell in the file."""
        return True

    def read_special_missing(self) -> dict[str, pl.Series]:
        """Return `.A` to `.Z`, `._` or null for each record, by the physical name of each field that has any."""
        return {}

    def format_record_locations(self, record_indices: Sequence[int]) -> list[str]:
        """Describe the location in the file of each of the ascending, zero-based `record_indices`."""
        return [f"record {index + 1}" for index in record_indices]

    def open(self) -> None:
        """Read the schema into `fields`, and validate `options.types` against it."""
        with self.translate_os_errors():
            physical_fields = self.read_schema()
        names = match_field_names([field.name for field in physical_fields], self.expected_names)
        types, known_names = self.options.types, {*names}
        self.fields = [self._make_logical_field(*pair) for pair in zip(names, physical_fields, strict=True)]
        if unknown_names := [name for name in types if name not in known_names]:
            raise Error(*(self._make_unknown_field_diagnostic(name, names) for name in unknown_names))
        for field, physical_field in zip(self.fields, physical_fields, strict=True):
            self.validate_field_type(field, physical_field)

    def _make_logical_field(self, name: str, field: PhysicalField) -> LogicalField:
        type, fallback_type = field.type, field.fallback_type
        if name in self.options.types:
            type, fallback_type = self.options.types[name], None
        elif fallback_type and self.options.bound_types.get(name) is fallback_type:
            type = fallback_type
        return LogicalField(name, type, field.label, field.name, fallback_type)

    def is_requested(self, physical_name: str) -> bool:
        """Return whether a field of this name may be read, before the schema is known."""
        expected_names = map(normalize_name, self.expected_names)
        return self.options.projection is None or normalize_name(physical_name) in expected_names

    def check_unique_names(self, physical_names: Iterable[str], header_location: str = "") -> None:
        """Raise if a field that may be read has a repeated name."""
        for name, count in Counter(physical_names).items():
            if count > 1 and self.is_requested(name):
                message = f"{f'{header_location}: the header ' * bool(header_location)}has {name} {count} times"
                hint = "Give each column a unique name."
                raise self.make_error(Condition.SOURCE_FIELD_NAME_DUPLICATE, message, hint, field=name)

    @cached_property
    def expected_names(self) -> frozenset[str]:
        """The field names in `options.projection` and `options.types`."""
        return frozenset({*(self.options.projection or ()), *self.options.types})

    @property
    def display_name(self) -> str:
        return format_path(self.options.path)

    @cached_property
    def encoding(self) -> str:
        """The canonical codec name of `options.encoding`."""
        declared = self.options.encoding or "utf-8"
        try:
            "".encode(declared)
        except LookupError, ValueError:
            hint = "Set encoding to a Python codec name, such as utf-8, windows-1252 or shift_jis."
            raise self.make_error(
                Condition.SOURCE_ENCODING_REQUIRED, f"has the unknown encoding {declared!r}", hint
            ) from None
        return codecs.lookup(declared).name

    def make_error(self, condition: Condition, message: str, hint: str | None = None, **context: object) -> Error:
        """Return an error whose text is `display_name` followed by `message`."""
        context = {"dataset": self.options.name, "path": str(self.options.path), **context}
        message = f"{self.display_name} {message}"
        return Error(Diagnostic(condition, message, self.options.location, hint, "ingest", context=context))

    def make_format_error(self, message: str, cause: str, hint: str = "Export or copy the file again.") -> Error:
        return self.make_error(self.format_error_condition, message, hint, cause=cause)

    def check_compression_ratio(self, decompressed_bytes: int, compressed_bytes: int) -> None:
        """Reject a decompression bomb."""
        if decompressed_bytes > max(MAX_UNCHECKED_BYTES, compressed_bytes * MAX_COMPRESSION_RATIO):
            message = f"decompresses to more than {MAX_COMPRESSION_RATIO} times its size"
            hint = "If this ratio is expected, provide the data as uncompressed CSV."
            raise self.make_error(Condition.SOURCE_LIMIT_EXCEEDED, message, hint)

    @contextmanager
    def translate_os_errors(self) -> Iterator[None]:
        """Convert an `OSError` raised in the block into an `Error`."""
        try:
            yield
        except FileNotFoundError, NotADirectoryError:
            raise Error(self._make_missing_file_diagnostic()) from None
        except OSError as error:
            raise self.make_error(
                Condition.RESOURCE_UNREADABLE, f"could not be read: {error.strerror or error}"
            ) from error

    def _make_missing_file_diagnostic(self) -> Diagnostic:
        path = self.options.path
        hint = suggest_similar_name(path.name, [sibling.name for sibling in path.parent.glob("*")])
        hint = hint or "A relative path is resolved against the directory of the file that declares it."
        return Diagnostic(
            Condition.RESOURCE_PATH_MISSING, f"{self.display_name} does not exist", self.options.location, hint
        )

    def _make_unknown_field_diagnostic(self, name: str, field_names: Sequence[str]) -> Diagnostic:
        hint = suggest_similar_name(name, field_names) or f"Its fields are {', '.join(field_names[:40])}."
        message = f"types names {name}, but {self.display_name} has no such field"
        return Diagnostic(Condition.UNKNOWN_FIELD, message, self.options.location, hint, context={"field": name})


def normalize_name(name: str) -> str:
    return name.strip().casefold()


def match_field_names(physical_names: Sequence[str], expected_names: Collection[str]) -> list[str]:
    """Replace each physical name by the expected name that has the same normalized form, if the match is unique."""
    expected, physical = _index_unique_names(expected_names), _index_unique_names(physical_names)
    return [expected.get(key, name) if (key := normalize_name(name)) in physical else name for name in physical_names]


def _index_unique_names(names: Iterable[str]) -> Mapping[str, str]:
    """Map each normalized form that occurs exactly once in `names` to its name."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(normalize_name(name), []).append(name)
    return {key: group[0] for key, group in groups.items() if len(group) == 1}

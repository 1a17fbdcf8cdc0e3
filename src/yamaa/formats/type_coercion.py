"""Convert the physical values of a reader to column types, and report the values that cannot be converted."""

__lazy_modules__ = [
    "yamaa.formats.epoch",
    "yamaa.formats.lenient_parsing",
    "yamaa.formats.sas.types",
    "yamaa.kernels.casts",
]

import re
from collections.abc import Iterable, Iterator
from copy import replace
from functools import partial
from itertools import chain, islice

import polars as pl
from msgspec import Struct, field

from yamaa.diagnostics import Condition, Diagnostic, Error, format_count
from yamaa.formats.batching import parallel_map
from yamaa.formats.epoch import convert_epoch_days, convert_epoch_seconds
from yamaa.formats.lenient_parsing import TEXT_TYPES, normalize_text, remove_digit_grouping
from yamaa.formats.reader import LogicalField, Reader
from yamaa.formats.sas.types import SAS_TYPES
from yamaa.kernels.casts import cast_floats_to_ints, get_text_precision, parse_text, to_text
from yamaa.kernels.categorical import CategoricalEncoder
from yamaa.kernels.distinct import apply_to_distinct, predict_low_cardinality
from yamaa.kernels.dtypes import DTYPES, PRECISION_SUFFIX, get_language_type
from yamaa.kernels.series import clear_zero_signs, remove_name, set_empty_to_null, set_null_where
from yamaa.types import Type

_MAX_EXAMPLES = 5
_PARALLEL_MIN_ROWS = 200_000
_UNITS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
_IDENTIFIER_FIELD = re.compile(r"\A(u?subj(ect)?|patient|study)_?(id|key|no|number)?\Z", re.IGNORECASE)
_TOTAL_LABEL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)
_YEAR_LAST_DATE = re.compile(r" *\d\d?[-/.]\d\d?[-/.]\d\d")
_AMBIGUOUS_COMMA = r"\A\s*[+-]?[1-9]\d{0,2},\d{3}\s*\z"


class _FlaggedValues(Struct):
    """The number of flagged values in a field, and the record index and text of the first `_MAX_EXAMPLES`."""

    count: int = 0
    examples: list[tuple[int, str]] = field(default_factory=list)

    def add(self, mask: pl.Series, values: pl.Series, record_offset: int) -> None:
        indices = mask.arg_true()
        self.count += len(indices)
        if len(indices := indices.head(_MAX_EXAMPLES - len(self.examples))):
            texts = _format_examples(values.gather(indices))
            self.examples += zip((indices + record_offset).to_list(), texts, strict=True)


class _FieldConverter:
    """Converts one field batch by batch, and accumulates its errors."""

    def __init__(self, reader: Reader, field: LogicalField) -> None:
        self.reader, self.field = reader, field
        self.unparsable, self.unrepresentable = _FlaggedValues(), _FlaggedValues()
        self.comma_numbers, self.na_markers = _FlaggedValues(), _FlaggedValues()
        self.has_decimal_point = self.has_unambiguous_comma = self.has_nulls = False
        self._record_count = 0
        self._unrepresentable_reason = ""
        """Why the first unrepresentable value is: `fraction`, `calendar` or `range`."""
        self._last_value: object = None
        self._parse_error_condition = Condition.FIELD_PARSE_FAILED

    def convert(self, frame: pl.DataFrame) -> pl.Series:
        physical_values, target_type = remove_name(frame[self.field.physical_name]), self.field.type
        values = self._normalize_dtype(physical_values)
        self.has_nulls |= values.has_nulls()
        if values.dtype == pl.String and target_type is not Type.STR:
            values = self._parse_text(values)
        elif values.dtype != DTYPES[target_type] and not _is_categorical(values):
            values, failed = _cast_losslessly(values, target_type, self.reader.uses_sas_epoch)
            self.unparsable.add(failed, physical_values, self._record_count)
            self._parse_error_condition = self.reader.cast_error_condition
        self._record_count += len(physical_values)
        if len(values) and target_type is Type.STR:
            self._last_value = values[-1]
        return values.alias(self.field.name)

    def _normalize_dtype(self, values: pl.Series) -> pl.Series:
        """Cast `values` to the corresponding member of `DTYPES`, and flag the values that it cannot represent."""
        dtype = values.dtype
        if isinstance(dtype, pl.String | pl.Categorical):
            keep_empty = self.reader.options.keep_empty or self.reader.handles_empty_strings
            return values if keep_empty else set_empty_to_null(values)
        if dtype.is_float():
            return set_null_where(clear_zero_signs(values.cast(pl.Float64)), ~values.is_finite())
        if dtype.is_integer():
            normalized = values.cast(pl.Int64, strict=False)
        elif dtype == pl.Date:
            normalized = convert_epoch_days(values.to_physical())
        elif isinstance(dtype, pl.Datetime):
            units, per_second = values.to_physical(), _UNITS_PER_SECOND[dtype.time_unit]
            normalized = convert_epoch_seconds(set_null_where(units // per_second, units % per_second != 0))
        elif dtype == pl.Time:
            normalized = set_null_where(values, values.dt.nanosecond() != 0)
        elif dtype == pl.Null:
            return values.cast(DTYPES[self.field.type])
        else:
            raise TypeError(f"field {self.field.name} has the dtype {dtype}, for which there is no normalization")
        if normalized.null_count() > values.null_count():
            mask = normalized.is_null() & values.is_not_null()
            self._unrepresentable_reason = self._unrepresentable_reason or _get_invalid_reason(values.filter(mask))
            self.unrepresentable.add(mask, values, self._record_count)
        return normalized

    def _parse_text(self, text: pl.Series) -> pl.Series:
        target_type, decimal_comma = self.field.type, self.reader.allows_decimal_comma
        values, failed = parse_text(text, target_type)
        ungrouped = text
        if self.reader.lenient_parsing and failed.any():
            self.na_markers.add(text == "NA", text, self._record_count)
            indices = failed.arg_true()
            if target_type in Type.NUMBER:
                ungroup = partial(remove_digit_grouping, decimal_comma=decimal_comma)
                ungrouped = text.clone().scatter(indices, apply_to_distinct(text[indices], ungroup))
            normalize = partial(normalize_text, target_type=target_type, decimal_comma=decimal_comma)
            reparsed, still_failed = parse_text(apply_to_distinct(ungrouped[indices], normalize), target_type)
            values, failed = values.scatter(indices, reparsed), failed.scatter(indices, still_failed)
        self.unparsable.add(failed, text, self._record_count)
        if decimal_comma and target_type in Type.NUMBER:
            self._track_decimal_separators(set_null_where(ungrouped, values.is_null()))
        return values

    def _track_decimal_separators(self, numbers: pl.Series) -> None:
        self.has_decimal_point = self.has_decimal_point or numbers.str.contains(".", literal=True).any()
        has_comma = numbers.str.contains(",", literal=True)
        self.comma_numbers.add(has_comma, numbers, self._record_count)
        if not self.has_unambiguous_comma:
            self.has_unambiguous_comma = not numbers.filter(has_comma).str.contains(_AMBIGUOUS_COMMA).all()

    def collect_diagnostics(self, commas_are_decimal: bool) -> Iterator[Diagnostic]:
        name, target_type = self.field.name, self.field.type
        if self.unrepresentable.count:
            reason = "which is outside the range or precision of its column type"
            hint = "Use whole seconds, years from 1 to 9999, and integers that fit in 64 bits."
            error = self._make_diagnostic(Condition.SOURCE_FIELD_VALUE_INVALID, self.unrepresentable, reason, hint)
            context = {"record": self.unrepresentable.examples[0][0] + 1, "reason": self._unrepresentable_reason}
            yield replace(error, context={**error.context, **context})
        if self.unparsable.count:
            hint = f"Correct the file, or remove {name} from types and convert it in a derivation."
            if name not in self.reader.options.types:
                stored_type = Type.FLOAT if self.reader.uses_sas_epoch or target_type is Type.INT else Type.STR
                hint = f"To read it as it is stored, add to the input types: {{{name}: {stored_type}}}"
            elif target_type in Type.TEMPORAL and _YEAR_LAST_DATE.match(self.unparsable.examples[0][1]):
                hint = (
                    f"The order of day and month is ambiguous. Remove {name} from types and convert it with date_text, "
                )
                hint += "or export the dates with the year first."
            reason = f"which is not {TEXT_TYPES[target_type].description}"
            yield self._make_diagnostic(self._parse_error_condition, self.unparsable, reason, hint)
        # R writes NA for every missing value, so NA next to empty cells may be data.
        if self.na_markers.count and self.has_nulls and self.reader.has_empty_cell(self.field):
            reason = "but other missing values in this field are empty cells"
            hint = f"Use one notation for missing values. If NA is a valid value, remove {name} from types."
            yield self._make_diagnostic(Condition.FIELD_PARSE_FAILED, self.na_markers, reason, hint)
        if self.comma_numbers.count and not commas_are_decimal:
            reason = "in which the comma could be a decimal or a thousands separator"
            hint = "Export every number with a decimal point and no thousands separator."
            yield self._make_diagnostic(Condition.FIELD_PARSE_FAILED, self.comma_numbers, reason, hint)
        last_value = str(self._last_value)
        if self.reader.lenient_parsing and _IDENTIFIER_FIELD.search(name) and _TOTAL_LABEL.fullmatch(last_value):
            total_row = _FlaggedValues(1, [(self._record_count - 1, last_value)])
            reason = "so this row is a total and not a record"
            yield self._make_diagnostic(Condition.SOURCE_TOTAL_ROW, total_row, reason, "Remove the row.")

    def _make_diagnostic(self, condition: Condition, flagged: _FlaggedValues, reason: str, hint: str) -> Diagnostic:
        locations = self.reader.format_record_locations([index for index, _ in flagged.examples])
        values = [f"{value[:60]!r}{'...' * (len(value) > 60)}" for _, value in flagged.examples]
        total = f" ({format_count(flagged.count, 'such value')})" * (flagged.count > 1)
        message = f"{locations[0]}: {self.field.name} is {values[0]}, {reason}{total}"
        context = {"field": self.field.name, "type": str(self.field.type), "value": flagged.examples[0][1][:200]}
        [diagnostic] = self.reader.make_error(condition, message, hint, count=flagged.count, **context).errors
        examples = tuple(map("{}: {}".format, locations, values, strict=False)) if total else ()
        return replace(diagnostic, examples=examples)


def read_typed_frame(reader: Reader, *, coded: bool = False) -> pl.DataFrame:
    reader.encodes_text = coded
    frames = read_typed_frames(reader, None)
    frame = pl.concat(list(_dictionary_encode_frames(frames) if coded else frames))
    return frame if coded else frame.rechunk()


def _is_categorical(values: pl.Series) -> bool:
    return isinstance(values.dtype, pl.Categorical)


def _dictionary_encode_frames(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Cast text that has low cardinality in the first frame to Categorical, which needs a quarter of the memory."""

    def encode_column(column: pl.Series) -> pl.Series:
        if column.dtype != pl.String:
            return column
        if column.name not in encoders:
            encoders[column.name] = CategoricalEncoder() if predict_low_cardinality(column, expected_rows) else None
        return encoder.encode(column) if (encoder := encoders[column.name]) else column

    encoders: dict[str, CategoricalEncoder | None] = {}
    frames = iter(frames)
    first_frames = list(islice(frames, 2))
    expected_rows = len(first_frames[0]) * (1 if len(first_frames) == 1 else 3)
    for frame in chain((first_frames.pop(0) for _ in range(len(first_frames))), frames):
        yield pl.DataFrame(list((parallel_map if len(frame) > _PARALLEL_MIN_ROWS else map)(encode_column, frame)))


def read_typed_frames(reader: Reader, batch_size: int | None) -> Iterator[pl.DataFrame]:
    """Yield the projected fields in their column types. After the first invalid value, only count further ones."""
    options = reader.options
    projected = [field for field in reader.fields if options.projection is None or field.name in options.projection]
    projected = projected or [next(filter(reader.is_readable, reader.fields), reader.fields[0])]
    projected_set = set(projected)
    fields = [field for field in reader.fields if field in projected_set or field.name in options.types]
    converters = [_FieldConverter(reader, field) for field in fields]
    with reader.translate_os_errors():
        for frame in reader.read_frames(fields, batch_size):
            map_converters = parallel_map if len(frame) > _PARALLEL_MIN_ROWS else map
            columns = list(map_converters(partial(_FieldConverter.convert, frame=frame), converters))
            if not any(converter.unparsable.count or converter.unrepresentable.count for converter in converters):
                columns = [column for column, field in zip(columns, fields, strict=True) if field in projected_set]
                yield pl.DataFrame(columns + (_read_precision(frame, projected) if options.includes_precision else []))
        commas_are_decimal = not any(converter.has_decimal_point for converter in converters) and (
            reader.prefers_decimal_comma or any(converter.has_unambiguous_comma for converter in converters)
        )
        if errors := [error for converter in converters for error in converter.collect_diagnostics(commas_are_decimal)]:
            raise Error(*errors)


def _read_precision(frame: pl.DataFrame, fields: Iterable[LogicalField]) -> list[pl.Series]:
    return [
        get_text_precision(frame[field.physical_name]).alias(field.name + PRECISION_SUFFIX)
        for field in fields
        if field.type is Type.DATETIME and frame.schema[field.physical_name] == pl.String
    ]


def _cast_losslessly(values: pl.Series, target_type: Type, uses_sas_epoch: bool) -> tuple[pl.Series, pl.Series]:
    """Cast non-text `values` to `target_type`. Return the result and the mask of values that have no exact cast."""
    source_type = get_language_type(values.dtype)
    if target_type is Type.STR:
        result = to_text(values)
    elif source_type in Type.NUMBER and target_type in Type.NUMBER:
        result = cast_floats_to_ints(values)[0] if target_type is Type.INT else values.cast(pl.Float64)
    elif source_type in Type.NUMBER and uses_sas_epoch and (encoding := SAS_TYPES[target_type].numeric_encoding):
        result = encoding.decode(values.cast(pl.Float64))
    elif source_type is Type.DATETIME and target_type is Type.DATE:
        result = set_null_where(values.cast(pl.Date), values.dt.truncate("1d") != values)
    else:
        result = pl.Series(dtype=DTYPES[target_type]).clear(len(values))
    return result, result.is_null() & values.is_not_null()


def _get_invalid_reason(invalid_values: pl.Series) -> str:
    dtype = invalid_values.dtype
    if isinstance(dtype, pl.Datetime) and invalid_values.to_physical()[0] % _UNITS_PER_SECOND[dtype.time_unit]:
        return "fraction"
    return "fraction" if dtype == pl.Time else "range" if dtype.is_integer() else "calendar"


def _format_examples(values: pl.Series) -> list[str]:
    if values.dtype not in (pl.Date, pl.Datetime):
        return (values.dt.to_string("%T%.f") if values.dtype == pl.Time else to_text(values)).to_list()
    # Polars panics when it formats a six-digit year.
    days = values.cast(pl.Date, strict=False).to_physical().cast(pl.Int64).abs()
    return set_null_where(values, days > 30_000_000).cast(pl.String).fill_null("an out-of-range year").to_list()

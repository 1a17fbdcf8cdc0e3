"""Write SAS Transport files, version 5."""

__lazy_modules__ = ["numpy"]

import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from copy import replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation
from yamaa.formats.batching import parallel_map, slice_frames
from yamaa.formats.files import write_chunks
from yamaa.formats.options import OutputDataset
from yamaa.formats.sas.types import SAS_TYPES, SasType
from yamaa.formats.sas.xpt_reader import RECORD_BYTES, make_header_prefix
from yamaa.formats.transport import DEFAULT_CREATION_TIME, report_invalid_values, validate_text_values
from yamaa.kernels.dtypes import get_language_type

_DESCRIPTOR = struct.Struct(">hhhh8s40s8shh4x8s4xi52x")
_SAS_FORMAT = re.compile(r"([A-Z_](?:[A-Z0-9_]{0,6}[A-Z_])?)?([0-9]{0,4})\.([0-9]{0,4})", re.IGNORECASE | re.ASCII)
_SAS_TEXT_FORMAT = re.compile(r"(\$(?:[A-Z0-9_]{0,6}[A-Z_])?)([0-9]{0,4})\.?()", re.IGNORECASE | re.ASCII)
_SAS_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,7}")
_MAX_LABEL_BYTES = 40
_MISSING_VALUE = 0x2E << 56


class XptVariable(NamedTuple):
    """The metadata of one column."""

    name: str
    label: str = ""
    width: int = 1
    """The minimum width of text in bytes. A number always takes 8 bytes."""
    display_format: str = ""
    """A SAS format, such as `DATE9.`, `8.2` or `$8.`. For text, anything but a character format is not stored."""


def validate_xpt(
    dataset: OutputDataset,
    variables: Sequence[XptVariable],
    location: SourceLocation | None = None,
    *,
    ascii: bool = True,
) -> list[Diagnostic]:
    """Report what `serialize_xpt` cannot write without loss. `ascii` is passed to `validate_text_values`."""
    errors = [*_validate_names(dataset, variables, location)]
    errors += validate_text_values(dataset, location, ascii=ascii, xpt=True)
    last_row = [dataset.frame[variable.name].tail(1) for variable in variables]
    if all(values.dtype == pl.String and values.to_list() in ([None], [""]) for values in last_row):
        message = f"the last row of {dataset.name} is blank, which XPT cannot distinguish from padding"
        hint = "Add a column that has a value in that row."
        errors.append(Diagnostic(Condition.XPT_LAST_ROW_BLANK, message, location, hint, "output"))
    for variable in variables:
        values = dataset.frame[variable.name]
        if not (encoding := _get_sas_type(values).numeric_encoding):
            continue
        if variable.display_format and not _SAS_FORMAT.fullmatch(variable.display_format):
            message = f"{dataset.name}.{variable.name} has the invalid display_format {variable.display_format!r}"
            hint = "Use a SAS format, such as 8.2, BEST12. or DATE9."
            errors.append(Diagnostic(Condition.XPT_DISPLAY_FORMAT_INVALID, message, location, hint, "output"))
        mask, reason = encoding.is_out_of_range(values), "is outside the range of XPT"
        hint = "XPT stores integers up to 2^53, magnitudes from 5.4e-79 to 7.2e75, and dates from 1582."
        errors += report_invalid_values(Condition.XPT_VALUE_OUT_OF_RANGE, dataset, values, mask, reason, hint, location)
    return errors


def serialize_xpt(dataset: OutputDataset, variables: Sequence[XptVariable], created: datetime) -> Iterator[bytes]:
    """Yield the file in chunks. `dataset` must have passed `validate_xpt`."""
    frame = pl.DataFrame([dataset.frame[variable.name] for variable in variables])
    widths = [_compute_width(values, variable) for values, variable in zip(frame, variables, strict=True)]
    month = "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"[3 * created.month - 3 :][:3]
    timestamp = f"{created:%d}{month}{created:%y:%H:%M:%S}".encode()
    producer = _pad_text("9.4", 8) + _pad_text("yamaa", 32) + timestamp + timestamp
    descriptors = b"".join(
        _encode_descriptor(variable, frame[variable.name].dtype == pl.String, index, widths)
        for index, variable in enumerate(variables)
    )
    for section in (
        _encode_header("LIBRARY"),
        b"SAS     SAS     SASLIB  " + producer,
        _encode_header("MEMBER", "000000000000000001600000000140"),
        _encode_header("DSCRPTR"),
        b"SAS     " + _pad_text(dataset.name, 8) + b"SASDATA " + producer + b" " * 16 + dataset.label.encode(),
        _encode_header("NAMESTR", f"{len(variables):010}"),
        descriptors,
        _encode_header("OBS"),
    ):
        yield section + b" " * (-len(section) % RECORD_BYTES)
    yield from parallel_map(lambda rows: _encode_observations(rows, widths), slice_frames([frame]))
    yield b" " * (-sum(widths) * len(frame) % RECORD_BYTES)


def write_xpt(dataset: OutputDataset, frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Write an XPT file outside a submission. Text is encoded as UTF-8."""
    dataset = replace(dataset, frame=pl.concat(frames))
    variables = [
        XptVariable(
            values.name,
            dataset.labels.get(values.name, ""),
            display_format=dataset.display_formats.get(values.name, _get_sas_type(values).display_format),
        )
        for values in dataset.frame
    ]
    if errors := validate_xpt(dataset, variables, ascii=False):
        raise Error(*errors)
    write_chunks(serialize_xpt(dataset, variables, DEFAULT_CREATION_TIME), path)


def _get_sas_type(values: pl.Series) -> SasType:
    return SAS_TYPES[get_language_type(values.dtype)]


def _validate_names(
    dataset: OutputDataset, variables: Sequence[XptVariable], location: SourceLocation | None
) -> Iterator[Diagnostic]:
    names = [variable.name.upper() for variable in variables]
    for name, label, *_ in [XptVariable(dataset.name, dataset.label), *variables]:
        if not _SAS_NAME.fullmatch(name) or names.count(name.upper()) > 1:
            hint = "Use at most 8 letters, digits or underscores. Names must differ by more than letter case."
            yield Diagnostic(Condition.XPT_NAME_INVALID, f"XPT cannot store the name {name}", location, hint, "output")
        if len(label.encode()) > _MAX_LABEL_BYTES:
            message, hint = (
                f"XPT cannot store the label of {name}: {label!r}",
                f"Shorten it to {_MAX_LABEL_BYTES} bytes.",
            )
            yield Diagnostic(Condition.XPT_LABEL_INVALID, message, location, hint, "output")


def _compute_width(values: pl.Series, variable: XptVariable) -> int:
    if values.dtype != pl.String:
        return 8
    max_bytes = values.str.len_bytes().max()
    return max(variable.width, max_bytes if isinstance(max_bytes, int) else 0, 1)


def _pad_text(text: str, width: int) -> bytes:
    return text.encode().ljust(width)


def _encode_header(kind: str, digits: str = "") -> bytes:
    return make_header_prefix(kind) + digits.ljust(30, "0").encode()


def _encode_descriptor(variable: XptVariable, is_text: bool, index: int, widths: Sequence[int]) -> bytes:
    sas_format = (_SAS_TEXT_FORMAT if is_text else _SAS_FORMAT).fullmatch(variable.display_format)
    name, width, decimals = sas_format.groups("") if sas_format else ("", "", "")
    if (name, width) == ("$", str(widths[index])):  # SAS applies this format to text that has none.
        name, width = "", ""
    return _DESCRIPTOR.pack(
        *(2 if is_text else 1, 0, widths[index], index + 1),
        *(_pad_text(variable.name, 8), _pad_text(variable.label, _MAX_LABEL_BYTES)),
        *(_pad_text(name.upper(), 8), int(width or 0), int(decimals or 0), _pad_text("", 8), sum(widths[:index])),
    )


def _encode_observations(frame: pl.DataFrame, widths: Sequence[int]) -> bytes:
    rows = np.empty(len(frame), [(str(index), f"V{width}") for index, width in enumerate(widths)])
    for index, (values, width) in enumerate(zip(frame, widths, strict=True)):
        rows[str(index)] = np.frombuffer(_encode_column(values, width), f"V{width}")
    return rows.tobytes()


def _encode_column(values: pl.Series, width: int) -> Any:
    """Return a buffer with `width` bytes for each of `values`."""
    if encoding := _get_sas_type(values).numeric_encoding:
        return _encode_ibm_floats(encoding.encode(values).cast(pl.Float64).to_numpy()).astype(">u8")
    text = pl.first().fill_null("")
    padded = text.str.pad_end(width + text.str.len_chars() - text.str.len_bytes())
    return values.to_frame().select(padded.str.join().cast(pl.Binary)).item()


def _encode_ibm_floats(numbers: Any) -> Any:
    """Encode IBM hexadecimal floats: a sign, an excess-64 power of 16, and a 56-bit fraction that holds all 53 bits."""
    bits = numbers.view(np.uint64)
    exponent = (bits >> 52 & 0x7FF) - (1023 - 260)  # base 2, relative to the smallest IBM exponent
    fraction = (bits & (1 << 52) - 1 | 1 << 52) << (exponent & 3)
    encoded = bits & 1 << 63 | exponent >> 2 << 56 | fraction
    return np.where(np.isnan(numbers), np.uint64(_MISSING_VALUE), np.where(numbers == 0, np.uint64(0), encoded))

"""Compares the input files of two versions: all their fields, and not only those that a rule reads."""

from collections.abc import Callable, Iterator
from copy import replace
from pathlib import Path

import polars as pl

from yamaa import formats
from yamaa.diagnostics import Error
from yamaa.formats.dataframe import TypedReader
from yamaa.formats.type_coercion import read_typed_frame
from yamaa.qc.compare.datasets import ComparedDataset, LoadOptions, load_dataset
from yamaa.reports.diff.tables import TableComparison, TableDiff
from yamaa.reports.diff.versions import InputFile, StudyVersion
from yamaa.runner.inputs import make_scan_options

_SAMPLE_ROW_COUNT = 10_000
_MAX_KEY_LENGTH = 12


def diff_inputs(
    old: StudyVersion, new: StudyVersion, get_file_hash: Callable[[Path], str | None]
) -> dict[str, TableDiff]:
    """Return one result for each table, however many datasets read it."""
    pairs = [(old.find_counterpart(file), file) for file in new.input_files.values()]
    removed = [(file, None) for file in old.input_files.values() if not new.find_counterpart(file)]
    results: dict[str, TableDiff] = {}
    for old_file, new_file in [*pairs, *removed]:
        name = " -> ".join(dict.fromkeys(_format_table_name(file) for file in (old_file, new_file) if file))
        if name in results:
            continue
        if old_file and new_file:
            results[name] = _diff_files(name, {old: old_file, new: new_file}, get_file_hash)
        else:
            results[name] = TableDiff(name, "added" if new_file else "removed")
    return results


def _format_table_name(file: InputFile) -> str:
    return file.name + f" (sheet {file.scan.declared.sheet})" * bool(file.scan.declared.sheet)


def _diff_files(
    name: str, files: dict[StudyVersion, InputFile], get_file_hash: Callable[[Path], str | None]
) -> TableDiff:
    old_file, new_file = files.values()
    notes = [
        f"Revision {version.label} does not have this file, so it was read from the working tree."
        for version, file in files.items()
        if file.is_untracked and file.scan.path.exists()
    ]
    old_hash, new_hash = get_file_hash(old_file.scan.path), get_file_hash(new_file.scan.path)
    if old_hash and old_hash == new_hash and old_file.scan.declared.sheet == new_file.scan.declared.sheet:
        is_unknown = notes and old_file.name == new_file.name
        return TableDiff(name, "not compared" if is_unknown else "unchanged", notes)
    tables, errors = [], []
    for version, file in files.items():
        try:
            tables.append(_read_all_fields(file))
        except Error as error:
            errors += [f"In {version.label}: {version.format_error(each)}" for each in error.errors]
    if errors:
        return TableDiff(name, "failed", errors)
    old, new = tables
    shared = [column for column in new.frame.columns if column in old.frame]
    candidates = _iter_candidate_keys([str(key) for key in new_file.scan.declared.key or []], shared)
    keys = next((keys for keys in candidates if _is_unique_key(keys, old.frame, new.frame)), shared)
    result = TableDiff.from_comparison(name, TableComparison(old, new, keys))
    if keys is shared and result.added_row_count and result.removed_row_count:
        notes.append("No key identifies its records, so a changed record is listed as removed and added.")
    result.notes += notes
    return result


def _read_all_fields(file: InputFile) -> ComparedDataset:
    options = replace(make_scan_options(file.scan), types={}, bound_types={}, includes_precision=False)
    reader = formats.open_reader(options)
    if isinstance(reader, TypedReader):
        # A run refuses Booleans, NaN and the like only in a field that it reads, so the other fields may hold them.
        schema = reader.scan().collect_schema()
        skipped = [name for name, dtype in schema.items() if dtype.is_nested() or dtype == pl.Binary]
        dataset = load_dataset(options.path, file.name, LoadOptions(ignore=skipped))
        return replace(
            dataset, notes=[f"The field {name} is nested or binary, and was not compared." for name in skipped]
        )
    if not options.fixed_width and formats.get_format_name(options.path).startswith("dataset_"):
        return load_dataset(options.path, file.name, LoadOptions())  # It reads a partial date as text.
    # The fields in use locate an irregular header, so the other fields are only named once it is found.
    reader = formats.open_reader(replace(options, projection=frozenset(field.name for field in reader.fields)))
    return ComparedDataset(file.name, read_typed_frame(reader), special_values=reader.read_special_missing())


def _iter_candidate_keys(declared_key: list[str], names: list[str]) -> Iterator[list[str]]:
    """Yield the declared key, then the subject with a sequence number, then more and more of the first fields."""
    sequences = [["USUBJID", name] for name in names if name.endswith("SEQ")]
    yield from (keys for keys in (declared_key, ["USUBJID"], *sequences) if keys and set(keys) <= set(names))
    yield from (names[:length] for length in range(1, min(len(names), _MAX_KEY_LENGTH + 1)))


def _is_unique_key(keys: list[str], *frames: pl.DataFrame) -> bool:
    samples = [frame.head(_SAMPLE_ROW_COUNT) for frame in frames]
    return all(frame.select(keys).hash_rows().n_unique() == frame.height for frame in (*samples, *frames))

import json
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from yamaa import formats
from yamaa.diagnostics import Error
from yamaa.table import Table

MOMENT = datetime(1969, 7, 20, 20, 17, 40)


@pytest.fixture
def parquet(source):
    def write_parquet(values, **options):
        scan_options = source("a.parquet", **options)
        pq.write_table(pa.table({"K": ["k"] * len(values), "X": values}), scan_options.path)
        return scan_options

    return write_parquet


@pytest.mark.parametrize(
    ("stored", "options", "values"),
    [
        (pa.array(["a", ""]).dictionary_encode(), {}, ["a", None]),
        (pa.array(["", None], pa.large_string()), {"keep_empty": True}, ["", None]),
        (pa.array([255], pa.uint8()), {}, [255]),
        (pa.array([0.5, float("nan"), float("inf")], pa.float32()), {}, [0.5, None, None]),
        (pa.array([MOMENT, None], pa.timestamp("ns")), {}, [MOMENT, None]),
        (pa.array([MOMENT], pa.timestamp("ms")), {}, [MOMENT]),
        (pa.array([MOMENT.date(), None], pa.date64()), {}, [MOMENT.date(), None]),
        (pa.array([0], pa.timestamp("s", "+05:30")), {"X": "datetime"}, [datetime(1970, 1, 1, 5, 30)]),
        (pa.nulls(1), {"X": "date"}, [None]),
        (pa.array([2.0, None]), {"X": "int"}, [2, None]),
        (pa.array([701.0]), {"X": "str"}, ["701"]),
        (pa.array([datetime(1969, 7, 20)]), {"X": "date"}, [date(1969, 7, 20)]),
        (pa.array([True, False]), {"X": "int"}, [1, 0]),
        (pa.array([Decimal("1.10")]), {"X": "float"}, [1.1]),
        (pa.array([MOMENT.replace(tzinfo=UTC)]), {"X": "datetime"}, [MOMENT]),
    ],
)
def test_parquet_reads_as_pandas_and_r_write_it(parquet, stored, options, values):
    scan_options = parquet(stored, **options)
    assert repr(formats.read_table(scan_options)["X"].to_list()) == repr(values)


@pytest.mark.parametrize("stored", [[True], [b"x"], [[1]], [Decimal(1)], [MOMENT.replace(tzinfo=UTC)]])
def test_a_type_that_the_language_lacks_matters_only_when_read(parquet, read_error, stored):
    assert formats.read_table(parquet(stored, projection="K")).rows() == [("k",)]
    assert read_error(parquet(stored, projection="X")).condition == "source_field_type_unsupported"


@pytest.mark.parametrize(
    ("stored", "options", "condition"),
    [
        (pa.array([MOMENT.replace(microsecond=1)]), {}, "source_field_value_invalid"),
        (pa.array([2**62], pa.timestamp("us")), {}, "source_field_value_invalid"),
        (pa.array([2**63 - 1], pa.timestamp("us")), {}, "source_field_value_invalid"),
        (pa.array([-719_163], pa.date32()), {}, "source_field_value_invalid"),
        (pa.array([-(2**31)], pa.date32()), {}, "source_field_value_invalid"),
        (pa.array([1500], pa.time32("ms")), {"X": "str"}, "source_field_value_invalid"),
        (pa.array([2**63], pa.uint64()), {}, "source_field_value_invalid"),
        (pa.array([2.5]), {"X": "int"}, "field_parse_failed"),
        (pa.array([MOMENT]), {"X": "date"}, "field_parse_failed"),
        (pa.array([23435]), {"X": "date"}, "field_parse_failed"),
    ],
)
def test_a_value_is_never_truncated(parquet, read_error, stored, options, condition):
    diagnostic = read_error(parquet(stored, **options))
    assert diagnostic.condition == condition and "record 1: X" in diagnostic.message


def test_an_int96_timestamp_has_the_full_range_of_years(source):
    values, scan_options = [datetime(9999, 12, 31), datetime(1, 1, 1), None], source("a.parquet")
    pq.write_table(pa.table({"X": values}), scan_options.path, use_deprecated_int96_timestamps=True)
    assert formats.read_table(scan_options)["X"].to_list() == values


@pytest.mark.parametrize(
    "unread", [pa.array([0], pa.timestamp("s", "+05:30")), pa.array([b"0" * 16], pa.uuid()), pa.array([{"a": 1}])]
)
def test_an_unread_column_never_blocks(source, unread):
    table = pa.Table.from_arrays([["k"], unread, unread], ["K", "X", "X"])
    for names in (["K", "X", "X"], ["K", "X", ""]):
        scan_options, table = source("a.parquet", projection="K"), table.rename_columns(names)
        pq.write_table(table, scan_options.path)
        assert formats.read_table(scan_options).rows() == formats.read_dataframe(table, scan_options).rows() == [("k",)]


@pytest.mark.parametrize("unread", [[1j], pd.to_datetime(["2024-01-01T08:00+05:30"]), pd.period_range("2024", "2024")])
def test_a_pandas_dtype_that_the_language_lacks_matters_only_when_read(source, unread):
    table = pd.DataFrame({"K": ["k"], "X": unread})
    assert formats.read_dataframe(table, source("a.csv", projection="K")).rows() == [("k",)]
    with pytest.raises(Error, match="source_field_type_unsupported"):
        formats.read_dataframe(table, source("a.csv", projection="X"))


def test_each_datetime_object_keeps_its_clock_time(source):
    values = [MOMENT.replace(tzinfo=timezone(timedelta(minutes=minutes))) for minutes in (60, 120, 330)]
    table = pd.DataFrame({"X": pd.Series([*values, pd.NaT], dtype=object)})
    assert formats.read_dataframe(table, source("a.csv", X="datetime"))["X"].to_list() == [MOMENT] * 3 + [None]


@pytest.mark.parametrize(
    ("name", "options"), [("a.xml", {}), ("a.csv", {"fixed_width": [formats.FixedWidthField("Value", 0, 1)]})]
)
def test_a_table_keeps_only_the_fields_that_its_input_declares(source, name, options):
    table = pl.DataFrame({"OTHER": [1], "Value": ["a"]})
    assert formats.read_dataframe(table, source(name, **options)).to_dicts() == [{"Value": "a"}]


@pytest.mark.parametrize(("values", "type"), [([2.5], "int"), ([1], "date")])
def test_a_column_that_contradicts_its_declared_type_is_rejected(source, values, type):
    with pytest.raises(Error, match="incompatible_input_type"):
        formats.read_dataframe(pl.DataFrame({"X": values}), source("a.csv", X=type))


def test_parquet_is_compressed_and_others_can_read_its_labels(tmp_path):
    frame = pl.DataFrame({"S": ["", None], "T": [MOMENT, None]})
    formats.write_table(formats.OutputDataset("X", frame, {"S": "Sex"}), path := tmp_path / "x.parquet")
    about = pq.read_metadata(path)
    assert pq.read_table(path).to_pylist() == frame.to_dicts()
    assert about.row_group(0).column(0).compression == "ZSTD"
    assert json.loads(about.metadata[b"yamaa"])["labels"] == {"S": "Sex"}


@pytest.mark.parametrize("seconds", [-1, 86_400])
def test_a_time_outside_the_day_is_rejected(parquet, read_error, seconds):
    assert read_error(parquet(pa.array([seconds * 10**6], pa.time64("us")))).condition == "source_field_value_invalid"


def test_a_time_is_written_in_microseconds_without_a_zone(source):
    frame, scan_options = pl.DataFrame({"T": [MOMENT.time(), None], "S": ["", None]}), source("x.parquet")
    formats.write_batches(formats.OutputDataset("X", frame, {"T": "Time"}), frame.iter_slices(1), scan_options.path)
    logical_type = json.loads(pq.read_metadata(scan_options.path).schema.column(0).logical_type.to_json())
    assert logical_type == {"Type": "Time", "isAdjustedToUTC": False, "timeUnit": "microseconds"}
    assert pq.read_table(scan_options.path).to_pylist() == frame.to_dicts()
    assert formats.read_labels(scan_options) == {"T": "Time"}


FRAME = pl.DataFrame({"id": ["001", ""], "N": [1.0, None], "D": ["2024-01-31", None], "UNREAD": [[1], [2]]})


@pytest.mark.parametrize(
    "table",
    [FRAME, FRAME.lazy(), FRAME.to_arrow(), FRAME.to_pandas(), FRAME.to_pandas().set_index("id"), Table(FRAME.clone)],
)
def test_a_table_in_memory_replaces_the_file(source, table):
    frame = formats.read_dataframe(table, source("absent.csv", projection="ID N D", N="int", D="date"))
    assert frame.to_dict(as_series=False) == {"ID": ["001", None], "N": [1, None], "D": [date(2024, 1, 31), None]}
    assert frame["N"].dtype == pl.Int64 and FRAME["id"][1] == ""


def test_a_table_that_replaces_a_sas_file_uses_the_sas_epoch(source):
    assert formats.read_dataframe(pl.DataFrame({"D": [1.0]}), source("a.xpt", D="date")).item() == date(1960, 1, 2)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ([1], "is a list"),
        (pd.DataFrame({"X": [1, "a"]}), "source_field_type_unsupported"),
        (pd.DataFrame({"X": [MOMENT.date(), MOMENT]}), "source_field_type_unsupported"),
        (pa.table({"X": pa.array([b"\xff"]).view(pa.string())}), "source_field_value_invalid"),
        (pd.DataFrame([[1, 2]], columns=["X", "X"]), "source_field_name_duplicate"),
        (pl.DataFrame(), "has no columns"),
    ],
)
def test_what_is_no_usable_table_is_rejected(source, table, words):
    with pytest.raises(Error, match=f"the table given for IN .*{words}"):
        formats.read_dataframe(table, source("a.csv", projection="X"))

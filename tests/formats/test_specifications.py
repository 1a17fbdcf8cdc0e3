"""The formats as a specification uses them: fixed-width input, `output.missing`, and the types of stored dates."""

import json
from datetime import date, datetime

import polars as pl
import pytest

import yamaa
from yamaa import formats
from yamaa.formats.sas.xpt_writer import XptVariable, serialize_xpt

LAYOUT = "fixed_width: [{name: A, columns: 1-2}, {name: N, columns: 4-6}]"


@pytest.fixture
def specification(tmp_path):
    """Return a specification that reads `content`. Each keyword is a column, as `type: derivation`."""

    def write_specification(declaration, content, output="path: out.csv", **columns):
        content = content.encode() if isinstance(content, str) else content
        (tmp_path / declaration.partition(",")[0]).write_bytes(content)
        lines = ['yamaa: "1.0"', "type: spec", "domain: X", f"keys: [{next(iter(columns))}]"]
        lines += [f"input: {{R: {{path: {declaration}}}}}", f"output: {{{output}, columns: [{', '.join(columns)}]}}"]
        lines += ["columns:"]
        for name, text in columns.items():
            type, derivation = text.split(": ", 1)
            lines += [f"  - {{name: {name}, label: {name}, type: {type}, derivation: {derivation}}}"]
        (tmp_path / "spec.yaml").write_text("\n".join(lines))
        return yamaa.spec(tmp_path / "spec.yaml")

    return write_specification


def get_result(specification):
    """Return the rows, or the first condition."""
    run = specification.run()
    return run.errors[0].condition if run.errors else run.output.to_polars().rows()


@pytest.mark.parametrize("block_bytes", [3, 1000])
@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ('\ufeff"é| 12 rest\r\nb ,   \n\n\r\n', "", [('"é', 12), ("b", None)]),
        ("title\n\n a 1.0", ", skip: 2", [("a", 1)]),
        ("title\n", ", skip: 2", []),
        ("", "", []),
        (b"\xe9  123\n", ", encoding: windows-1252", [("é", 123)]),
        ("a  123\nb  12\n", "", "source_record_short"),
        ("a  123\n\nb  123\n", "", "source_record_short"),
        ("ti\rtle\na  123\n", ", skip: 1", "source_carriage_return"),
        (b"\xe9\na  123\n", ", skip: 1", "invalid_text"),
        ("a  1x3\n", "", "field_parse_failed"),
    ],
)
def test_fixed_width_records(specification, monkeypatch, block_bytes, content, options, expected):
    monkeypatch.setattr("yamaa.formats.csv.fixed_width.BLOCK_BYTES", block_bytes)
    declaration = f"in.csv, types: {{N: int}}, {LAYOUT}{options}"
    assert get_result(specification(declaration, content, A="str: R.A", N="int: R.N")) == expected


@pytest.mark.parametrize(
    ("declaration", "condition"),
    [
        ("in.csv, skip: 1", "value_not_permitted"),
        (f"in.csv, {LAYOUT}, skip: -1", "value_not_permitted"),
        (f"in.parquet, {LAYOUT}", "value_not_permitted"),
        ("in.csv, fixed_width: []", "value_not_permitted"),
        (f"in.csv, {LAYOUT.replace('4-6', '4-99999999999999999999')}", "value_not_permitted"),
        (f"in.csv, {LAYOUT.replace('name: N', 'name: A')}", "duplicate_identifier"),
        (f"in.csv, {LAYOUT.replace('4-6', '4')}", "invalid_field_type"),
        (f"in.csv, {LAYOUT.replace('1-2', '0-2')}", "pattern_mismatch"),
        (f"in.csv, {LAYOUT.replace('4-6', '6-4')}", "fixed_width_columns_invalid"),
        (f"in.csv, {LAYOUT.replace('4-6', '2-6')}", "fixed_width_columns_invalid"),
        (f"in.csv, {LAYOUT.replace('name: A', 'name: B')}", "unknown_field"),
    ],
)
def test_invalid_fixed_width_declarations(specification, declaration, condition):
    assert condition in [error.condition for error in specification(declaration, "A\n", A="str: R.A").check().errors]


@pytest.mark.parametrize("parts", [None, 2])
@pytest.mark.parametrize("repeat_count", [1, 3000])
def test_missing_text_is_written_for_every_type(specification, tmp_path, parts, repeat_count):
    content = "K,S,N\n" + "".join(f"{key}a,,\n{key}b,x,1.5\n" for key in range(repeat_count))
    columns = {"K": "str: R.K", "S": "str: R.S", "N": "float: R.N", "D": "date: 'NULL'", "E": "str: \"''\""}
    specification("in.csv", content, 'path: out.csv, missing: ".", decimals: 2', **columns).run(parts=parts).save()
    expected = "".join(f'{key}a,.,.,.,""\n{key}b,x,1.50,.,""\n' for key in range(repeat_count))
    assert (tmp_path / "out.csv").read_text() == "K,S,N,D,E\n" + expected


@pytest.mark.parametrize("parts", [None, 2])
@pytest.mark.parametrize("repeat_count", [2, 6000])
def test_a_value_that_equals_the_missing_text_fails_the_run(specification, tmp_path, repeat_count, parts):
    content = "K,S\nk,\n" + "".join(f"{key},.\n" for key in range(repeat_count))
    spec = specification("in.csv", content, 'path: out.csv, missing: "."', K="str: R.K", S="str: R.S")
    run = spec.run(parts=parts)
    assert [error.condition for error in run.errors] == ["missing_text_collision"]
    with pytest.raises(yamaa.Error, match=rf"S equals output\.missing, '\.', on {repeat_count:,} rows"):
        run.save()
    assert not (tmp_path / "out.csv").exists()


def test_missing_text_applies_only_to_a_csv_file_that_is_not_linked(specification, tmp_path):
    spec = specification("in.csv", "K\n", 'path: out.parquet, missing: "."', K="str: R.K")
    assert get_result(spec) == "missing_text_not_applicable"
    specification("in.csv", "K\n", 'path: linked.csv, missing: "."', K="str: R.K")
    (tmp_path / "spec.yaml").rename(tmp_path / "producer.yaml")
    spec = specification("linked.csv, schema: producer.yaml", "K\n", K="str: R.K")
    assert get_result(spec) == "missing_text_not_applicable"


def build_xpt(display_format, value=23450.0):
    dataset = formats.OutputDataset("X", pl.DataFrame({"K": ["k"], "A": [value], "B": [23448.0]}))
    variables = [XptVariable("K"), XptVariable("A", "", 8, display_format), XptVariable("B", "", 8, "DATE9.")]
    return b"".join(serialize_xpt(dataset, variables, datetime(2026, 1, 1)))


@pytest.mark.parametrize(
    ("display_format", "types", "column", "expected"),
    [
        *[(name, "", "str: R.A", "2024-03-15") for name in ("DATE9.", "YYMMDD10.", "E8601DA.", "DDMMYYS10.")],
        *[(name, "", "str: R.A", "1960-01-01T06:30:50") for name in ("DATETIME20.", "E8601DT19.", "DTDATE9.")],
        *[(name, "", "str: R.A", "23450") for name in ("8.", "BEST12.", "DAYS8.")],
        *[(name, "", "str: R.A", "06:30:50") for name in ("TIME8.", "E8601TM.")],
        ("DATE9.", "", "date: R.A", date(2024, 3, 15)),
        ("DATE9.", "", "float: R.A", 23450.0),
        ("DATE9.", "", "int: R.A - R.B + 1", 3),
        ("DATE9.", "A: float", "str: R.A", "23450"),
        ("8.", "A: date", "str: R.A", "2024-03-15"),
    ],
)
def test_a_sas_format_decides_what_a_number_is(specification, display_format, types, column, expected):
    spec = specification(f"in.xpt, types: {{{types}}}", build_xpt(display_format), K="str: R.K", V=column)
    assert get_result(spec) == [("k", expected)]


def test_only_the_field_that_is_used_as_a_number_stays_one(specification):
    spec = specification("in.xpt", build_xpt("DATE9."), A="str: R.A", B="int: R.B + 1")
    assert get_result(spec) == [("2024-03-15", 23449)]


@pytest.mark.parametrize(("display_format", "type"), [("DATE9.", "datetime"), ("DATETIME20.", "date")])
def test_a_type_that_contradicts_the_sas_format_is_rejected(specification, display_format, type):
    spec = specification(f"in.xpt, types: {{A: {type}}}", build_xpt(display_format), A="str: R.A")
    assert get_result(spec) == "source_sas_invalid"


@pytest.mark.parametrize(
    ("value", "target_type", "derivations", "expected"),
    [
        ("2024-03", None, ["str: R.D"], [("2024-03",)]),
        ("2024-03-15", None, ["date: R.D"], [(date(2024, 3, 15),)]),
        ("2024-03-15", None, ["str: {flag: R.D > DATE '2024-01-01'}"], [("Y",)]),
        ("2024-03", "integer", ["str: R.D"], "field_parse_failed"),
        ("2024-03", None, ["date: R.D"], "field_parse_failed"),
        ("2024-03", None, ["int: 1", "date: {source: {variable: R.D, filter: 1 = 1}}"], "field_parse_failed"),
        ("2024-03", None, ["int: 1", "date: {value: R.D, unconvertible: null}"], [(1, None)]),
        ("2024-03-15T08:30", None, ["datetime: R.D"], [(datetime(2024, 3, 15, 8, 30),)]),
        ("2024-03-15T08:30Z", None, ["datetime: R.D"], "field_parse_failed"),
        ("2024-03-15T08:30", None, ["datetime: R.D", "str: R.D"], [(datetime(2024, 3, 15, 8, 30), "2024-03-15T08:30")]),
    ],
)
def test_a_dataset_json_date_is_text_unless_it_is_used_or_marked_as_a_date(
    specification, value, target_type, derivations, expected
):
    members = dict.fromkeys(["datasetJSONCreationDateTime", "itemGroupOID", "name", "label"], "")
    data_type = "datetime" if "T" in value else "date"
    columns = [{"itemOID": "", "name": "D", "label": "", "dataType": data_type, "targetDataType": target_type}]
    content = json.dumps(members | {"datasetJSONVersion": "1.1", "records": 1, "columns": columns, "rows": [[value]]})
    assert get_result(specification("in.json", content, **dict(zip("VW", derivations, strict=False)))) == expected


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ('<ItemData ItemOID="I" Value="7"/><ItemDataBase64Binary ItemOID="J">c2Nh</ItemDataBase64Binary>', [("1", 7)]),
        ('<ItemData ItemOID="I"><Value>7</Value><Value>8</Value></ItemData>', "odm_not_unique"),
        ('<ItemDataInteger ItemOID="I">7</ItemDataInteger>', "source_odm_layout_unsupported"),
    ],
)
def test_odm_reads_an_export_without_events(specification, items, expected):
    content = '<ODM xmlns="http://www.cdisc.org/ns/odm/v1.3"><ClinicalData StudyOID="S" MetaDataVersionOID="M">'
    content += (
        f'<SubjectData SubjectKey="1"><FormData FormOID="F">{items}</FormData></SubjectData></ClinicalData></ODM>'
    )
    assert get_result(specification("in.xml", content, K="str: R.SubjectKey", V="int: {odm: R.I}")) == expected

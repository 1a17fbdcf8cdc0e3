import pytest

from tests.kit import derive_column, get_conditions, run_derivation


def make_derivation(forms, extra=""):
    return f"{{date_text: {{source: S, forms: [{forms}], {extra}}}}}"


@pytest.mark.parametrize(
    ("forms", "cases"),
    [
        ("mm-dd-yyyy", {"01-02-2014": "2014-01-02", "1-2-2014": "2014-01-02", "03-un-2020": "2020-03"}),
        ("MM/DD/YYYY", {"UK/15/2020": "2020---15", "02/29/UNKN": "--02-29", "UN/UN/UNKN": None, None: None}),
        ("mm-dd-yyyy", dict.fromkeys(["01/02/2014", "02-30-2014", "00-01-2014", "01-02-14", "01-02-2014\n"], "?")),
        ("mm/yyyy, yyyy", {"03/2020": "2020-03", "2020": "2020", "0000": "?"}),
        ("dd.mm.yyyy", {"04.03.2001": "2001-03-04", "04x03x2001": "?"}),
        ("ddmmyyyy", {"01122020": "2020-12-01", "1122020": "?", "UN122020": "2020-12"}),
        ("'month dd, yyyy'", {"March 4, 2001": "2001-03-04", "Sept 4, 2001": "2001-09-04", "Marc 4, 2001": "?"}),
        ("dd_mon_yyyy", {"UNUNK2021": "2021", "09UNK2021": "2021---09", "9MAY2021": "2021-05-09"}),
        ("dd_mon_yyyy", {"MAY 2021": "2021-05", "UN2021": "2021", "MAY-21": "?"}),
        ("ddmonyyyy", {"09MAY2021": "2021-05-09", "9MAY2021": "?", "UNMAY2021": "?"}),
        ("mm/dd/yyyy, dd/mm/yyyy", {"13/01/2024": "2024-01-13", "01/13/2024": "2024-01-13", "1/1/2024": "2024-01-01"}),
        ("iso, mm/yyyy", {"2024-03T": "?", "2024-03-04T08": "2024-03-04T08", "3/2024": "2024-03"}),
    ],
)
def test_forms_read_whole_and_partial_dates(forms, cases):
    assert derive_column(make_derivation(forms, "invalid: '?'"), S=list(cases)) == list(cases.values())


def test_a_two_digit_year_is_in_the_stated_century():
    derivation = make_derivation("dd-mon-yy, dd-mon-yyyy", "century_start: 1950")
    texts = ["7-Mar-49", "7-Mar-50", "29-Feb-00", "7-Mar-1921", "7-Mar-UN"]
    assert derive_column(derivation, S=texts) == ["2049-03-07", "1950-03-07", "2000-02-29", "1921-03-07", "--03-07"]


@pytest.mark.parametrize(
    ("forms", "text"), [("mm/dd/yyyy, dd/mm/yyyy", "01/02/2024"), ("mdy_slash, dd_mon_yyyy", "03/UN/2020")]
)
def test_forms_that_disagree_stop_the_run_despite_a_handler(forms, text):
    assert get_conditions(run_derivation(make_derivation(forms, "invalid: null"), S=[text])) == ["ambiguous_date_text"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("30-Feb-2021", "does not exist"),
        ("7-Mar-21", "two-digit year"),
        ("07MAR21", "two-digit year"),
        ("7-Mar-2021 ", "white space"),
        ("03/2020", "not a date in the form dd_mon_yyyy"),
    ],
)
def test_the_error_names_its_cause(text, cause):
    (error,) = run_derivation(make_derivation("dd_mon_yyyy"), S=[text]).errors
    assert error.condition == "invalid_date_text" and cause in error.message


@pytest.mark.parametrize(
    ("forms", "extra", "condition"),
    [
        *((form, "", "value_not_permitted") for form in ["dd-yyyy", "mm-dd", "mm-mon-yyyy", "m/d/yyyy", "us", "''"]),
        ("mm/yy", "", "missing_required_field"),
        ("mm/yy", "century_start: 19", "value_not_permitted"),
        ("mm/yyyy", "century_start: 1950", "unknown_field"),
    ],
)
def test_an_invalid_picture_is_refused(forms, extra, condition):
    assert get_conditions(run_derivation(make_derivation(forms, extra), S=["x"])) == [condition]

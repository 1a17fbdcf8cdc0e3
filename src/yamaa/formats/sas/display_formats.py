"""The SAS formats that display a number as a date, a datetime or a time."""

import re

from yamaa.types import Type

_SEPARATED = "[BCDNPS]?"
_FORMAT_NAMES = {
    Type.DATE: (
        f"DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?){_SEPARATED}|MONYY|YYMON|WEEKDAT[EX]|WORDDAT[EX]|JULIAN|MINGUO"
        "|NENGO|YEAR|QTRR?|MONTH|MONNAME|DAY|JULDAY|DOWNAME|WEEKDAY|WEEK[UVW]|(E|B|IS)8601DA|NLDATE[A-Z]*"
        "|EURDF(DD|DE|MY|WDX|WKX)"
    ),
    Type.DATETIME: (
        "DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(E|B|IS)8601(DT|DN|DZ|DX|LX)|NLDATM[A-Z]*|EURDFDT"
    ),
    Type.TIME: "TIME|TIMEAMPM|TOD|HHMM|(E|B|IS)8601(TM|TZ|LZ)|NLTIM(E|AP)",
}


def get_displayed_type(display_format: str) -> Type | None:
    """Return the type that a format such as `DATE9.` displays, or None for a plain number."""
    name = display_format.upper().rstrip("0123456789.")
    return next((type for type, pattern in _FORMAT_NAMES.items() if re.fullmatch(pattern, name)), None)

"""Vital signs in standard units."""

import csv
from collections import Counter
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

COLUMNS = [
    "STUDYID",
    "DOMAIN",
    "USUBJID",
    "VSSEQ",
    "VSTESTCD",
    "VSORRES",
    "VSORRESU",
    "VSSTRESN",
    "VSSTRESU",
    "VISITNUM",
]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def standard(result, unit):
    value = Decimal(result)
    if unit == "LB":
        value *= Decimal("0.45359237")
    elif unit == "F":
        value = (value - 32) * 5 / 9
    return value.quantize(Decimal("0.1"), ROUND_HALF_UP)


rows = []
for test, standard_unit in [("TEMP", "C"), ("WEIGHT", "kg")]:
    for form in read("vitals"):
        result, unit = form[test], form[test + "U"]
        if result:
            row = dict(form, DOMAIN="VS", VSTESTCD=test, VSORRES=result, VSORRESU=unit)
            rows.append(dict(row, VSSTRESN=standard(result, unit), VSSTRESU=standard_unit))

seen = Counter()
for row in sorted(rows, key=lambda row: (int(row["VISITNUM"]), row["VSTESTCD"])):
    seen[row["USUBJID"]] += 1
    row["VSSEQ"] = seen[row["USUBJID"]]

with Path("/app/output/vs.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

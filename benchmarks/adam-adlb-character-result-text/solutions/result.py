"""Laboratory results as display text."""

import csv
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

COLUMNS = ["STUDYID", "USUBJID", "PARAMCD", "AVAL", "AVALC", "AVALCS"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def fixed(text, places):
    rounded = Decimal(text).quantize(Decimal(places), ROUND_HALF_UP)
    return str(abs(rounded) if rounded == 0 else rounded)


rows = read("lb")
for row in rows:
    row["AVALC"] = fixed(row["AVAL"], "0.01").rjust(8) if row["AVAL"] else "NOT DONE"
    row["AVALCS"] = fixed(row["AVAL"], "0.1") if row["AVAL"] else None

with Path("/app/output/adlb.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

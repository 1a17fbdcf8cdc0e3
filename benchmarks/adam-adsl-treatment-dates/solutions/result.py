"""Treatment dates and the safety population."""

import csv
from datetime import date
from pathlib import Path

COLUMNS = ["STUDYID", "USUBJID", "TRT01P", "TRT01PN", "TRTSDT", "TRTEDT", "TRTDURD", "SAFFL"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


CODES = {"Placebo": 0, "Orcanib 50 mg": 50, "Orcanib 100 mg": 100}
periods = [ex for ex in read("ex") if ex["EXTRT"] == "PLACEBO" or float(ex["EXDOSE"] or 0) > 0]

rows = read("dm")
for row in rows:
    own = [ex for ex in periods if ex["USUBJID"] == row["USUBJID"]]
    row.update(TRT01P=row["ARM"], TRT01PN=CODES.get(row["ARM"]), SAFFL="Y" if own else "N")
    if own:
        first = date.fromisoformat(min(ex["EXSTDTC"] for ex in own))
        last = date.fromisoformat(max(max(ex["EXSTDTC"], ex["EXENDTC"]) for ex in own))
        row.update(TRTSDT=first, TRTEDT=last, TRTDURD=(last - first).days + 1)

with Path("/app/output/adsl.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

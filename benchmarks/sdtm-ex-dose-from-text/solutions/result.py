"""Dose, unit and frequency from free text."""

import csv
import re
from pathlib import Path

COLUMNS = ["STUDYID", "DOMAIN", "USUBJID", "EXSEQ", "EXDOSE", "EXDOSTXT", "EXDOSU", "EXDOSFRQ", "EXSTDTC"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


rows = read("dosing")
for row in rows:
    row.update(DOMAIN="EX", EXSEQ=row["LINE"], EXSTDTC=row["STARTED"])
    dose = row["DOSE"].lower()
    if found := re.match(r"([0-9]+(?:\.[0-9]+)?) *(mg|mcg)\b", dose):
        row.update(EXDOSE=found[1], EXDOSU="mg" if found[2] == "mg" else "ug")
    else:
        row["EXDOSTXT"] = row["DOSE"]
    if dose.endswith(("twice daily", "bid")):
        row["EXDOSFRQ"] = "BID"
    elif dose.endswith(("daily", "qd")):
        row["EXDOSFRQ"] = "QD"

with Path("/app/output/ex.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

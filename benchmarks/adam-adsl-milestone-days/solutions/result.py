"""Dates and study days of three milestones, by one rule."""

import csv
from calendar import monthrange
from datetime import date
from pathlib import Path

COLUMNS = ["USUBJID", "PDDT", "PDDTF", "PDDY", "EOSDT", "EOSDTF", "EOSDY", "DTHDT", "DTHDTF", "DTHDY"]
MILESTONES = {"PD": "PROGRESSIVE DISEASE", "EOS": "END OF STUDY", "DTH": "DEATH"}


def read_records(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


collected = {(ds["USUBJID"], ds["DSDECOD"]): ds["DSSTDTC"] for ds in read_records("ds")}
rows = read_records("dm")
for row in rows:
    for prefix, term in MILESTONES.items():
        if not (text := collected.get((row["USUBJID"], term))):
            continue
        year, month, *day = map(int, text.split("-"))
        if not day:
            row[f"{prefix}DTF"] = "D"
            day = [monthrange(year, month)[1] if prefix == "EOS" else 1]
        row[f"{prefix}DT"] = date(year, month, *day)
        if row["RFXSTDTC"]:
            days = (row[f"{prefix}DT"] - date.fromisoformat(row["RFXSTDTC"])).days
            row[f"{prefix}DY"] = days + (days >= 0)

with Path("/app/output/adsl.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)

"""Treatment emergence with partial start dates."""

import csv
from datetime import date, timedelta
from pathlib import Path

COLUMNS = ["STUDYID", "USUBJID", "AESEQ", "AESTDTC", "TRTSDT", "ASTDT", "ASTDTF", "ASTDY", "TRTEMFL"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


subjects = {subject["USUBJID"]: subject for subject in read("adsl")}

rows = read("ae")
for row in rows:
    subject, collected = subjects[row["USUBJID"]], row["AESTDTC"]
    row["TRTSDT"] = subject["TRTSDT"]
    if not collected:
        continue
    start = date.fromisoformat(row["TRTSDT"] if row["TRTSDT"].startswith(collected) else f"{collected}-01-01"[:10])
    row.update(ASTDT=start, ASTDTF={4: "M", 7: "D"}.get(len(collected)))
    if row["TRTSDT"]:
        days = (start - date.fromisoformat(row["TRTSDT"])).days
        row["ASTDY"] = days + 1 if days >= 0 else days
        if days >= 0 and start <= date.fromisoformat(subject["TRTEDT"]) + timedelta(28):
            row["TRTEMFL"] = "Y"

with Path("/app/output/adae.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

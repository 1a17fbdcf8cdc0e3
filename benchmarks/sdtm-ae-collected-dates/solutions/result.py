"""Adverse event start dates from collected text."""

import csv
from datetime import date, datetime
from pathlib import Path

COLUMNS = ["STUDYID", "DOMAIN", "USUBJID", "AESEQ", "AETERM", "AESEV", "AESTDTC", "AESTDY"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def iso(onset):
    if len(onset) == 9:
        return datetime.strptime(onset, "%d%b%Y").strftime("%Y-%m-%d")
    if len(onset) == 7:
        return datetime.strptime(onset, "%b%Y").strftime("%Y-%m")
    return onset


reference = {dm["USUBJID"]: dm["RFSTDTC"] for dm in read("dm")}

rows = read("ae_raw")
for row in rows:
    row.update(DOMAIN="AE", AESEQ=row["LINE"], AETERM=row["EVENT"].upper(), AESTDTC=iso(row["ONSET"]))
    row["AESEV"] = {"1": "MILD", "2": "MODERATE", "3": "SEVERE"}.get(row["GRADE"])
    if len(row["AESTDTC"]) == 10 and reference.get(row["USUBJID"]):
        days = (date.fromisoformat(row["AESTDTC"]) - date.fromisoformat(reference[row["USUBJID"]])).days
        row["AESTDY"] = days + 1 if days >= 0 else days

with Path("/app/output/ae.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

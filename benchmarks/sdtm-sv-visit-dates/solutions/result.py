"""Visit dates from the forms of each visit."""

import csv
from datetime import date
from pathlib import Path

COLUMNS = ["STUDYID", "DOMAIN", "USUBJID", "VISITNUM", "VISIT", "SVSTDTC", "SVENDTC", "SVSTDY", "SVENDY"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def study_day(day, reference):
    if not reference:
        return None
    days = (date.fromisoformat(day) - date.fromisoformat(reference)).days
    return days + 1 if days >= 0 else days


reference = {dm["USUBJID"]: dm["RFSTDTC"] for dm in read("dm")}
visits = {}
for form in read("forms"):
    if form["FORMDT"]:
        visits.setdefault((form["USUBJID"], form["VISITNUM"]), []).append(form)

rows = []
for (subject, _), forms in visits.items():
    dates = sorted(form["FORMDT"] for form in forms)
    row = dict(forms[0], DOMAIN="SV", SVSTDTC=dates[0], SVENDTC=dates[-1])
    row["SVSTDY"] = study_day(dates[0], reference.get(subject))
    row["SVENDY"] = study_day(dates[-1], reference.get(subject))
    rows.append(row)

with Path("/app/output/sv.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

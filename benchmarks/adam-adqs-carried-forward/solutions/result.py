"""Pain scores carried forward to missed visits."""

import csv
from pathlib import Path

COLUMNS = ["STUDYID", "USUBJID", "PARAMCD", "AVISITN", "AVISIT", "AVAL", "DTYPE"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


visits = sorted(read("visits"), key=lambda visit: int(visit["VISITNUM"]))
scores = {(qs["USUBJID"], qs["VISITNUM"]): qs["QSSTRESN"] for qs in read("qs")}

rows = []
for subject in read("adsl"):
    if subject["ITTFL"] != "Y":
        continue
    last = None
    for visit in visits:
        observed = scores.get((subject["USUBJID"], visit["VISITNUM"]))
        last = observed or last
        row = dict(subject, PARAMCD="PAIN", AVISITN=visit["VISITNUM"], AVISIT=visit["VISIT"], AVAL=last)
        rows.append(dict(row, DTYPE="LOCF" if last and not observed else None))

with Path("/app/output/adqs.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

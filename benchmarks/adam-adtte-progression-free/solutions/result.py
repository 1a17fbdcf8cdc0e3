"""Progression-free survival."""

import csv
from datetime import date
from pathlib import Path

COLUMNS = ["STUDYID", "USUBJID", "PARAMCD", "STARTDT", "ADT", "AVAL", "CNSR", "EVNTDESC"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


assessments = read("rs")

rows = [subject for subject in read("adsl") if subject["RANDDT"]]
for row in rows:
    own = [rs for rs in assessments if rs["USUBJID"] == row["USUBJID"]]
    progression = min((rs["RSDTC"] for rs in own if rs["RSSTRESC"] == "PD"), default="")
    assessed = max((rs["RSDTC"] for rs in own if rs["RSSTRESC"] != "NE"), default="")
    if progression and (not row["DTHDT"] or progression <= row["DTHDT"]):
        row.update(ADT=progression, CNSR=0, EVNTDESC="Progression")
    elif row["DTHDT"]:
        row.update(ADT=row["DTHDT"], CNSR=0, EVNTDESC="Death")
    elif assessed:
        row.update(ADT=assessed, CNSR=1, EVNTDESC="Last assessment")
    else:
        row.update(ADT=row["RANDDT"], CNSR=1, EVNTDESC="Randomization")
    row.update(PARAMCD="PFS", STARTDT=row["RANDDT"])
    row["AVAL"] = (date.fromisoformat(row["ADT"]) - date.fromisoformat(row["RANDDT"])).days + 1

with Path("/app/output/adtte.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

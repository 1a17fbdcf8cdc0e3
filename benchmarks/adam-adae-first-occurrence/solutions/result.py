"""First occurrences of adverse events."""

import csv
from pathlib import Path

COLUMNS = ["STUDYID", "USUBJID", "AESEQ", "AEDECOD", "ASTDT", "TRTEMFL", "ASEVN", "AOCCFL", "AOCCPFL", "AOCCIFL"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def flag_first(events, flag, *group):
    first = {}
    for event in events:
        first.setdefault(tuple(event[name] for name in group), event)[flag] = "Y"


rows = read("ae")
for row in rows:
    row["ASEVN"] = {"MILD": 1, "MODERATE": 2, "SEVERE": 3}.get(row["AESEV"])

emergent = sorted((row for row in rows if row["TRTEMFL"] == "Y"), key=lambda row: (row["ASTDT"], int(row["AESEQ"])))
flag_first(emergent, "AOCCFL", "USUBJID")
flag_first(emergent, "AOCCPFL", "USUBJID", "AEDECOD")
flag_first(sorted(emergent, key=lambda row: -(row["ASEVN"] or 0)), "AOCCIFL", "USUBJID")

with Path("/app/output/adae.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

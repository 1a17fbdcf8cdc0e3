"""Supplemental qualifiers for adverse events."""

import csv
from pathlib import Path

COLUMNS = ["STUDYID", "RDOMAIN", "USUBJID", "IDVAR", "IDVARVAL", "QNAM", "QLABEL", "QVAL", "QORIG"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


QUALIFIERS = [("SPECIAL", "AESI", "Event of Special Interest"), ("DEVICE", "AERELDEV", "Related to Device")]
TERMS = {"Yes": "Y", "No": "N", "Not applicable": "NA"}

rows = []
for field, name, label in QUALIFIERS:
    for event in read("ae_raw"):
        if event[field]:
            row = dict(event, RDOMAIN="AE", IDVAR="AESEQ", IDVARVAL=event["AESEQ"], QORIG="CRF")
            rows.append(dict(row, QNAM=name, QLABEL=label, QVAL=TERMS[event[field]]))

with Path("/app/output/suppae.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

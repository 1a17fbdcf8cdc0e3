"""The mean of replicate ECG readings."""

import csv
from collections import Counter
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

COLUMNS = ["STUDYID", "USUBJID", "ASEQ", "PARAMCD", "AVISITN", "EGREPNUM", "AVAL", "DTYPE", "CRIT1FL"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


rows = [dict(eg, PARAMCD="QTCF", AVISITN=int(eg["VISITNUM"]), AVAL=eg["EGSTRESN"]) for eg in read("eg")]

visits = {}
for row in rows:
    if row["AVAL"]:
        visits.setdefault((row["USUBJID"], row["AVISITN"]), []).append(row)
for readings in visits.values():
    mean = (sum(Decimal(row["AVAL"]) for row in readings) / len(readings)).quantize(Decimal(1), ROUND_HALF_UP)
    rows.append(dict(readings[0], EGREPNUM=None, AVAL=mean, DTYPE="AVERAGE", CRIT1FL="Y" if mean > 450 else "N"))

seen = Counter()
for row in sorted(rows, key=lambda row: (row["AVISITN"], float(row["EGREPNUM"] or "inf"))):
    seen[row["USUBJID"]] += 1
    row["ASEQ"] = seen[row["USUBJID"]]

with Path("/app/output/adeg.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

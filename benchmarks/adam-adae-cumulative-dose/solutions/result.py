"""Last dose and cumulative dose at the onset of an adverse event."""

import csv
from datetime import date, timedelta
from pathlib import Path

COLUMNS = ["USUBJID", "AESEQ", "ASTDT", "LDOSEDT", "LDOSE", "CUMDOSE"]
INTERVAL_DAYS = {"QD": 1, "QOD": 2, "Q2W": 14}


def read_records(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


doses = {}
for ex in read_records("ex"):
    start, end = date.fromisoformat(ex["EXSTDTC"]), date.fromisoformat(ex["EXENDTC"])
    for offset in range(0, (end - start).days + 1, INTERVAL_DAYS[ex["EXDOSFRQ"]]):
        doses.setdefault(ex["USUBJID"], []).append((start + timedelta(offset), int(ex["EXDOSE"])))

rows = []
for ae in read_records("ae"):
    onset = date.fromisoformat(ae["AESTDTC"])
    taken = [(day, amount) for day, amount in doses.get(ae["USUBJID"], []) if day <= onset]
    last_date, last_amount = max(taken, default=(None, None))
    rows.append(dict(ae, ASTDT=onset, LDOSEDT=last_date, LDOSE=last_amount, CUMDOSE=sum(amount for _, amount in taken)))

with Path("/app/output/adae.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)

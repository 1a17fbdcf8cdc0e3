"""Sampling times relative to dosing."""

import csv
import re
from datetime import datetime
from pathlib import Path

COLUMNS = ["STUDYID", "USUBJID", "PCSEQ", "ADTM", "PCRFTDTM", "AFRLT", "ARRLT", "NRRLT", "AVAL"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def planned_hours(duration):
    sign, hours, minutes = re.fullmatch(r"(-?)PT(?:(\d+)H)?(?:(\d+)M)?", duration).groups()
    return (int(hours or 0) + int(minutes or 0) / 60) * (-1 if sign else 1)


exposure = read("ex")

rows = read("pc")
for row in rows:
    doses = sorted(datetime.fromisoformat(ex["EXSTDTC"]) for ex in exposure if ex["USUBJID"] == row["USUBJID"])
    drawn = datetime.fromisoformat(row["PCDTC"]) if row["PCDTC"] else None
    row.update(NRRLT=planned_hours(row["PCELTM"]), AVAL=0 if row["PCSTRESC"] == "BLQ" else row["PCSTRESC"])
    row["ADTM"] = drawn and drawn.isoformat()
    if doses:
        reference = max((dose for dose in doses if drawn and dose < drawn), default=doses[0])
        row["PCRFTDTM"] = reference.isoformat()
        if drawn:
            row["AFRLT"] = (drawn - doses[0]).total_seconds() / 3600
            row["ARRLT"] = (drawn - reference).total_seconds() / 3600

with Path("/app/output/adpc.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

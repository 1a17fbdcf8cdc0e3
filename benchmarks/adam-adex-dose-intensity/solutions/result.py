"""Total dose and relative dose intensity."""

import csv
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

COLUMNS = ["STUDYID", "USUBJID", "PARAMCD", "AVAL"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


subjects = {}
for ex in read("ex"):
    subjects.setdefault(ex["USUBJID"], []).append(ex)


def summary(infusions):
    given = [Decimal(ex["EXDOSE"] or 0) for ex in infusions]
    intensity = 100 * sum(given) / sum(Decimal(ex["PLANDOSE"]) for ex in infusions)
    return {
        "TOTDOSE": sum(given),
        "NDOSE": sum(dose > 0 for dose in given),
        "RDI": intensity.quantize(Decimal("0.1"), ROUND_HALF_UP),
    }


rows = [
    dict(infusions[0], PARAMCD=code, AVAL=summary(infusions)[code])
    for code in ["TOTDOSE", "NDOSE", "RDI"]
    for infusions in subjects.values()
]

with Path("/app/output/adex.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

"""The epoch in which a medication started."""

import csv
from pathlib import Path

COLUMNS = ["STUDYID", "DOMAIN", "USUBJID", "CMSEQ", "CMTRT", "CMSTDTC", "EPOCH"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


elements = sorted(read("se"), key=lambda element: element["SESTDTC"])

rows = read("cm_raw")
for row in rows:
    row["DOMAIN"] = "CM"
    start = row["CMSTDTC"]
    for element in elements:
        if (
            element["USUBJID"] == row["USUBJID"]
            and len(start) == 10
            and element["SESTDTC"] <= start <= element["SEENDTC"]
        ):
            row["EPOCH"] = element["EPOCH"]

with Path("/app/output/cm.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

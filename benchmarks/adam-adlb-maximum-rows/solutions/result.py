"""Laboratory results with a row for the maximum after baseline."""

import csv
from pathlib import Path

COLUMNS = ["USUBJID", "PARAMCD", "PARAM", "AVISIT", "ADY", "AVAL", "BASE", "CHG", "CRIT1FL", "DTYPE"]


def read_records(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


limits = {limit["PARAMCD"]: limit for limit in read_records("limits")}
rows, groups = [], {}
for lb in read_records("lb"):
    row = dict(limits[lb["LBTESTCD"]], USUBJID=lb["USUBJID"], AVISIT=lb["VISIT"], ADY=int(lb["LBDY"]))
    row["AVAL"] = int(lb["LBSTRESN"]) if lb["LBSTRESN"] else None
    rows.append(row)
    groups.setdefault((row["USUBJID"], row["PARAMCD"]), []).append(row)

for group in groups.values():
    results = sorted((row for row in group if row["AVAL"] is not None), key=lambda row: row["ADY"])
    base = next((row["AVAL"] for row in reversed(results) if row["ADY"] <= 1), None)
    later = [row for row in results if row["ADY"] > 1]
    for row in group:
        row["BASE"] = base
    for row in later if base is not None else []:
        row["CHG"] = row["AVAL"] - base
        row["CRIT1FL"] = "Y" if row["CHG"] >= int(row["RISE"]) else None
    if later:
        rows.append(dict(max(later, key=lambda row: row["AVAL"]), AVISIT="Maximum", DTYPE="MAXIMUM"))

with Path("/app/output/adlb.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)

"""Change from baseline in laboratory results."""

import csv
from pathlib import Path

COLUMNS = ["STUDYID", "USUBJID", "LBSEQ", "PARAMCD", "ADT", "AVAL", "ABLFL", "BASE", "CHG", "PCHG"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


first_dose = {subject["USUBJID"]: subject["TRTSDT"] for subject in read("adsl")}
rows = [dict(lb, PARAMCD=lb["LBTESTCD"], ADT=lb["LBDTC"], AVAL=lb["LBSTRESN"]) for lb in read("lb")]

baselines = {}
for row in sorted(rows, key=lambda row: (row["ADT"], int(row["LBSEQ"]))):
    if row["AVAL"] and row["ADT"] <= first_dose[row["USUBJID"]]:
        baselines[row["USUBJID"], row["PARAMCD"]] = row

for row in rows:
    if baseline := baselines.get((row["USUBJID"], row["PARAMCD"])):
        base = float(baseline["AVAL"])
        row.update(BASE=base, ABLFL="Y" if row is baseline else None)
        if row["AVAL"] and row["ADT"] > first_dose[row["USUBJID"]]:
            row["CHG"] = float(row["AVAL"]) - base
            row["PCHG"] = 100 * row["CHG"] / base if base else None

with Path("/app/output/adlb.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

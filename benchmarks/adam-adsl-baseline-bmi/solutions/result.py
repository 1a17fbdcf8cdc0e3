"""Baseline body mass index and its groups."""

import csv
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

COLUMNS = ["STUDYID", "USUBJID", "AGE", "AGEGR1", "HEIGHTBL", "WEIGHTBL", "BMIBL", "BMIBLGR1"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


results = sorted((vs for vs in read("vs") if vs["VSSTRESN"]), key=lambda vs: vs["VSDTC"])

rows = read("dm")
for row in rows:
    before = [vs for vs in results if vs["USUBJID"] == row["USUBJID"] and vs["VSDTC"] <= row["RFSTDTC"]]
    latest = {vs["VSTESTCD"]: Decimal(vs["VSSTRESN"]) for vs in before}
    height, weight = latest.get("HEIGHT"), latest.get("WEIGHT")
    row.update(HEIGHTBL=height, WEIGHTBL=weight)
    if row["AGE"]:
        row["AGEGR1"] = "<65" if int(row["AGE"]) < 65 else ">=65"
    if height and weight:
        bmi = (weight / (height / 100) ** 2).quantize(Decimal("0.1"), ROUND_HALF_UP)
        row.update(BMIBL=bmi, BMIBLGR1="<25" if bmi < 25 else "25-<30" if bmi < 30 else ">=30")

with Path("/app/output/adsl.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

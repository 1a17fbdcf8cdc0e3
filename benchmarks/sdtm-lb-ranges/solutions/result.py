"""Reference ranges by test and sex."""

import csv
from pathlib import Path

COLUMNS = [
    "DOMAIN",
    "STUDYID",
    "USUBJID",
    "LBSEQ",
    "LBTESTCD",
    "LBSTRESN",
    "LBSTRESU",
    "LBSTNRLO",
    "LBSTNRHI",
    "LBNRIND",
]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def indicator(result, low, high):
    if not (result and low and high):
        return None
    if float(result) < float(low):
        return "LOW"
    return "HIGH" if float(result) > float(high) else "NORMAL"


sex = {(dm["STUDYID"], dm["USUBJID"]): dm["SEX"] for dm in read("dm")}
ranges = {(entry["LBTESTCD"], entry["SEX"]): entry for entry in read("lbrange")}

rows = read("lb_raw")
for row in rows:
    entry = ranges.get((row["LBTESTCD"], sex.get((row["STUDYID"], row["USUBJID"]))), {})
    row.update(DOMAIN="LB", LBSTRESU=entry.get("UNIT"), LBSTNRLO=entry.get("NRLO"), LBSTNRHI=entry.get("NRHI"))
    row["LBNRIND"] = indicator(row["LBSTRESN"], row["LBSTNRLO"], row["LBSTNRHI"])

with Path("/app/output/lb.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

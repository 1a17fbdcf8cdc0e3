"""Tumor responses confirmed by a later assessment."""

import csv
from datetime import date
from pathlib import Path

COLUMNS = ["USUBJID", "ADT", "AVALC", "CONFDT", "NECOUNT", "CONFFL"]
CONFIRMING = {"CR": {"CR"}, "PR": {"CR", "PR"}}


def read_records(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


rows = [
    {"USUBJID": rs["USUBJID"], "ADT": date.fromisoformat(rs["RSDTC"]), "AVALC": rs["RSSTRESC"]}
    for rs in read_records("rs")
]
for row in rows:
    later = {
        other["ADT"]: other["AVALC"]
        for other in rows
        if other["USUBJID"] == row["USUBJID"] and other["ADT"] > row["ADT"]
    }
    confirming = CONFIRMING.get(row["AVALC"], set())
    if dates := [day for day, response in later.items() if response in confirming and (day - row["ADT"]).days >= 28]:
        between = [response for day, response in later.items() if day < min(dates)]
        is_confirmed = between.count("NE") <= 1 and not {"SD", "PD"} & set(between)
        row.update(CONFDT=min(dates), NECOUNT=between.count("NE"), CONFFL="Y" if is_confirmed else None)

with Path("/app/output/adrs.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)

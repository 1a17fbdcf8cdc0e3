"""Demographics from one record per form item."""

import csv
from pathlib import Path

COLUMNS = ["STUDYID", "DOMAIN", "USUBJID", "SUBJID", "SITEID", "RFICDTC", "BRTHDTC", "AGE", "AGEU", "SEX"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


subjects = {}
for item in read("items"):
    usubjid = f"{item['STUDYID']}-{item['SITEID']}-{item['SUBJID']}"
    subjects.setdefault(usubjid, {**item, "USUBJID": usubjid})[item["ITEM"]] = item["VALUE"]

rows = list(subjects.values())
for row in rows:
    birth, consent = row.get("BIRTH"), row.get("CONSENT")
    row.update(DOMAIN="DM", BRTHDTC=birth, RFICDTC=consent)
    row["SEX"] = {"MALE": "M", "FEMALE": "F", "": "U"}[row.get("SEX", "").upper()]
    if birth and consent:
        before_birthday = consent[5:] < birth[5:]
        row.update(AGE=int(consent[:4]) - int(birth[:4]) - before_birthday, AGEU="YEARS")

with Path("/app/output/dm.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

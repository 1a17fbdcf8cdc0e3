"""Analysis visits from study-day windows."""

import csv
from pathlib import Path

COLUMNS = ["STUDYID", "USUBJID", "VSSEQ", "PARAMCD", "ADY", "AVAL", "AVISIT", "AWTARGET", "AWTDIFF", "ANL01FL"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


windows = read("windows")
rows = [dict(vs, PARAMCD=vs["VSTESTCD"], ADY=vs["VSDY"], AVAL=vs["VSSTRESN"]) for vs in read("vs")]

candidates = {}
for row in rows:
    for window in windows:
        if row["ADY"] and int(window["AWLO"]) <= int(row["ADY"]) <= int(window["AWHI"]):
            row.update(AVISIT=window["AVISIT"], AWTARGET=window["AWTARGET"])
            row["AWTDIFF"] = abs(int(row["ADY"]) - int(window["AWTARGET"]))
            if row["AVAL"]:
                candidates.setdefault((row["USUBJID"], row["PARAMCD"], row["AVISIT"]), []).append(row)

for records in candidates.values():
    min(records, key=lambda row: (row["AWTDIFF"], -int(row["ADY"])))["ANL01FL"] = "Y"

with Path("/app/output/advs.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

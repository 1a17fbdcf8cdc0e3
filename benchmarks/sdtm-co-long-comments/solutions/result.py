"""Long comments split between words."""

import csv
import textwrap
from pathlib import Path

COLUMNS = ["STUDYID", "DOMAIN", "USUBJID", "COSEQ", "COVAL", "COVAL1", "COVAL2"]


def read(name):
    with Path(f"/app/input/{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


rows = [row for row in read("comments") if row["TEXT"]]
for row in rows:
    parts = textwrap.wrap(" ".join(row["TEXT"].split()), 200, break_on_hyphens=False)
    row.update(zip(["COVAL", "COVAL1", "COVAL2"], parts, strict=False), DOMAIN="CO", COSEQ=row["LINE"])

with Path("/app/output/co.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)

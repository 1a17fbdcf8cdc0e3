"""Build examples/pharmaverse on the SDTM of ../shared/real/pharmaverse, and compare it with the published ADaM there.

Also checks the size of the specifications and their define.xml. Without that directory, or another given as the
argument, nothing is checked.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from define_documents import parse_valid_define  # noqa: E402

import yamaa  # noqa: E402

STUDY_FILES = sorted(path for path in (ROOT / "examples/pharmaverse").iterdir() if path.suffix in (".yaml", ".csv"))
SUBMITTED_NAMES = ["ADSL", "ADAE", "ADLB", "ADVS", "ADRS", "ADTTE", "ADPC"]
SDTM_NAMES = ["AE", "DM", "DS", "EX", "LB", "PC", "RS", "TU", "VS"]
MAX_CHARACTER_COUNT = 25_000


def validate_source() -> Iterator[str]:
    """The count covers the project, its specifications and its rule tables, without white space and comment lines."""
    text = re.sub(r"(?m)^\s*#.*", "", "".join(path.read_text(encoding="utf-8") for path in STUDY_FILES))
    character_count = len("".join(text.split()))
    print(f"{len(STUDY_FILES)} files: {character_count:,} characters; maximum {MAX_CHARACTER_COUNT:,}")
    if character_count > MAX_CHARACTER_COUNT:
        yield "the study is too long"
    for field in re.findall(r"\b(origins?|methods?)\s*:", text):
        yield f"the study has a hand-written `{field}`"


def validate_define(path: Path) -> Iterator[str]:
    tree = parse_valid_define(path)
    if (names := tree.xpath("//*[local-name() = 'ItemGroupDef']/@Name")) != SUBMITTED_NAMES:
        yield f"define.xml has the datasets {names}"
    method_ids = set(tree.xpath("//*[local-name() = 'MethodDef']/@OID"))
    items = {item.get("OID"): item for item in tree.iterfind(".//{*}ItemDef")}
    for reference in tree.iterfind(".//{*}ItemRef"):
        item_id = reference.get("ItemOID")
        origin = items[item_id].find("{*}Origin")
        if origin is None or (origin.get("Type") == "Derived" and reference.get("MethodOID") not in method_ids):
            yield f"{item_id} lacks an origin or a method"
        elif origin.get("Type") == "Predecessor":
            predecessor = origin.findtext(".//{*}TranslatedText")
            if predecessor.partition(".")[0] not in SUBMITTED_NAMES + SDTM_NAMES:
                yield f"the predecessor of {item_id} is {predecessor}, which is not in a submitted dataset"
    print(f"define.xml: valid, with {len(items)} variables and {len(method_ids)} methods")


def validate_build(published_directory: Path, study_directory: Path) -> Iterator[str]:
    for path in STUDY_FILES:
        shutil.copy(path, study_directory)
    (study_directory / "sdtm").symlink_to(published_directory / "pub")
    project = yamaa.project(study_directory / "project.yaml")
    project.run().save()
    project.submission().save()
    output_directory = study_directory / "output"
    if subprocess.run([sys.executable, published_directory / "compare.py", output_directory], check=False).returncode:
        yield "the datasets differ from the published ones"
    yield from validate_define(output_directory / "define.xml")


if __name__ == "__main__":
    source_directory = Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT.parent / "shared/real/pharmaverse"
    if not source_directory.is_dir():
        print(f"{source_directory} does not exist, so the pharmaverse study is skipped.")
        sys.exit()
    with tempfile.TemporaryDirectory() as directory:
        sys.exit("\n".join([*validate_source(), *validate_build(source_directory, Path(directory))]) or 0)

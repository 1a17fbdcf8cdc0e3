"""Import each define.xml of ../shared/real/define with `reproduce`, write it back, and compare the two documents.

References are replaced by what they refer to, so the comparison does not depend on OIDs or on the order of
definitions. Without that directory, or another given as the argument, nothing is checked.
"""

import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from define_documents import count_definitions, list_differences, parse_valid_define  # noqa: E402

import yamaa  # noqa: E402

CORRECTED_VALUES = {("STDTMIG", "SDTMIG")}
"""CDISC's example misspells the name of a standard. The schema forbids that, so the import corrects it and warns."""


def check_round_trip(source: Path) -> bool:
    with tempfile.TemporaryDirectory() as directory:
        yamaa.import_metadata(source, directory, reproduce=True)
        (written_path,) = yamaa.project(Path(directory, "project.yaml")).submission().save()
        parse_valid_define(written_path)
        differences = [each for each in list_differences(source, written_path) if each[1:] not in CORRECTED_VALUES]
    for path, received, written in differences[:20]:
        print(f"{path}: received {received!r}, but wrote {written!r}")
    print(f"{source.name}: {len(differences)} differences in {count_definitions(source)}")
    return not differences


if __name__ == "__main__":
    source_directory = Path(sys.argv[1]) if sys.argv[1:] else ROOT.parent / "shared/real/define"
    if not source_directory.is_dir():
        print(f"{source_directory} does not exist, so the round trip of define.xml is skipped.")
    sys.exit(not all([check_round_trip(path) for path in sorted(source_directory.glob("*.xml"))]))  # noqa: C419

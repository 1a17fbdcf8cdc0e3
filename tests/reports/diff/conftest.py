import pytest
from kit import write_files

FILES = {
    "project.yaml": 'yamaa: "1.0"\ntype: project\nadam: {specs: [adsl.yaml, adae.yaml], infer_metadata: true}\n',
    "adsl.yaml": """
domain: ADSL
model: ADaM
submission: {label: Subjects}
keys: [USUBJID]
filter: DM.AGE >= 18
input: {DM: {path: raw/dm.csv, types: {AGE: int}}}
output: {path: out/adsl.csv, columns: [USUBJID, AGE, ELDERLY, NEXT, NOTE]}
columns:
- {name: USUBJID, type: str, label: Subject, derivation: DM.USUBJID}
- {name: AGE, type: int, label: Age, derivation: DM.AGE}
- {name: NOTE, type: str, label: Note, derivation: DM.NOTE}
- {name: NEXT, type: int, label: Next, derivation: AGE + 1}
- {name: LIMIT, type: int, derivation: 65}
- name: ELDERLY
  type: str
  label: Elderly
  derivation: {case: [{when: AGE >= LIMIT, then: "'Y'"}, {otherwise: "'N'"}]}
  submission: {method: Y if at least sixty-five.}
""",
    "adae.yaml": """
domain: ADAE
model: ADaM
submission: {label: Events, class: OCCURRENCE DATA STRUCTURE}
keys: [USUBJID, AESEQ]
base: AE
input:
  AE: {path: raw/ae.csv, types: {AESEQ: int}}
  SL: {path: out/adsl.csv, schema: adsl.yaml, key: [USUBJID]}
output: {path: out/adae.csv, columns: [USUBJID, AESEQ, ELDERLY, SEV]}
columns:
- {name: USUBJID, type: str, label: Subject, derivation: AE.USUBJID}
- {name: AESEQ, type: int, label: Number, derivation: AE.AESEQ}
- {name: ELDERLY, type: str, label: Elderly, derivation: SL.ELDERLY, submission: {method: As in ADSL.}}
- {name: SEV, type: int, label: Severity, derivation: {mapping: {source: AE.AESEV, dict: {MILD: 1}}}}
""",
    "raw/dm.csv": "USUBJID,AGE,NOTE\nS1,40,a\nS2,70,b\nS3,80,c\n",
    "raw/ae.csv": "USUBJID,AESEQ,AESEV\nS1,1,MILD\nS2,1,MILD\nS2,2,MILD\n",
}


@pytest.fixture
def write_study(tmp_path):
    """Write the study to `tmp_path / name`, with (file, old, new) text replacements and further files."""

    def write_version(name, *edits, files=None):
        texts = FILES | (files or {})
        for file, old, new in edits:
            assert old in texts[file]
            texts[file] = texts[file].replace(old, new)
        return write_files(tmp_path / name, texts).parent

    return write_version

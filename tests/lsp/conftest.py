import os
import threading
from functools import cache
from textwrap import dedent

import pytest
from lsp_client import Editor
from pygls.protocol import default_converter

from yamaa.lsp import workspace
from yamaa.lsp.server import Server

create_converter = cache(default_converter)  # a converter compiles a function for each message type

STUDY = {
    "project.yaml": """
        yamaa: "1.0"
        type: project
        codelists: [codelists.yaml]
        adam:
          specs: [adsl.yaml, adae.yaml]
    """,
    "codelists.yaml": """
        yamaa: "1.0"
        type: codelists
        codelists:
          - {id: SEX, name: Sex, data_type: text, items: [{value: F, decode: Female}, {value: M, decode: Male}]}
    """,
    "common.yaml": """
        yamaa: "1.0"
        type: spec
        library: 1
        rules:
          doubled: {description: Twice $x., params: [x], value: 2 * $x}
        columns:
          - {name: USUBJID, type: str, label: Subject}
    """,
    "adsl.yaml": """
        yamaa: "1.0"
        type: spec
        parent: common.yaml
        domain: ADSL
        keys: [USUBJID]
        input:
          DM: {path: dm.csv, types: {AGE: int}}
        output: {path: adsl.csv, columns: [USUBJID, AGE, AGEGR, SEXC, TWICE]}
        columns:
          - {name: USUBJID, derivation: DM.USUBJID}
          - {label: Âge 🎂, name: AGE, type: int, derivation: DM.AGE}  # AGE in years
          - name: AGEGR
            type: str
            label: Group
            derivation:
              case:
                - {when: "'😀' <> 'AGE' AND AGE >= 65", then: "'OLD'"}
                - otherwise: "'YOUNG'"
          - {name: SEXC, type: str, label: Sex, derivation: {decode: {source: DM.SEX, codelist: SEX}}}
          - {name: TWICE, type: int, label: 🎈 x, derivation: doubled(AGE)}
    """,
    "adae.yaml": """
        yamaa: "1.0"
        type: spec
        parent: common.yaml
        domain: ADAE
        keys: [USUBJID, SEQ]
        base: AE
        filter: AE.TERM IS NOT NULL
        input:
          AE: ae.csv
          ADSL:
            path: adsl.csv
            schema: adsl.yaml
            key: [USUBJID]
        output: {path: adae.csv, columns: [USUBJID, SEQ, AGE, NOTE, FIRST]}
        intermediates:
          - id: EARLIEST
            dataset: AE
            key: [USUBJID]
            derivations: {LOWER: {str_case: {source: TERM, to: lower}}}
            order_by: [AE.SEQ]
            keep: first
        columns:
          - {name: USUBJID, derivation: AE.USUBJID}
          - {name: SEQ, type: int, label: Sequence, derivation: AE.SEQ, verifications: {not_missing: {when: AGE > 0}}}
          - copy: {dataset: ADSL, columns: [AGE]}
          - {name: NOTE, type: str, label: Note, derivation: {str_template: "😀 {FIRST} {ADSL.AGEGR}"}}
          - {name: FIRST, type: str, label: First, derivation: EARLIEST.LOWER}
    """,
    "dm.csv": "USUBJID,AGE,SEX,WEIGHT\nA,70,F,60\nB,30,M,80\nC,40,M,75\n",
    "ae.csv": "USUBJID,SEQ,TERM\nA,1,RASH\nA,2,COUGH\nB,1,FEVER\n",
}


@pytest.fixture
def start_editor(monkeypatch):
    """Return a function that starts a server in a thread, and connects an `Editor` to it through pipes."""
    monkeypatch.setattr(workspace, "EDIT_DELAY_SECONDS", 0)
    monkeypatch.setattr(workspace, "DEPENDENT_DELAY_SECONDS", 0.02)
    started = []

    def start_editor(root, **initialize_params):
        pipes = [(os.fdopen(read, "rb"), os.fdopen(write, "wb")) for read, write in (os.pipe(), os.pipe())]
        (server_input, client_output), (client_input, server_output) = pipes

        def serve():
            with server_input, server_output:
                Server(converter_factory=create_converter).start_io(server_input, server_output)

        (thread := threading.Thread(target=serve, daemon=True)).start()
        started.append((thread, Editor(root, client_input, client_output, **initialize_params)))
        return started[-1][1]

    yield start_editor
    for thread, editor in started:
        editor.shut_down()
        thread.join()


@pytest.fixture
def study(tmp_path):
    """Write a study whose files have CRLF line endings, and characters of two UTF-16 units before their names."""
    (root := tmp_path / "étude 1").mkdir()
    for name, text in STUDY.items():
        (root / name).write_text(dedent(text).lstrip("\n"), encoding="utf-8", newline="\r\n")
    return root


@pytest.fixture
def editor(start_editor, study, caplog):
    yield start_editor(study)
    assert [record.message for record in caplog.get_records("call") if record.name.startswith("yamaa")] == []

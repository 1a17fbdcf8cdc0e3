"""Time each reader and writer as a whole process: python perf/formats.py [--reference PYTHON] [--rows N].

A reader's job copies its file to Parquet, and a writer's job copies Parquet to its format. The reference writes XPT
and Dataset-JSON only in a submission, so those jobs build one with both engines.
"""

import argparse
import gzip
import itertools
import resource
import struct
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from yamaa import formats

SAS_SAMPLE = Path(__file__).parents[1] / "tests" / "formats" / "files" / "plain-64.sas7bdat"
COLUMNS = {"STUDYID": "str", "USUBJID": "str", "LBSEQ": "int", "LBTEST": "str", "LBSTRESN": "float", "LBDT": "date"}
TYPES = "types: {LBSEQ: int, LBSTRESN: float, LBDT: date}"
SAS_COLUMNS = {"USUBJID": "str", "TERM": "str", "SEQ": "float", "AVAL": "float", "ADT": "float", "ADTM": "float"}
ODM_COLUMNS = dict.fromkeys(["SubjectKey", "StudyEventOID", "ItemOID", "Value"], "str")
FIELD_WIDTH = 20
FIXED_WIDTH = ", ".join(
    f"{{name: {name}, columns: {index * FIELD_WIDTH + 1}-{(index + 1) * FIELD_WIDTH}}}"
    for index, name in enumerate(COLUMNS)
)
READERS = {
    "csv": (COLUMNS, TYPES),
    "parquet": (COLUMNS, ""),
    "xpt": (COLUMNS, f"encoding: utf-8, {TYPES}"),
    "sas7bdat": (SAS_COLUMNS, "encoding: utf-8"),
    "json": (COLUMNS, ""),
    "ndjson": (COLUMNS, ""),
    "xml": (ODM_COLUMNS, ""),
    "dsjc": (COLUMNS, ""),
    "csv.gz": (COLUMNS, TYPES),
    "xlsx": (COLUMNS, TYPES),
    "fixed.csv": (COLUMNS, f"fixed_width: [{FIXED_WIDTH}], {TYPES}"),
}
AUDIT = '<UserRef UserOID="U"/><LocationRef LocationOID="L"/><DateTimeStamp>{day}T09:00:{second:02}</DateTimeStamp>'
EXPORTS = {
    "vendor-1.3": ("1.3", ' Value="{value}"/>'),
    "vendor-2.0": ("2.0", "><Value>{value}</Value></ItemData>"),
    "audit-ids": ("1.3", ' Value="{value}" AuditRecordID="AR.{serial}"/>'),
    "audit-records": ("1.3", ' Value="{value}"><AuditRecord ID="{serial}">' + AUDIT + "</AuditRecord></ItemData>"),
}
TRANSPORTS = {"xpt": "xpt", "json": "dataset_json", "ndjson": "dataset_ndjson"}
PROJECT = """yamaa: "1.0"
type: project
study: {id: S1, name: Study, description: Study, protocol_name: S1}
sdtm:
  specs: [spec.yaml]
  standards: [{name: SDTMIG, version: "3.4", status: Final}]
  define: out/define.xml
  source_system_version: "1.0"
  transport: %s
"""
RUN = "import yamaa; yamaa.spec('spec.yaml').run().save()"
SUBMIT = "import yamaa; project = yamaa.project('project.yaml'); project.run().save(); project.submission().save()"
READ_ODM = "import yamaa; yamaa.read_odm('lb.%s')"


def make_lab_table(rows):
    n = pl.int_range(rows)
    return pl.select(
        STUDYID=pl.repeat("ORCA3", rows),
        USUBJID=pl.format("ORCA3-{}", n // 100 + 1_000_000),
        LBSEQ=n % 100 + 1,
        LBTEST=pl.format("Laboratory test {}", n % 10),
        LBSTRESN=(n * 7919 % 100_000 * 0.001).round(3),
        LBDT=(n // 100 % 700 + n % 100 + 19_000).cast(pl.Date),
    )


def render_odm(rows):
    yield '<ODM xmlns="http://www.cdisc.org/ns/odm/v1.3"><ClinicalData StudyOID="S" MetaDataVersionOID="M">\n'
    for subject in range(rows // 100):
        yield f'<SubjectData SubjectKey="{subject}">\n'
        for event in range(10):
            yield f'<StudyEventData StudyEventOID="SE.{event}"><FormData FormOID="F"><ItemGroupData ItemGroupOID="G">\n'
            yield from (f'<ItemData ItemOID="IT.{item}" Value="{subject * item % 997}"/>\n' for item in range(10))
            yield "</ItemGroupData></FormData></StudyEventData>\n"
        yield "</SubjectData>\n"
    yield "</ClinicalData></ODM>\n"


def render_vendor_odm(rows, version, ending):
    """Three items to a group, with a vendor's attributes, repeat keys, entities and values that seldom repeat."""
    form, oid = ("FormData", "FormOID") if version == "1.3" else ("ItemGroupData", "ItemGroupOID")
    serials = itertools.count(1)
    yield f'<ODM xmlns="http://www.cdisc.org/ns/odm/v{version}" xmlns:v="urn:vendor">\n'
    yield '<ClinicalData StudyOID="S" MetaDataVersionOID="M">\n'
    for subject in range(rows // 240):
        yield f'<SubjectData SubjectKey="{subject}" v:StudySubjectID="01-{subject}" v:Status="available">\n'
        for event in range(8):
            day = f"2024-{subject % 12 + 1:02}-{(subject // 12 + event) % 28 + 1:02}"
            yield f' <StudyEventData StudyEventOID="SE.{event}" StudyEventRepeatKey="1" v:StartDate="{day}">\n'
            for page in range(5):
                yield f'  <{form} {oid}="F.{page}" v:Status="complete">\n'
                for repeat in (1, 2):
                    number = (subject * 80 + event * 10 + page * 2 + repeat) * 7919 % 100_000
                    yield f'   <ItemGroupData ItemGroupOID="G.{page}" ItemGroupRepeatKey="{repeat}">\n'
                    for item, text in enumerate([number / 100, day, f"Nausea &amp; pain &lt; {number} h"]):
                        rest = ending.format(value=text, serial=next(serials), day=day, second=number % 60)
                        yield f'    <ItemData ItemOID="IT.{page}.{item}" v:ItemName="I{item}"{rest}\n'
                    yield "   </ItemGroupData>\n"
                yield f"  </{form}>\n"
            yield " </StudyEventData>\n"
        yield "</SubjectData>\n"
    yield "</ClinicalData></ODM>\n"


def make_sas7bdat(rows):
    """The tests' sample, which is a header, a page of metadata and a page of 8 rows, with that page repeated."""
    sample, page_size, per_page = SAS_SAMPLE.read_bytes(), 4096, 64
    head, page, pages = bytearray(sample[:-page_size]), bytearray(sample[-page_size:]), rows // per_page
    page[40 : 40 + 60 * per_page] = page[40 : 40 + 60 * 8] * (per_page // 8)
    struct.pack_into("<h", page, 34, per_page)
    struct.pack_into("<q", head, 204, pages + 1)
    struct.pack_into("<q", head, head.index(b"\xf7" * 4) + 48, pages * per_page)
    return head + page * pages


def write_input(directory, extension, rows):
    path = directory / f"lb.{extension}"
    if extension == "xml":
        path.write_text("".join(render_odm(rows)))
    elif extension.endswith(".xml"):
        path.write_text("".join(render_vendor_odm(rows, *EXPORTS[extension.removesuffix(".xml")])))
    elif extension == "sas7bdat":
        path.write_bytes(make_sas7bdat(rows))
    elif extension == "fixed.csv":
        lines = pl.concat_str(pl.all().cast(pl.String).str.pad_start(FIELD_WIDTH))
        make_lab_table(rows).select(lines).write_csv(path, include_header=False)
    elif extension == "csv.gz":
        path.write_bytes(gzip.compress(make_lab_table(rows).write_csv().encode(), 1))
    else:
        formats.write_table(formats.OutputDataset("LB", make_lab_table(rows)), path)


def render_specification(source, output, submitted=False):
    columns, options = READERS[source]
    lines = ['yamaa: "1.0"', "type: spec", "domain: LB", "keys: [N]", *["model: SDTM"] * submitted]
    lines += [f"input: {{IN: {{path: lb.{source}, ordinal: N{', ' * bool(options)}{options}}}}}"]
    lines += [f"output: {{path: out/lb.{output}, columns: [N, {', '.join(columns)}]}}"]
    lines += ["submission: {label: Laboratory, class: FINDINGS, structure: One a test, repeating: true}"] * submitted
    lines += ["columns:"]
    for name, type in {"N": "int", **columns}.items():
        size = {"date": "", "float": "length: 8, significant_digits: 3, "}.get(type, "length: 20, ")
        metadata = f", submission: {{core: Req, {size}origins: [{{type: Assigned, source: Sponsor}}]}}" * submitted
        lines += [f"  - {{name: {name}, label: {name}, type: {type}, derivation: IN.{name}{metadata}}}"]
    return "\n".join(lines)


def list_jobs():
    """The name, input format, files and program of each."""
    for source in READERS:
        yield f"read {source}", source, {"spec.yaml": render_specification(source, "parquet")}, RUN
    yield "read_odm plain", "xml", {}, READ_ODM % "xml"
    for export in EXPORTS:
        yield f"read_odm {export}", f"{export}.xml", {}, READ_ODM % f"{export}.xml"
    for output in ("csv", "dsjc", "xlsx"):
        yield f"write {output}", "parquet", {"spec.yaml": render_specification("parquet", output)}, RUN
    for output, transport in TRANSPORTS.items():
        files = {"spec.yaml": render_specification("parquet", "parquet", True), "project.yaml": PROJECT % transport}
        yield f"write {output}", "parquet", files, SUBMIT


def time_process(python, program, directory):
    """Wall and CPU seconds, or None if the job fails."""
    before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    process = subprocess.run([python, "-c", program], cwd=directory, capture_output=True, text=True)
    if process.returncode:
        print(f"{python}: {process.stderr.strip().splitlines()[-1][:200]}", file=sys.stderr)
        return None
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", metavar="PYTHON", help="an interpreter that has the reference engine")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--skip", action="append", default=[], metavar="WORD", help="skip jobs, such as xlsx")
    parser.add_argument("--only", metavar="WORD", help="run only the jobs with this word, such as read_odm")
    arguments = parser.parse_args()
    print("| Job | Wall s (CPU s) | Reference | Ratio of wall times |\n|---|---|---|---|")
    with TemporaryDirectory() as name:
        (directory := Path(name)).joinpath("out").mkdir()
        for job, source, files, program in list_jobs():
            if set(job.split()) & set(arguments.skip) or arguments.only not in (None, *job.split()):
                continue
            if not (directory / f"lb.{source}").exists():
                write_input(directory, source, arguments.rows)
            for file, text in files.items():
                (directory / file).write_text(text)
            result = time_process(sys.executable, program, directory)
            shared = arguments.reference and not job.endswith(("xlsx", ".gz", "dsjc", "fixed.csv"))
            reference_result = time_process(arguments.reference, program, directory) if shared else None
            cells = ["{:.2f} ({:.2f})".format(*each) if each else "-" for each in (result, reference_result)]
            print(
                "|",
                " | ".join(
                    [job, *cells, f"{reference_result[0] / result[0]:.1f}" if result and reference_result else "-"]
                ),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()

"""A plain run imports only what it uses, and prints brief warnings."""

import subprocess
import sys

import pytest

import yamaa

SPEC = """
yamaa: "1.0"
type: spec
model: ADaM
domain: ADSL
keys: [ID]
input: {DM: {path: dm.csv, types: {AGE: int}}}
output: {path: adsl.csv, columns: [ID, MONTHS]}
columns:
  - {name: ID, type: str, derivation: DM.ID}
  - {name: MONTHS, type: int, derivation: DM.AGE * 12}
"""
UNUSED_MODULES = (
    "dask", "jinja2", "lxml", "numpy", "pandas", "psutil", "pyarrow", "rich", "yamaa.bench", "yamaa.describe",
    "yamaa.compiler.loader.rules.parameters", "yamaa.engine.expressions.windows", "yamaa.engine.joins",
    "yamaa.engine.partitioned", "yamaa.engine.udf", "yamaa.formats.excel", "yamaa.formats.odm", "yamaa.formats.sas",
    "yamaa.importer", "yamaa.qc", "yamaa.reports", "yamaa.submission",
    "yamaa.compiler.binder.aggregates", "yamaa.compiler.binder.derived_rows", "yamaa.compiler.binder.grids",
    "yamaa.compiler.binder.implied_checks", "yamaa.compiler.loader.rules.substitution",
    "yamaa.compiler.metadata.validation", "yamaa.compiler.model.project", "yamaa.compiler.passes.partitioning",
    "yamaa.compiler.syntax.regex", "yamaa.engine.expressions.temporal", "yamaa.engine.relations.history",
)  # fmt: skip
PRINT_MODULES = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"


@pytest.fixture
def spec_path(tmp_path):
    (tmp_path / "dm.csv").write_text("ID,AGE\na,50\nb,90\nc,91\n")
    (tmp_path / "adsl.yaml").write_text(SPEC)
    return tmp_path / "adsl.yaml"


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports need Python 3.15")
@pytest.mark.parametrize(
    ("code", "unused_modules"),
    [
        ("import yamaa; yamaa.spec('adsl.yaml').run().save()", ("click", "yamaa.commands")),
        ("from yamaa.commands.main import main; main(['run', 'adsl.yaml'])", ("polars.io.avro", "polars.io.database")),
    ],
    ids=["library", "command"],
)
def test_a_plain_run_imports_no_unused_module(spec_path, code, unused_modules):
    output = subprocess.check_output([sys.executable, "-c", PRINT_MODULES + code], cwd=spec_path.parent, text=True)
    assert spec_path.with_suffix(".csv").read_text() == "ID,MONTHS\na,600\nb,1080\nc,1092\n"
    assert {"polars", *UNUSED_MODULES, *unused_modules} & set(output.split()) == {"polars"}


def test_a_width_warning_is_one_line_with_one_value(spec_path, capsys):
    metadata = "submission: {length: 3, core: Req, origins: [{type: Derived}], method: Twelve times the age}"
    spec_path.write_text(SPEC.replace("type: int, derivation", f"type: int, label: Months, {metadata}, derivation"))
    assert yamaa.cli(["run", spec_path]) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith("warning: MONTHS is wider than its length 3 on 2 rows: 1080, ... [numeric_width_failed]")


LIST_PACKAGE_ATTRIBUTES = """
import importlib, inspect, pkgutil, sys
from yamaa.commands.lazy_imports import enable_lazy_imports

if sys.argv[1] == "lazy":
    enable_lazy_imports()
import polars

names = [module.name for module in pkgutil.walk_packages(polars.__path__, "polars.", onerror=lambda name: None)]
for name in names:
    if name.startswith(("polars.functions.", "polars.io.", "polars.convert.", "polars.meta.")):
        importlib.import_module(name)
print([name for name in polars.__all__ if inspect.ismodule(getattr(polars, name))])
"""


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports need Python 3.15")
def test_importing_a_submodule_of_lazy_polars_replaces_no_function():
    lazy, eager = (
        subprocess.check_output([sys.executable, "-c", LIST_PACKAGE_ATTRIBUTES, mode]) for mode in ("lazy", "eager")
    )
    assert lazy == eager

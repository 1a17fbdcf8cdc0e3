"""A command that only reads specifications never imports a project's functions."""

import polars as pl
from click.testing import CliRunner
from kit import write_files

from yamaa import formats
from yamaa.commands.main import main

SPEC = """
    domain: X
    keys: [USUBJID]
    input: {D: raw.csv}
    output: {path: out/x.csv, columns: [USUBJID, V]}
    columns:
    - {name: USUBJID, type: str, derivation: D.USUBJID}
    - {name: V, type: str, derivation: D.V}
"""


def test_only_run_imports_project_code(tmp_path):
    project = 'yamaa: "1.0"\ntype: project\nfunctions: [mark.yaml]\nsdtm: {specs: [spec.yaml]}\n'
    function = """
        yamaa: "1.0"
        type: function
        name: mark
        description: Leaves a file behind as soon as it is imported.
        params: []
        returns: str
        implementations: {python: marking.mark}
        tests: [{id: one, covers: [normal, boundary], args: {}, result: x}]
    """
    code = f"open({str(tmp_path / 'mark')!r}, 'w').close()\nmark = lambda: 'x'\n"
    spec = SPEC.replace("D.V", "{function: {name: mark}}")
    write_files(
        tmp_path,
        {
            "project.yaml": project,
            "mark.yaml": function,
            "marking.py": code,
            "spec.yaml": spec,
            "raw.csv": "USUBJID,V\n1,a\n",
        },
    )

    def imports_project_code(*arguments):
        result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0 or arguments[0] == "lint", result.output
        return (tmp_path / "mark").exists()

    for command in ("check", "lint", "resolve"):
        assert not imports_project_code(command, tmp_path / "project.yaml")
    for suffix in ("html", "md", "xlsx"):
        assert not imports_project_code("mapping", tmp_path, "-o", tmp_path / f"mapping.{suffix}")
    variables = pl.DataFrame({"Dataset": ["X"], "Variable": ["V"], "Data Type": ["text"]})
    formats.write_table(formats.OutputDataset("Variables", variables), tmp_path / "book.xlsx")
    assert not imports_project_code("import", tmp_path / "book.xlsx", "-o", tmp_path / "imported")
    assert imports_project_code("run", tmp_path)

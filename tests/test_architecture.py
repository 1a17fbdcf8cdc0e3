"""Checking a specification does not import Polars. import-linter enforces the layers."""

import subprocess
import sys

import yamaa


def test_check_does_not_import_polars(tmp_path):
    yamaa.init(tmp_path)
    code = "import sys, yamaa; print(yamaa.load(sys.argv[1]).check().status, 'polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split() == ["succeeded", "False"]

import pytest

from yamaa import formats
from yamaa.diagnostics import Error
from yamaa.types import Type


@pytest.fixture
def source(tmp_path):
    """Write a file and return its `ScanOptions`. An upper-case keyword is an entry of `types`."""

    def write_source(name, content=None, *, projection=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        types = {field: Type.from_name(options.pop(field)) for field in list(options) if field.isupper()}
        fields = None if projection is None else frozenset(projection.split())
        return formats.ScanOptions(tmp_path / name, "IN", types=types, projection=fields, **options)

    return write_source


@pytest.fixture
def read_error():
    """Return the first error that reading raises, and assert that its message names the file."""

    def read_first_error(source):
        with pytest.raises(Error) as caught:
            formats.read_table(source)
        assert source.path.name in caught.value.errors[0].message
        return caught.value.errors[0]

    return read_first_error

import pytest
from browser_fixtures import browser, context, page  # noqa: F401

from yamaa import formats


@pytest.fixture
def saved(tmp_path):
    """Write text, or a frame with the given labels, and return the path."""

    def save(name, content, **labels):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (tmp_path / name).write_text(content)
        else:
            formats.write_table(formats.OutputDataset("ADSL", content, labels), tmp_path / name)
        return tmp_path / name

    return save

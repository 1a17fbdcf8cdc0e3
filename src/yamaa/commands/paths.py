"""The parameter type of a file or directory path."""

from pathlib import Path
from typing import Any

import click


class _AccessiblePath(click.Path):
    """A path that need not exist, but for which `stat` fails for no other reason."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            Path(value).expanduser().stat()
        except FileNotFoundError, NotADirectoryError:
            pass
        except (OSError, RuntimeError) as error:  # `expanduser` raises RuntimeError for an unknown user.
            self.fail(f"{click.format_filename(value)}: {getattr(error, 'strerror', error)}", param, ctx)
        return super().convert(value, param, ctx)


PATH = _AccessiblePath()

"""The host operating system.

Read it as `host.SYSTEM` at call time, so that a test can simulate another system by patching this one name.
"""

import sys
from typing import Literal

SYSTEM: Literal["linux", "macos", "windows"] = (
    "windows" if sys.platform == "win32" else "macos" if sys.platform == "darwin" else "linux"
)
"""Any other Unix is treated as Linux."""

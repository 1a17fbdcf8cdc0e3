"""Socket options whose meaning depends on the system."""

from yamaa.system import host


def can_reuse_address() -> bool:
    """Return whether a server may set `SO_REUSEADDR`.

    On Unix it lets a server restart at once. On Windows it lets a server bind a port that is in use, without an error.
    """
    return host.SYSTEM != "windows"

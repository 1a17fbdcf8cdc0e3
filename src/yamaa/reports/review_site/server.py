"""Serves a review site on the loopback interface, and rebuilds it when a source file changes."""

import os
import socket
from collections.abc import Callable
from copy import replace
from secrets import token_urlsafe
from threading import Event, Thread
from time import time_ns
from typing import Any, Self
from zlib import crc32

import uvicorn

from yamaa.api.specification import PathLike, to_absolute_path
from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.reports.review_site.data_views import DataViews
from yamaa.reports.review_site.routes import HOST, BuildState, create_application
from yamaa.reports.review_site.site import ReviewSite, review
from yamaa.reports.review_site.watcher import wait_for_change
from yamaa.system.sockets import can_reuse_address

_DEFAULT_PORTS = range(20_000, 30_000)
"""Below the ephemeral ports of Linux, macOS and Windows."""


class ReviewServer:
    """Builds the site of `path` as `review(path, output, **options)` does, and serves it inside a `with` block.

    The default `port` depends only on the name of the study's directory. With 0, the system chooses a free one.
    """

    def __init__(self, path: PathLike, output: PathLike, *, port: int | None = None, **options: Any) -> None:
        self._path, self._output, self._options = to_absolute_path(path), output, options
        directory = self._path if self._path.is_dir() else self._path.parent
        default_port = _DEFAULT_PORTS[crc32(os.fsencode(directory.name)) % len(_DEFAULT_PORTS)]
        self.socket = _listen(default_port if port is None else port)
        self.port, self.token = self.socket.getsockname()[1], token_urlsafe()
        self.url = f"http://{HOST}:{self.port}/?token={self.token}"
        try:
            self.state = self._build()
        except BaseException:
            self.socket.close()
            raise
        application = create_application(lambda: self.state, self.token, self.port)
        config = uvicorn.Config(
            application, log_config=None, access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=1
        )
        self._server, self._stop_event = uvicorn.Server(config), Event()
        self._thread = Thread(target=self._server.run, args=[[self.socket]], daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_event.set()
        self._server.should_exit = True
        self._thread.join()
        self.socket.close()

    def watch(self, on_rebuild: Callable[[ReviewSite | Error], object]) -> None:
        """Rebuild after each change, until the `with` block ends. Meanwhile, requests get the previous build."""
        while wait_for_change(self.state.site, self.state.errors, self._build_start_time, self._stop_event):
            on_rebuild(self.rebuild())

    def rebuild(self) -> ReviewSite | Error:
        """Build the site again. If that fails, the previous site is served with a banner."""
        self.state = replace(self.state, is_rebuilding=True)
        try:
            self.state = self._build()
        except Error as error:
            self.state = replace(self.state, errors=error.errors, is_rebuilding=False)
            return error
        return self.state.site

    def _build(self) -> BuildState:
        self._build_start_time = time_ns()
        site = review(self._path, self._output, keep_tables=True, **self._options)
        views = DataViews(site.catalog, site.title) if site.catalog else None
        return BuildState(site, str(self._build_start_time), views)


def _listen(port: int) -> socket.socket:
    # asyncio disables Nagle's algorithm, which would delay each response, only if the protocol is given.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, can_reuse_address())
        listener.bind((HOST, port))
        listener.listen()
    except OSError as error:
        listener.close()
        message = f"cannot listen on port {port}: {error.strerror}"
        hint = "Stop the program that uses it, or choose another with --port."
        raise Error(Diagnostic(Condition.PORT_UNAVAILABLE, message, None, hint)) from None
    return listener

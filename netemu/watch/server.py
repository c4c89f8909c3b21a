"""The page's server, on a thread of its own, so that it can live in a run's launcher."""

import asyncio
import secrets
import threading
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from netemu.errors import InputError
from netemu.watch.view import RunView

if not (find_spec("tornado") and find_spec("plotly")):
    raise InputError("the live page needs Tornado and Plotly; pip install 'netemu[watch]'")

from tornado.httpserver import HTTPServer
from tornado.iostream import IOStream
from tornado.netutil import bind_sockets

from netemu.watch.routes import Site, application

_LOOPBACK = "127.0.0.1"
_MOST_CONNECTIONS = 32  # each takes a descriptor, of which a run must not go short
_IDLE = 10.0  # seconds, after which a connection that asks nothing is closed
_LARGEST_REQUEST = 2**16  # bytes
_STILL_OPEN = 5.0  # seconds since it last asked, within which a page counts as open
_CLOSING = 2.0  # seconds


class PageServer:
    """It serves at `address` from entering to leaving. Until `show`, the run is being planned."""

    def __init__(self, port: int = 0) -> None:
        try:
            self._sockets = bind_sockets(port, _LOOPBACK)
        except OSError as error:
            raise InputError(f"cannot serve the page on port {port}: {error.strerror}") from None
        self._site = Site(token=secrets.token_urlsafe(18))
        self.address = f"http://{_LOOPBACK}:{self._sockets[0].getsockname()[1]}/{self._site.token}/"
        self._loop = asyncio.SelectorEventLoop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="netemu-watch", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(_CLOSING)

    def show(self, folder: Path) -> None:
        """From now on, the page is of the run in this folder."""
        self._site.view = RunView(folder)

    def let_page_see_the_end(self) -> None:
        """The run is over. If a page is open, wait a little for it to ask once more."""
        site = self._site
        if site.view:
            self._loop.call_soon_threadsafe(site.view.expire)
        site.end_was_sent.wait(max(site.last_asked + _STILL_OPEN - time.monotonic(), 0))

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        server = _BoundedServer(
            application(self._site),
            idle_connection_timeout=_IDLE,
            body_timeout=_IDLE,
            max_body_size=_LARGEST_REQUEST,
        )
        server.add_sockets(self._sockets)
        await self._closing.wait()
        server.stop()
        await server.close_all_connections()


class _BoundedServer(HTTPServer):
    """The oldest connection gives way to a new one, so that stalled ones lock nobody out."""

    def initialize(self, *args: Any, **kwargs: Any) -> None:
        super().initialize(*args, **kwargs)
        self._streams: list[IOStream] = []

    def handle_stream(self, stream: IOStream, address: tuple[Any, ...]) -> None:
        self._streams = [one for one in self._streams if not one.closed()]
        if len(self._streams) >= _MOST_CONNECTIONS:
            self._streams.pop(0).close()
        self._streams.append(stream)
        super().handle_stream(stream, address)

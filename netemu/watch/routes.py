"""What the server answers, and to whom.

Every path begins with the token. It is not kept in a cookie, which a browser would also send to
every other server on this host. A request must name a loopback host, which defeats DNS rebinding,
and one that comes from a page must come from this one.
"""

import asyncio
import re
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tornado.web import Application, HTTPError, RequestHandler

from netemu.errors import InputError
from netemu.watch.actions import act
from netemu.watch.view import RunView

_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, since ssh may forward another
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    # Plotly writes styles of its own. Nothing else may be inline, or come from elsewhere.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclass
class Site:
    """What the handlers share with the server's owner. `last_asked` is by `time.monotonic`."""

    token: str
    view: RunView | None = None
    last_asked: float = float("-inf")
    end_was_sent: threading.Event = field(default_factory=threading.Event)


def application(site: Site) -> Application:
    """It logs no request, since each has the token."""
    routes: list[Any] = [
        (r"/[^/]+/state", _State),
        (r"/[^/]+/graph", _Graph),
        (r"/[^/]+/link", _Link),
        (r"/[^/]+/act", _Act),
        (r"/[^/]+/(.*)", _File),
        (r".*", _ToPage),
    ]
    return Application(routes, site=site, files=_files(), log_function=lambda _handler: None)


def _files() -> dict[str, Path]:
    """By their paths on the site. Plotly's script is in its package, which is never imported."""
    plotly = find_spec("plotly")
    assert plotly and plotly.origin
    own = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
    script = Path(plotly.origin).parent / "package_data" / "plotly.min.js"
    return own | {"": own["index.html"], script.name: script}


class _Guarded(RequestHandler):
    @property
    def site(self) -> Site:
        site: Site = self.settings["site"]
        return site

    @property
    def view(self) -> RunView:
        if self.site.view is None:
            raise InputError("the run is still being planned")
        return self.site.view

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def prepare(self) -> None:
        request = self.request
        token = request.path.removeprefix("/").partition("/")[0]
        host = request.headers.get("Host", "")
        own = f"http://{host}"
        # A browser names the origin of every POST, but not of its own page's GETs.
        origin = request.headers.get("Origin", own if request.method == "GET" else None)
        knows_token = secrets.compare_digest(token.encode(), self.site.token.encode())
        if not (knows_token and _HOST.fullmatch(host) and origin == own):
            raise HTTPError(403)

    def compute_etag(self) -> None:
        """Nothing is cached, so no answer is hashed."""

    def log_exception(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        """A bad request must not write on the run's terminal. A fault of the server's does."""
        if not isinstance(error, HTTPError | InputError):
            super().log_exception(kind, error, traceback)

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        _, error, _ = kwargs.get("exc_info", (None, None, None))
        if isinstance(error, InputError):
            self.set_status(409)
            self.write({"error": str(error)})
        elif status_code == 403:
            self.write({"error": "open the whole address that netemu printed"})
        else:
            self.write({"error": self._reason})

    def count(self, name: str) -> int:
        """A whole number in the query, which is 0 if it is left out."""
        given = self.get_query_argument(name, "0")
        if not re.fullmatch(r"[0-9]{1,12}", given):
            raise HTTPError(400)
        return int(given)


class _State(_Guarded):
    def get(self) -> None:
        self.site.last_asked = time.monotonic()
        if self.site.view is None:
            self.write({"planning": True})
            return
        state = self.view.state(self.count("edition"), self.count("rows"))
        self.finish(state).add_done_callback(lambda _: self._sent(state))

    def _sent(self, state: dict[str, Any]) -> None:
        if not state["running"]:
            self.site.end_was_sent.set()


class _Graph(_Guarded):
    def get(self) -> None:
        self.write({"graph": self.view.graph})


class _Link(_Guarded):
    def get(self) -> None:
        ends = (self.get_query_argument(end, strip=False) for end in ("sender", "receiver"))
        self.write({"figures": self.view.link(*ends)})


class _Act(_Guarded):
    async def post(self) -> None:
        acting = _on_daemon_thread(partial(act, self.view.folder, self.request.body))
        with suppress(asyncio.CancelledError):  # the server is closing
            self.write({"done": await asyncio.wrap_future(acting)})


def _on_daemon_thread(work: Callable[[], str]) -> Future[str]:
    """A suspended run does not answer, and Python's exit would wait for an executor's thread."""
    future = Future[str]()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class _File(_Guarded):
    def get(self, name: str) -> None:
        path = self.settings["files"].get(name)
        if path is None:
            raise HTTPError(404)
        self.set_header("Content-Type", f"{_TYPES[path.suffix]}; charset=utf-8")
        self.write(path.read_bytes())


class _ToPage(_Guarded):
    """The address without its last slash, or with no token at all."""

    def get(self) -> None:
        self.redirect(f"/{self.site.token}/")

"""Whom the server answers, and what a careless client can do to it."""

import json
import socket
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

from netemu.errors import InputError
from netemu.watch import routes
from netemu.watch.server import PageServer
from tests.shell import until
from tests.watch.tools import get, origin, request, stalled

PATHS = ["", "state", "graph", "link?sender=0&receiver=1", "page.js", "plotly.min.js"]
CRASH = json.dumps({"kind": "crash", "nodes": ["0"]})


def connections_at(address):
    port = urlsplit(address).port
    ours = (one for one in psutil.net_connections() if one.pid == psutil.Process().pid)
    return [one for one in ours if one.laddr.port == port]


def test_it_listens_on_loopback_alone_and_only_while_it_is_open():
    with PageServer() as server:
        assert [one.laddr.ip for one in connections_at(server.address)] == ["127.0.0.1"]
        assert get(server.address, "state") == {"planning": True}
    assert connections_at(server.address) == []


def test_every_path_needs_this_servers_token(server):
    with PageServer() as other:
        others_token = urlsplit(other.address).path
    for path in PATHS:
        assert request(server.address, path).status == 200
        for prefix in ("/", others_token, urlsplit(server.address).path[:-2] + "/", "/%C3%A9/"):
            response = request(server.address, prefix + path)
            assert response.status == 403
            assert json.loads(response.body) == {
                "error": "open the whole address that netemu printed"
            }


def test_the_last_slash_may_be_left_out(server):
    path = urlsplit(server.address).path
    assert request(server.address, path[:-1]).getheader("Location") == path


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9", 200), ("example.test", 403), ("127.0.0.1.example.test", 403)],
)
def test_the_host_must_be_loopback_on_any_port(server, host, status):
    assert request(server.address, "state", Host=host).status == status


def test_only_its_own_page_can_act(server, monkeypatch):
    acts = []
    monkeypatch.setattr(routes, "act", lambda _folder, body: acts.append(body))

    def post(path="act", **headers):
        return request(server.address, path, method="POST", body=CRASH, **headers).status

    for foreign in ("http://example.test", "null", "http://127.0.0.1:9"):
        assert post(Origin=foreign) == 403
        assert request(server.address, "state", Origin=foreign).status == 403
    assert post() == 403
    assert post(Host="example.test", Origin="http://example.test") == 403
    assert post("/guess/act", Origin=origin(server.address)) == 403
    assert request(server.address, "act").status == 405
    assert acts == []
    assert post(Origin=origin(server.address)) == 200
    assert acts == [CRASH.encode()]


def test_a_click_that_the_run_never_answers_holds_up_no_exit(faulty, monkeypatch, caplog):
    acting, released = [], threading.Event()

    def act(_folder, _body):
        acting.append(threading.current_thread())
        released.wait()

    monkeypatch.setattr(routes, "act", act)
    before = set(threading.enumerate())
    try:
        with ExitStack() as held, PageServer() as server:
            server.show(faulty)
            url = urlsplit(server.address)
            client = held.enter_context(closing(HTTPConnection(url.hostname, url.port)))
            client.request("POST", f"{url.path}act", CRASH, {"Origin": origin(server.address)})
            until(lambda: acting)
        until(lambda: set(threading.enumerate()) - before == set(acting), limit=20)
        assert acting[0].daemon
    finally:
        released.set()
    acting[0].join()
    assert caplog.records == []


def test_no_other_site_may_frame_it_or_lend_it_a_script(server):
    policy = request(server.address).getheader("Content-Security-Policy").split("; ")
    assert {"frame-ancestors 'none'", "script-src 'self'", "default-src 'none'"} <= set(policy)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (CRASH, "has ended"),
        ("{", "not a request"),
        ('{"kind": "degrade", "settings": {"bandwidth": "file.up"}}', "not a request"),
    ],
)
def test_a_refusal_is_one_line(server, body, words):
    response = request(
        server.address, "act", method="POST", body=body, Origin=origin(server.address)
    )
    assert response.status == 409
    assert words in json.loads(response.body)["error"]


def test_bad_requests_get_no_file_and_print_nothing(server, caplog):
    for path in ("../server.py", "%2e%2e/server.py", "summary.json"):
        assert request(server.address, path).status == 404
    for path in ("state?rows=-1", "state?edition=x", "link", "%ff"):
        assert request(server.address, path).status == 400
    assert caplog.records == []


def test_idle_and_stalled_connections_are_bounded_and_lock_nobody_out(server, caplog):
    url = urlsplit(server.address)
    with ExitStack() as held:
        for _ in range(100):
            held.enter_context(socket.create_connection((url.hostname, url.port)))
        held.enter_context(stalled(server.address))
        assert get(server.address, "state")["running"] is False
        assert len(connections_at(server.address)) < 40
    assert get(server.address, "state")["running"] is False
    assert caplog.records == []


def test_a_port_that_is_taken_gets_one_line(server):
    with pytest.raises(InputError, match=r"cannot serve the page on port \d+: Address already"):
        PageServer(urlsplit(server.address).port)

"""Talking to a page's server without a browser."""

import json
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit


def request(address, path="", *, method="GET", body=None, **headers):
    """The response, with its `body`. A path that begins with a slash goes without the token."""
    url = urlsplit(address)
    with closing(HTTPConnection(url.netloc, timeout=60)) as connection:
        connection.request(method, path if path[:1] == "/" else url.path + path, body, headers)
        response = connection.getresponse()
        response.body = response.read()
    return response


def get(address, path):
    response = request(address, path)
    assert response.status == 200, response.body
    return json.loads(response.body)


def origin(address):
    return f"http://{urlsplit(address).netloc}"


def stalled(address):
    """A connection that has asked for more than any buffer holds, and reads nothing."""
    url = urlsplit(address)
    connection = socket.create_connection((url.hostname, url.port), timeout=60)
    connection.sendall(
        3 * f"GET {url.path}plotly.min.js HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    )
    return connection


def address_of(command):
    """From the first line that the command prints."""
    line = command.stderr.readline()
    assert line.startswith("netemu: the live page is at http://127.0.0.1:"), line
    return line.split()[-1]

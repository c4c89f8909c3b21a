"""Helper processes: the fork server, a sweep's workers and the compose engine's janitor.

Each is a fresh interpreter: `multiprocessing` would run an unguarded script again, and a fork
would inherit a notebook's threads and everyone's rows. Neither end of a pipe ever blocks on
the other, so two processes that both have much to say cannot deadlock.
"""

import ctypes
import json
import os
import pickle
import selectors
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from netemu.engines.spawning import ask_to_end, kill_family, socket_to_parent, spawn
from netemu.host.system import WINDOWS
from netemu.threads import ONE_THREAD

_LENGTH = struct.Struct("!Q")  # before each message
_CHUNK = 2**18  # bytes read at a time
_DYING = 5.0  # seconds for a process to be gone; only one stuck in the kernel takes longer
_LOOK_EVERY = 0.5  # seconds between looks at the parent, where the kernel will not watch it
_PR_SET_PDEATHSIG = 1
_BOOTSTRAP = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from netemu.engines.child import main; main(*sys.argv[2:])"
)


class Pipe:
    """Pickled messages both ways on a socket. `closed` is set once the other end is seen to be."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self.closed = False
        self._socket = end
        self._unsent = bytearray()
        self._unread = bytearray()

    def send(self, message: object) -> None:
        """What the socket cannot take now goes out in later calls of `send` and `receive`."""
        pickled = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        self._unsent += _LENGTH.pack(len(pickled))
        self._unsent += pickled
        self._write()

    def receive(self) -> list[Any]:
        """The whole messages that have come."""
        self._write()
        self._read()
        messages = []
        while len(self._unread) >= _LENGTH.size:
            (length,) = _LENGTH.unpack_from(self._unread)
            end = _LENGTH.size + length
            if len(self._unread) < end:
                break
            messages.append(pickle.loads(self._unread[_LENGTH.size : end]))
            del self._unread[:end]
        return messages

    def fileno(self) -> int:
        """The other end sees this one closed only when every copy of this descriptor is."""
        return self._socket.fileno()

    @property
    def has_unsent(self) -> bool:
        """Whether a message is waiting for room in the socket."""
        return bool(self._unsent)

    def close(self) -> None:
        """Drop whatever is unsent."""
        self.closed = True
        self._socket.close()

    def _write(self) -> None:
        with suppress(BlockingIOError, ConnectionError):  # reading shows an end that is gone
            while self._unsent and not self.closed:
                del self._unsent[: self._socket.send(self._unsent)]

    def _read(self) -> None:
        try:
            while not self.closed:
                data = self._socket.recv(_CHUNK)
                self._unread += data
                self.closed = not data
        except BlockingIOError:
            pass
        except ConnectionError:
            self.closed = True


def wait_for_any(pipes: Iterable[Pipe], seconds: float) -> None:
    """Wait at most so long, until `receive` has work to do on one of the pipes."""
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            if pipe.closed:
                return
            writing = selectors.EVENT_WRITE if pipe.has_unsent else 0
            selector.register(pipe, selectors.EVENT_READ | writing)
        selector.select(seconds)


class Child:
    """A process that calls `entry`, a "module:function", with its end of `pipe` and `arguments`.

    It leads a session of its own, so Ctrl-C reaches only the launcher, which ends things in order.
    Whatever is left in its process group is killed when it is closed, or found dead. `defaults`
    are environment variables that it gets unless the user has set them.
    """

    def __init__(
        self, entry: str, *arguments: str, defaults: Mapping[str, str] | None = None
    ) -> None:
        call = [json.dumps(import_path()), entry, *arguments]
        self._process, end = spawn(
            [sys.executable, "-Pu", "-c", _BOOTSTRAP, *call],
            {**(defaults or {}), **os.environ, **ONE_THREAD},
        )
        self.pipe = Pipe(end)
        self._killed = False
        self._hung_up_at: float | None = None

    def exit_cause(self) -> str | None:
        """How it ended, as in "its process was killed by SIGKILL", or None while it lives.

        It does not block. Ask before `pipe.receive`, which then has all that a dead process sent.
        """
        status = self._process.poll()
        if status is not None:
            self._kill_group()
            return describe_exit(status)
        if not self.pipe.closed:
            return None
        self._hung_up_at = self._hung_up_at or time.monotonic()
        if time.monotonic() < self._hung_up_at + _DYING:
            return None
        self._kill_group()
        return "its process no longer answers"

    def terminate(self) -> None:
        """Send it SIGTERM, or what Windows has for that."""
        ask_to_end(self._process)

    def release(self, seconds: float) -> bool:
        """Close the pipe, which asks it to end. Return whether it did so in time."""
        self.pipe.close()
        try:
            self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return False
        return True

    def close(self, grace: float = 0) -> None:
        """Give it `grace` seconds to end by itself, and then kill its whole process group."""
        try:
            self.release(grace)
        finally:
            self._kill_group()
        self.release(_DYING)

    def _kill_group(self) -> None:
        if not self._killed:  # only once, since the group's number may come to be another's
            self._killed = True
            kill_family(self._process)


def import_path() -> list[str]:
    """This process's `sys.path`, made sure to lead to this very netemu."""
    path = [os.fspath(entry) for entry in sys.path]
    home = str(Path(__file__).parents[2])
    return path if home in path else [home, *path]


def describe_exit(status: int) -> str:
    """An exit status in words. A negative one is a signal, as in `Popen.returncode`."""
    if status >= 0:
        return f"its process exited with status {status}"
    try:
        return f"its process was killed by {signal.Signals(-status).name}"
    except ValueError:  # most real-time signals have no name
        return f"its process was killed by signal {-status}"


def die_with(parent: int) -> None:
    """Have this process killed when its parent, of that id, has ended in whatever way."""

    def kill_if_orphaned() -> None:
        if os.getppid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)

    def watch() -> None:
        while True:
            time.sleep(_LOOK_EVERY)
            kill_if_orphaned()

    def watch_by_id() -> None:
        """Windows gives an orphan no new parent, and a venv puts a process between the two."""
        import psutil

        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    if WINDOWS:
        threading.Thread(target=watch_by_id, daemon=True).start()
        return
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    else:
        threading.Thread(target=watch, daemon=True).start()
    kill_if_orphaned()  # it may have ended already


def main(entry: str, *arguments: str) -> None:
    """Where a `Child` begins. The last argument is the one that `spawn` adds."""
    *own, way_back = arguments
    pipe = Pipe(socket_to_parent(way_back))
    resolve_name(entry)(pipe, *own)

"""Starting a process with a socket to it, and ending it with all that it has started.

On POSIX it inherits its end of a socket pair, and leads a session of its own. Windows has neither,
so there it calls back on the loopback interface, and proves itself with a secret from its standard
input before anything that it sends is unpickled.
"""

import os
import secrets
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from netemu.host.streams import fill_closed_descriptors
from netemu.host.system import WINDOWS

_LOOPBACK = "127.0.0.1"
_SECRET_BYTES = 32
_CALL_LIMIT = 120  # seconds for an interpreter to start, which a virus scanner can make slow
_LOOK_EVERY = 1  # seconds between looks at whether it has died instead


class Spawned(NamedTuple):
    """A process, and this end of the socket to it."""

    process: subprocess.Popen[bytes]
    socket: socket.socket


def spawn(command: Sequence[str], environment: Mapping[str, str]) -> Spawned:
    """Start it out of reach of Ctrl-C, with one more argument, which is for `socket_to_parent`."""
    fill_closed_descriptors()
    # What users' code prints must not get into a summary on standard output.
    errors = subprocess.DEVNULL if sys.__stderr__ is None else 2
    options: dict[str, Any] = {"env": environment, "stdout": errors, "stderr": errors}
    if WINDOWS:
        return _spawn_calling_back(command, options)
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [*command, str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
            **options,
        )
    return Spawned(process, ours)


def socket_to_parent(argument: str) -> socket.socket:
    """The other end, in the process that `spawn` started."""
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, signal.default_int_handler)
        end = socket.create_connection((_LOOPBACK, int(argument)))
        end.sendall(sys.stdin.buffer.read())
        return end
    return socket.socket(fileno=int(argument))


def ask_to_end(process: subprocess.Popen[bytes]) -> None:
    """Send SIGTERM. On Windows that would kill, so there it is Ctrl-Break, given a console."""
    if sys.platform == "win32":
        with suppress(OSError):
            process.send_signal(signal.CTRL_BREAK_EVENT)
            return
    process.terminate()


def kill_family(process: subprocess.Popen[bytes]) -> None:
    """Kill its process group, or on Windows the process and its descendants."""
    if not WINDOWS:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        return
    import psutil

    descendants = []
    if process.poll() is None:
        with suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()


def _spawn_calling_back(command: Sequence[str], options: dict[str, Any]) -> Spawned:
    secret = secrets.token_bytes(_SECRET_BYTES)
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    with socket.create_server((_LOOPBACK, 0)) as server:
        _, port = server.getsockname()
        process = subprocess.Popen([*command, str(port)], stdin=subprocess.PIPE, **options)
        try:
            assert process.stdin
            with process.stdin:
                process.stdin.write(secret)
            return Spawned(process, _await_call(server, secret, process))
        except BaseException:
            kill_family(process)
            raise


def _await_call(
    server: socket.socket, secret: bytes, process: subprocess.Popen[bytes]
) -> socket.socket:
    server.settimeout(_LOOK_EVERY)
    for _ in range(_CALL_LIMIT // _LOOK_EVERY):
        try:
            caller, _ = server.accept()
        except TimeoutError:
            if process.poll() is None:
                continue
            break
        caller.settimeout(_CALL_LIMIT)
        with suppress(OSError):
            if secrets.compare_digest(caller.recv(len(secret)), secret):
                return caller
        caller.close()
    raise ChildProcessError("a helper process did not start")

"""Requests to a run's launcher, as files in a subfolder of the run that only its owner can enter.

A socket would need a short path, and would reach neither into a container nor across a shared file
system. Each file appears in one step, and whoever removes a request has taken it: the launcher to
answer it, or its sender to withdraw it.
"""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

MAILBOX = ".live"
_REQUEST, _ANSWER, _DRAFT = ".request", ".answer", ".draft"
_ROOT = 0

Message = dict[str, Any]


class Mailbox:
    """The launcher's end. Making one raises OSError if the folder cannot be written."""

    def __init__(self, run_dir: Path) -> None:
        self._folder = run_dir / MAILBOX
        self._folder.mkdir(mode=0o700)
        # Whoever can write to the run folder could put a mailbox of their own in its place.
        self._trusted = {self._folder.stat().st_uid, _ROOT}

    def take(self) -> Iterator[tuple[Path, Message]]:
        """Each request that is waiting, after the file that its answer belongs in."""
        try:
            paths = [path for path in self._folder.iterdir() if path.suffix == _REQUEST]
        except OSError:
            return
        for path in paths:
            try:
                if path.lstat().st_uid not in self._trusted:
                    continue
                content = path.read_bytes()
                path.unlink()
                request = json.loads(content)
            except (OSError, ValueError):
                continue
            yield path.with_suffix(_ANSWER), request

    def answer(self, path: Path, answer: Message) -> None:
        """A full disk may lose it, and then fails the run too."""
        with suppress(OSError):
            _put(path, answer)

    def close(self) -> None:
        """Remove the mailbox, with all that it holds."""
        shutil.rmtree(self._folder, ignore_errors=True)


class Request:
    """The sender's end of one request."""

    def __init__(self, run_dir: Path, message: Message) -> None:
        self._path = run_dir / MAILBOX / f"{secrets.token_hex(8)}{_REQUEST}"
        self._message = message
        self._posted = False

    def poll(self) -> Message | None:
        """Post the request once there is a mailbox, and return its answer once there is one."""
        try:
            if not self._posted:
                _put(self._path, self._message)
                self._posted = True
            answer: Message = json.loads(self._path.with_suffix(_ANSWER).read_bytes())
        except FileNotFoundError:
            return None
        return answer

    def close(self) -> None:
        """Withdraw the request if it is still waiting, and remove its answer."""
        for suffix in (_REQUEST, _ANSWER, _DRAFT):
            with suppress(OSError):
                self._path.with_suffix(suffix).unlink()


def _put(path: Path, message: Message) -> None:
    draft = path.with_suffix(_DRAFT)
    draft.write_text(json.dumps(message), encoding="utf-8")
    draft.chmod(0o644)  # the owner must be able to read root's, whatever its umask
    draft.replace(path)

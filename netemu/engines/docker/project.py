"""One run's Compose project, and the janitor that removes it however the launcher ends."""

import os
import secrets
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from netemu.engines.brood import private_folder
from netemu.engines.docker.image import Image
from netemu.engines.interface import Fleet
from netemu.errors import InputError

_INSTEAD = "or use --engine processes"
_POLL_EVERY = 1.0  # seconds
# It waits for the end of its input. Its arguments are the project's name and its folder.
_JANITOR = """
read -r _
[ -e "$2/compose.yaml" ] && docker compose --progress quiet --project-name "$1" \
    --project-directory "$2" --file "$2/compose.yaml" down --timeout 0
rm -rf "$2"
"""


class DockerError(RuntimeError):
    """A docker command failed. The message ends with its last words."""


def require_docker() -> None:
    if not shutil.which("docker"):
        raise InputError(f"the compose engine needs Docker; install it, {_INSTEAD}")
    if _docker("compose", "version").returncode:
        raise InputError(f"the compose engine needs Compose v2; install it, {_INSTEAD}")
    if (answer := _docker("version")).returncode:
        raise InputError(f"the compose engine cannot reach Docker: {_last_line(answer.stderr)}")


def has_image(tag: str) -> bool:
    return not _docker("image", "inspect", "--", tag).returncode


class Project(Fleet):
    def __init__(self) -> None:
        self.name = f"netemu-{secrets.token_hex(4)}"
        self.folder = private_folder()
        self._agents: dict[str, int] = {}  # by service
        self._exited: set[str] = set()
        self._next_poll = 0.0
        theirs, self._lifeline = os.pipe()
        self._janitor = subprocess.Popen(
            ["sh", "-c", _JANITOR, "netemu-janitor", self.name, self.folder],
            stdin=theirs,
            stdout=subprocess.DEVNULL,
            start_new_session=True,  # out of reach of Ctrl-C
        )
        os.close(theirs)

    def build(self, image: Image, tag: str, stopping: Callable[[], bool] = bool) -> None:
        image.write_context(context := self.folder / "image")
        options = "--force-rm", f"--build-arg=BASE={image.base}", f"--tag={tag}"
        self._run(["build", *options, str(context)], stopping)

    def up(self, compose_text: str, agents: Sequence[str]) -> None:
        """It is never cut short, or containers could appear after the janitor had been."""
        self._agents = {service: agent for agent, service in enumerate(agents)}
        (file := self.folder / "compose.yaml").write_text(compose_text, encoding="utf-8")
        self._run(["compose", "--project-name", self.name, "--file", str(file), "up", "--detach"])

    def deaths(self) -> Iterator[tuple[int, str]]:
        if time.monotonic() < self._next_poll:
            return
        listed = _docker(
            *("ps", "--filter=status=exited"),
            f"--filter=label=com.docker.compose.project={self.name}",
            '--format={{.ID}} {{.Label "com.docker.compose.service"}} {{.Status}}',
        )
        exited = {words[1]: words for words in map(str.split, listed.stdout.splitlines())}
        fresh, self._exited = exited.keys() - self._exited, set(exited)
        self._next_poll = time.monotonic() + _POLL_EVERY
        for container, service, _, status, *_ in map(exited.__getitem__, sorted(fresh)):
            said = _last_line(_docker("logs", "--tail=1", container).stderr)
            cause = f"container exited with status {status.strip('()')}{said and f': {said}'}"
            if service not in self._agents:
                raise DockerError(f"the observer's {cause}")
            yield self._agents[service], f"its {cause}"

    def close(self) -> None:
        os.close(self._lifeline)
        with suppress(KeyboardInterrupt):  # the janitor carries on alone
            self._janitor.wait()

    def _run(self, arguments: list[str], stopping: Callable[[], bool] = bool) -> None:
        """The command holds the lifeline too, so the janitor waits for it."""
        with (log := self.folder / "log").open("wb") as file:
            process = subprocess.Popen(
                ["docker", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                pass_fds=[self._lifeline],
                start_new_session=True,
            )
        while process.poll() is None:
            if stopping():
                process.terminate()
            time.sleep(0.05)
        if process.returncode and not stopping():
            said = log.read_text(errors="replace")
            raise DockerError(f"`docker {arguments[0]}` failed: {_last_line(said)}") from (
                DockerError(said)
            )


def _docker(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["docker", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        start_new_session=True,
    )


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()

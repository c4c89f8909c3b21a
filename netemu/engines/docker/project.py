"""One run's Compose project, and the janitor that removes it however the launcher ends."""

import os
import secrets
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from netemu.engines.docker.client import DockerError, docker, last_line
from netemu.engines.docker.image import Image
from netemu.engines.interface import Loss, Supervisor
from netemu.engines.launchers.resources import private_folder

_POLL_EVERY = 1.0  # seconds
# It waits for the end of its input. Its arguments are the project's name and its folder.
_JANITOR = """
read -r _
[ -e "$2/compose.yaml" ] && docker compose --progress quiet --project-name "$1" \
    --project-directory "$2" --file "$2/compose.yaml" down --timeout 0
rm -rf "$2"
"""


class Project(Supervisor):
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

    def exits(self) -> Iterator[Loss]:
        if time.monotonic() < self._next_poll:
            return
        listed = docker(
            *("ps", "--filter=status=exited"),
            f"--filter=label=com.docker.compose.project={self.name}",
            '--format={{.ID}} {{.Label "com.docker.compose.service"}} {{.Status}}',
        )
        exited = {words[1]: words for words in map(str.split, listed.stdout.splitlines())}
        fresh, self._exited = exited.keys() - self._exited, set(exited)
        self._next_poll = time.monotonic() + _POLL_EVERY
        for container, service, _, status, *_ in map(exited.__getitem__, sorted(fresh)):
            said = last_line(docker("logs", "--tail=1", container).stderr)
            cause = f"container exited with status {status.strip('()')}{said and f': {said}'}"
            if service not in self._agents:
                raise DockerError(f"the observer's {cause}")
            yield Loss(self._agents[service], f"its {cause}")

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
            raise DockerError(f"`docker {arguments[0]}` failed: {last_line(said)}") from (
                DockerError(said)
            )

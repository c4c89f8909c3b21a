"""What `netemu bundle` writes: the bundle files and, for containers, a compose file."""

from pathlib import Path

from netemu.deploy.deployment import Deployment
from netemu.engines.bundle_file import write_bundle_file
from netemu.engines.docker import compose_file
from netemu.engines.docker.image import node_image
from netemu.errors import InputError


def write_bundles(deployment: Deployment, out: Path) -> list[Path]:
    """The agents' in order, and then the observer's. Nothing is written unless all can be made."""
    files = {out / f"{file.party}.bundle": file.packed for file in deployment.files()}
    try:
        out.mkdir(0o700, parents=True, exist_ok=True)
        for path, packed in files.items():
            write_bundle_file(packed, path)
    except OSError as error:
        raise InputError(f"cannot write bundles to {out}: {error.strerror}") from None
    return list(files)


def write_compose(deployment: Deployment, out: Path) -> None:
    """Beside the bundles, with the image's build context and a folder for the runs."""
    names = deployment.plan.graph.names
    for service in compose_file.service_names(names):
        compose_file.hand_over(out / f"{service}.bundle")
    image = node_image(deployment.pickler.imports)
    image.write_context(out / "image")
    (out / "runs").mkdir()
    build = {"context": "image", "args": {"BASE": f"${{NETEMU_BASE_IMAGE:-{image.base}}}"}}
    observer = compose_file.recorder("./runs", "/project/runs") | {"build": build}
    text = compose_file.compose_text(names, f"${{NETEMU_IMAGE:-{image.tag}}}", observer)
    (out / "docker-compose.yml").write_text(text, encoding="utf-8")

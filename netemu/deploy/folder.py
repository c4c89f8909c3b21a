"""What `netemu bundle` writes: the bundle files and, for containers, a compose file."""

from pathlib import Path

from netemu.deploy.parcels import Parcels
from netemu.engines.docker import services
from netemu.engines.docker.image import node_image
from netemu.engines.parcel import write_parcel
from netemu.errors import InputError
from netemu.threads import blas_settings


def write_bundles(parcels: Parcels, out: Path) -> list[Path]:
    """The agents' in order, and then the observer's. Nothing is written unless all can be made."""
    made = list(parcels)
    try:
        out.mkdir(0o700, parents=True, exist_ok=True)
        for name, role, pickled in made:
            write_parcel(role, pickled, out / f"{name}.bundle")
    except OSError as error:
        raise InputError(f"cannot write bundles to {out}: {error.strerror}") from None
    return [out / f"{name}.bundle" for name, _, _ in made]


def write_compose(parcels: Parcels, out: Path) -> None:
    """Beside the bundles, with the image's build context and a folder for the runs."""
    agents = services.agent_services(parcels.plan.graph.names)
    for service in agents:
        services.hand_over(out / f"{service}.bundle")
    image = node_image(parcels.carrier.imports)
    image.write_context(out / "image")
    (out / "runs").mkdir()
    observer = observer_service("/project/runs") | {
        "build": {"context": "image", "args": {"BASE": f"${{NETEMU_BASE_IMAGE:-{image.base}}}"}},
        "volumes": [services.mounted("observer.bundle"), "./runs:/project/runs"],
    }
    tag = f"${{NETEMU_IMAGE:-{image.tag}}}"
    text = services.compose_text({"observer": observer, **agents}, tag, blas_settings())
    (out / "docker-compose.yml").write_text(text, encoding="utf-8")


def observer_service(mount: str) -> services.Service:
    """It is root only until it has read its bundle, and then the owner of the `mount`."""
    return {
        "command": ["observe", services.BUNDLE, "--as-owner-of", mount],
        "user": "0:0",
        "cap_add": ["DAC_OVERRIDE", "SETGID", "SETUID"],
        "working_dir": "/project",
    }

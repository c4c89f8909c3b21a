"""The node image: this very netemu, on the versions of its libraries that are installed here."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import packages_distributions, requires, version
from pathlib import Path

import tomli_w

_PACKAGE = Path(__file__).parents[2]
_SHIPPED = Path(__file__).with_name("Dockerfile")  # a wheel has it here, and a clone in nodes/
DOCKERFILE = _SHIPPED if _SHIPPED.exists() else _PACKAGE.parent / "nodes" / "Dockerfile"


@dataclass(frozen=True)
class Image:
    """`files` are its build context. Pickled code loads only on the Python that wrote it."""

    files: dict[str, bytes]
    base: str

    @property
    def tag(self) -> str:
        """A name that changes whenever the content does."""
        digest = hashlib.sha256(repr((self.base, sorted(self.files.items()))).encode())
        return f"netemu:{digest.hexdigest()[:12]}"

    def write_context(self, folder: Path) -> None:
        """Write the files that `docker build` needs."""
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def node_image(imports: Iterable[str] = ()) -> Image:
    """`imports` are the packages that users' code needs beside netemu's own."""
    files = {
        str(path.relative_to(_PACKAGE.parent)): path.read_bytes()
        for path in _PACKAGE.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    project = tomli_w.dumps({"project": {"dependencies": pinned_requirements(imports)}})
    files |= {"pyproject.toml": project.encode(), "Dockerfile": DOCKERFILE.read_bytes()}
    slim = f"python:{sys.version_info.major}.{sys.version_info.minor}-slim"
    return Image(files, os.environ.get("NETEMU_BASE_IMAGE") or slim)


def pinned_requirements(imports: Iterable[str] = ()) -> list[str]:
    """netemu's libraries and the packages behind `imports`, each at the version installed here."""
    required = [line for line in requires("netemu") or () if "extra ==" not in line]
    own = [re.sub(r"[^\w.-].*", "", line) for line in required]
    homes = packages_distributions()
    names = {name.lower() for module in imports for name in homes.get(module, ())}.union(own)
    # No index has a local version, such as torch's "+cpu".
    return sorted(f"{name}=={re.sub(r'[+].*', '', version(name))}" for name in names)

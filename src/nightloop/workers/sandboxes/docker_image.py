"""Getting the worker image into the Docker daemon."""

import contextlib
import io
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

from docker.errors import ImageNotFound
from filelock import FileLock

from nightloop.config.cache import cache_folder
from nightloop.errors import MachineError, UsageError
from nightloop.workers.image.layers import layers_of
from nightloop.workers.image.layout import IMAGE_VARIABLES
from nightloop.workers.image.recipe import Recipe
from nightloop.workers.image.rootfs import ensure_layer, ensure_rootfs, entries
from nightloop.workers.remains import owner
from nightloop.workers.sandboxes.docker_api import BUILD_SECONDS, Api, asking_docker, connect

REPOSITORY = "nightloop-worker"
OWNER_LABEL = "nightloop.owner"
LAYERS_LABEL = "nightloop.layers"
_PLAIN = {"use_config_proxy": False}  # A proxy's address can hold a password, and would stay in the image.


def ready_image(api: Api, name: str) -> str:
    """The id of an image that the user named. We never pull one unasked."""
    if found := _find(api, name):
        return found
    raise UsageError(f"Docker has no image {name!r}; get it with: docker pull {name}")


def ensure_image(api: Api, recipe: Recipe, on_note: Callable[[str], None]) -> str:
    """The daemon's id for the recipe's image, which is built if it is not there."""
    name = f"{REPOSITORY}:{recipe.name}"
    if found := _find(api, name):
        return found
    root = ensure_rootfs(recipe, on_note) if sys.platform == "linux" else None
    on_note("Loading the worker image into Docker")
    lock = FileLock(cache_folder("images") / f"{recipe.name}.docker-lock", timeout=BUILD_SECONDS)
    with asking_docker("build the worker image"), lock, connect(BUILD_SECONDS) as patient:
        if found := _find(api, name):
            return found
        if root is None:
            report = _build_from_dockerfile(patient, recipe, name)
        elif recipe.id == recipe.base.id:
            report = _import(patient, root, recipe.name)
        else:
            report = _extend(patient, root, recipe)
    if found := _find(api, name):
        return found
    raise MachineError(f"Docker could not build the worker image: {report[-500:]}")


def _find(api: Api, name: str) -> str | None:
    with asking_docker("look for the worker image"), contextlib.suppress(ImageNotFound):
        return str(api.inspect_image(name)["Id"])
    return None


def _import(api: Api, root: Path, tag: str) -> str:
    with _archive(root, entries(root)) as file:
        changes = [f"ENV {name}={value}" for name, value in IMAGE_VARIABLES.items()]
        return str(api.import_image_from_data(file, repository=REPOSITORY, tag=tag, changes=changes))


def _extend(api: Api, root: Path, recipe: Recipe) -> str:
    """Add what is missing to the image that has most of it, so that the daemon shares the rest."""
    layers = {layer.name: layer for layer in layers_of(recipe)}
    parent, has = _nearest(api, recipe, set(layers))
    missing = [ensure_layer(layer) for name, layer in layers.items() if name not in has]
    # With this label, the next start removes the container if we are killed.
    container = api.create_container(parent, command=["python3"], labels={OWNER_LABEL: owner()}, **_PLAIN)
    try:
        with _archive(root, {entry for layer in missing for entry in entries(layer)}) as file:
            api.put_archive(container, "/", file)
        labels = {LAYERS_LABEL: " ".join(layers), OWNER_LABEL: ""}
        return str(api.commit(container, REPOSITORY, recipe.name, conf={"Labels": labels}))
    finally:
        api.remove_container(container, force=True)


def _nearest(api: Api, recipe: Recipe, layers: set[str]) -> tuple[str, set[str]]:
    """The largest image that has none but these layers, and the layers that it has."""
    fitting = [
        (image["Size"], image["Id"], has)
        for image in api.images(REPOSITORY, filters={"label": LAYERS_LABEL})
        if (has := set(image["Labels"][LAYERS_LABEL].split())) <= layers
    ]
    if fitting:
        return max(fitting)[1:]
    base = recipe.base
    return ensure_image(api, base, lambda note: None), {layer.name for layer in layers_of(base)}


@contextlib.contextmanager
def _archive(root: Path, paths: Iterable[str]) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile(dir=root.parent) as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for path in sorted(paths):
                archive.add(root / path, path, recursive=False, filter=_anonymous)
        file.seek(0)
        yield file


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    return entry


def _build_from_dockerfile(api: Api, recipe: Recipe, name: str) -> str:
    """Build from a Dockerfile, on hosts whose own interpreter cannot run in a Linux container."""
    if recipe.tools.programs:
        raise UsageError("local tools can be copied into the worker image only on Linux; name a ready image")
    pins = " ".join(f"{package.name}=={package.version}" for package in recipe.packages)
    dockerfile = (
        f"FROM python:{'.'.join(map(str, sys.version_info[:3]))}-slim\n"
        f"RUN pip install --no-cache-dir {pins} && pip uninstall --yes pip\n"
        "RUN python -m compileall -q -x /tests?/ /usr/local/lib || true\n"
    )
    steps = api.build(fileobj=io.BytesIO(dockerfile.encode()), tag=name, forcerm=True, decode=True)
    return "".join(step.get("stream") or step.get("error", "") for step in steps)

"""Images share their parts."""

import shutil
import uuid

import docker
import pytest

from nightloop.workers.image.layers import layers_of
from nightloop.workers.image.recipe import Recipe
from nightloop.workers.image.rootfs import ensure_layer, ensure_rootfs
from nightloop.workers.pool import ImageSpec
from tests.wheels import wheel
from tests.workers.cells import last_answer, run


def test_adding_a_tool_or_a_package_keeps_every_other_layer():
    def names(*requirements, tools=()):
        return {layer.name for layer in layers_of(Recipe.of(ImageSpec(requirements, tools)))}

    assert names() < names("orjson") < names("orjson", tools=("sed",)) < names("orjson", tools=("sed", "tar"))


def test_images_share_the_very_files():
    plain, more = (ensure_rootfs(Recipe.of(ImageSpec(each)), print) for each in ((), ("orjson",)))
    for path in ("opt/python/bin/python3", "opt/packages/numpy/__init__.py"):
        assert (plain / path).samefile(more / path)
    assert not (plain / "opt/packages/orjson").exists()


def test_a_layer_that_lost_a_file_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTLOOP_CACHE", str(tmp_path))
    [layer] = [each for each in layers_of(Recipe.of(ImageSpec(("orjson",)))) if "orjson" in each.name]
    (ensure_layer(layer) / "opt/packages/orjson/__init__.py").unlink()
    assert (ensure_layer(layer) / "opt/packages/orjson/__init__.py").exists()


@pytest.mark.slow
def test_docker_adds_an_installed_package_to_the_image_that_it_has(opened, tmp_path, monkeypatch):
    name = f"nl{uuid.uuid4().hex}"
    wheel(tmp_path, name, "1.5")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    pool, api = opened("docker", ImageSpec((name,))), docker.from_env().api
    plain, more = (f"nightloop-worker:{Recipe.of(ImageSpec(each)).name}" for each in ((), (name,)))
    try:
        body = f"import {name}\nreturn [{name}.VERSION, os.listdir('/sys/class/net')]"
        assert last_answer(run(pool, body)) == ["1.5", ["lo"]]
        assert (
            api.inspect_image(more)["RootFS"]["Layers"][:-1] == api.inspect_image(plain)["RootFS"]["Layers"]
        )
    finally:
        pool.close()
        api.remove_image(more, force=True)


@pytest.mark.slow
def test_cargo_builds_a_program_in_a_sandbox(opened):
    if not shutil.which("cargo"):
        pytest.skip("needs Rust")
    command = "cargo new -q --vcs none hello && cd hello && cargo run -q --offline"
    body = f"import subprocess\nreturn subprocess.check_output({command!r}, shell=True, text=True)"
    assert last_answer(run(opened("bubblewrap", ImageSpec(tools=("cargo",))), body)) == "Hello, world!\n"

"""Choosing a sandbox and building its image."""

import shutil
import subprocess
import sys
import uuid

import pytest

from nightloop.errors import UsageError
from nightloop.workers.image.recipe import Recipe
from nightloop.workers.image.rootfs import ensure_rootfs
from nightloop.workers.local import open_pool
from nightloop.workers.pool import ImageSpec
from nightloop.workers.sandboxes import SANDBOXES
from tests.support import unavailable
from tests.workers.cells import last_answer, require, run


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        (ImageSpec(), {"sandbox": "podman"}, "unknown sandbox 'podman'"),
        (ImageSpec(), {"workers": 0}, "at least 1, not 0"),
        (ImageSpec(), {"workers": 9999}, r"--workers 9999 is more than the \d+ cores"),
        (ImageSpec(("not-installed-here",)), {}, "pip install not-installed-here"),
        (ImageSpec(("numpy<1",)), {}, "need 'numpy<1', but this is"),
        (ImageSpec(("two words",)), {}, "'two words' is not of the form"),
        (ImageSpec(("nightloop",)), {}, "cannot be a requirement"),
        (ImageSpec(tools=("no-such-tool",)), {}, "'no-such-tool', which is not on the PATH"),
        (ImageSpec(image="mine:1"), {}, "use --sandbox docker"),
    ],
)
def test_bad_settings_are_named_with_a_remedy(spec, options, message, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(UsageError, match=message):
        open_pool(spec, on_note=print, **{"sandbox": "process"} | options)


@pytest.mark.parametrize("best", ["bubblewrap", "process"])
def test_auto_takes_the_best_that_works_and_says_why(best, monkeypatch, tmp_path):
    require(best)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    if best == "process":
        monkeypatch.setenv("PATH", str(tmp_path))
    notes = []
    pool = open_pool(ImageSpec(), on_note=notes.append)
    pool.close()
    assert (pool.environment.sandbox, pool.environment.isolated) == (best, best != "process")
    assert notes[0].startswith("Not using docker: ")


@pytest.mark.parametrize("sandbox", ["docker", "bubblewrap", "apptainer"])
def test_an_image_is_built_once(opened, sandbox):
    first, notes = opened(sandbox), []
    assert opened(sandbox, on_note=notes.append).environment == first.environment
    assert notes == []


def test_the_image_id_follows_the_packages_and_nothing_else():
    numba = Recipe.of(ImageSpec(("numba",)))
    assert [package.name for package in numba.packages] == ["llvmlite", "numba", "numpy"]
    assert numba.id == Recipe.of(ImageSpec(("numpy", "Numba>=0.1"), memory_mb=1)).id
    assert numba.id != Recipe.of(ImageSpec()).id


@pytest.mark.parametrize("sandbox", SANDBOXES)
@pytest.mark.slow
def test_a_c_program_built_in_warm_up_runs_in_solve(opened, sandbox):
    if not all(map(shutil.which, ("gcc", "make", "dpkg-query"))):
        unavailable("needs Debian's gcc and make")
    top = r"""
        import subprocess
        PROGRAM = os.environ["LOOP_CACHE"] + "/x"
        def warm_up():
            if not os.path.exists(PROGRAM):
                open("x.c", "w").write('#include <stdio.h>\nint main() { printf("%d", 6 * 7); }')
                open("Makefile", "w").write(f"all:\n\tgcc -O2 x.c -lm -o {PROGRAM} && cc --version\n")
                subprocess.run(["make"], check=True)
    """
    pool = opened(sandbox, ImageSpec(tools=("gcc", "cc", "make", "sh")))
    body = "return [subprocess.check_output(PROGRAM, text=True), os.path.exists('x.c')]"
    body += f"  # {uuid.uuid4()}, so that no earlier build is reused"
    assert last_answer(run(pool, body, top=top)) == ["42", False]


def test_the_host_never_imports_a_requirement():
    code = """
import sys
from nightloop.workers.local import ImageSpec, open_pool
open_pool(ImageSpec(("numba",)), sandbox="process", on_note=print).close()
print("numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize("sandbox", ["docker", "bubblewrap"])
def test_every_image_has_the_usual_unix_programs(opened, sandbox):
    command = "python -c 'print(6, 7)' | awk '{print $1 * $2}' | sed s/4/x/ | xargs echo | grep x | sort"
    body = f"import subprocess\nreturn subprocess.check_output({command!r}, shell=True, text=True)"
    assert last_answer(run(opened(sandbox), body)) == "x2\n"


def test_the_unix_programs_change_where_an_image_is_cached_but_not_its_id(opened):
    """The first release cached its images, which lack those programs, under the bare id."""
    recipe = Recipe.of(ImageSpec())
    assert opened("bubblewrap").environment.image == recipe.id
    assert ensure_rootfs(recipe, print).name != recipe.id

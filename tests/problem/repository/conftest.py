"""A small repository, and a problem that names it."""

import os
import subprocess

import pytest

from nightloop.problem.repository.problem import RepositoryProblem

CONTRACT = """
seconds = 20
[repository]
{source}
[benchmarks.speed]
command = '''{command}'''
metric = "speed"
direction = "max"
seed_variable = "SEED"
absolute_floor = 2
"""


@pytest.fixture
def repository(tmp_path):
    """Commits `files` and `links`. The other keywords are those of [repository]."""

    def make(files, *, links=(), command="sh bench.sh", **source):
        project, folder = tmp_path / "my project", tmp_path / "problems/fast"
        for name in (*files, *links):
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            if name in links:
                (project / name).symlink_to(links[name])
            else:
                (project / name).write_text("10\n")
        git = ["git", "-C", project, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
        for step in (["init", "-qb", "trunk"], ["add", "-f", "."], ["commit", "-qm", "Start"]):
            subprocess.run([*git, *step], check=True, env={"PATH": os.defpath})
        source = {"path": "../../my project", "editable": ["**"], **source}
        lines = "\n".join(f"{key} = {value!r}" for key, value in source.items())
        folder.mkdir(parents=True)
        (folder / "problem.toml").write_text(CONTRACT.format(source=lines, command=command))
        return RepositoryProblem(folder)

    return make

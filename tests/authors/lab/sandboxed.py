"""Labs on real sandboxes, for the tools that send a script there."""

import contextlib
import dataclasses
import json
import re
import shutil
import subprocess

from nightloop.authors.lab import toolbox
from nightloop.authors.lab.contract import Lab
from nightloop.engine.cells.benches import bench_for
from nightloop.engine.cells.instances import Instances
from nightloop.engine.cells.keeper import Keeper
from nightloop.problem.finding import find_problem
from nightloop.problem.targets import Targets
from nightloop.store.workspace import Workspace
from nightloop.workers.local import open_pool
from nightloop.workers.pool import ImageSpec
from tests.support import ROOT
from tests.toy import Toy
from tests.workers.cells import require

BUSY_REMARK = re.compile(r"\nThe machine was busy: [^\n]*\Z")


@contextlib.contextmanager
def opened_lab(problem, sandbox, solver=None, seconds=1):
    require(sandbox)
    manifest, solver = problem.manifest, solver or problem.starting_solver
    spec = ImageSpec(manifest.requirements, problem.tools, memory_mb=manifest.memory_mb)
    instances = Instances(Targets(problem, problem.folder / "data"))
    with contextlib.closing(open_pool(spec, sandbox=sandbox, workers=1, on_note=print)) as pool:
        keeper = Keeper(Workspace(problem.folder), problem)
        bench = bench_for(problem, instances, manifest.targets.development, {}, seconds, pool, keeper)
        yield Lab(parent=solver, draft=solver, bench=bench, known=None, seed=1, keep_note=print)


def toy_problem(folder, **options):
    return find_problem("toy", Toy(folder, **options).root / "problems")


def example_repository(folder):
    shutil.copytree(ROOT / "examples/repository/hashtable", folder / "hashtable")
    shutil.copytree(ROOT / "examples/repository/problem", folder / "problems/hashtable")
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *arguments], cwd=folder / "hashtable", check=True)
    return find_problem("hashtable", folder / "problems")


def call(lab, tool, **arguments):
    """The tool's own result. Other tests share the machine, so a remark that it was busy may follow."""
    result = toolbox.use(tool, json.dumps(arguments), [tool], lab)
    return dataclasses.replace(result, text=BUSY_REMARK.sub("", result.text))


def with_files(lab, files):
    draft = dataclasses.replace(lab.draft, files={path: text.encode() for path, text in files.items()})
    return dataclasses.replace(lab, draft=draft)

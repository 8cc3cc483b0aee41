"""Large repositories. The limits are lowered, so that a small one counts as large."""

import asyncio
from contextlib import closing

import pytest

import nightloop
from nightloop.authors.lab.comparison import compare
from nightloop.authors.lab.contract import Lab
from nightloop.commands.check.repository import _idle_patterns
from nightloop.config.run import RunSettings
from nightloop.engine.cells.benches import bench_for
from nightloop.engine.cells.instances import Instances
from nightloop.engine.cells.isolation import open_workers
from nightloop.engine.cells.keeper import Keeper
from nightloop.errors import UsageError
from nightloop.files import read_tree
from nightloop.problem.repository import base, mounts
from nightloop.problem.repository.brief import contract_in_words
from nightloop.problem.solver import Solver
from nightloop.store.workspace import Workspace
from nightloop.workers.cluster.mounting import Mounting
from tests.authors.lab.sandboxed import call
from tests.problem.repository.project import CONTRACT, COST, START, Project, git
from tests.workers.cells import require

DATA = {"data/big file": "x" * 5000, "src/table": "y" * 3000, "data/empty": ""}


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(base, "MAX_COPIED_BYTES", 2000)
    monkeypatch.setattr(base, "LARGE_FILE_BYTES", 1000)
    monkeypatch.setattr(base, "MAX_FIXED_COPIED_BYTES", 0)
    monkeypatch.setattr(base, "_BATCH_BYTES", 4000)
    monkeypatch.setattr(mounts, "_BATCH_BYTES", 1000)


@pytest.fixture
def project(inline_toy, tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTLOOP_CACHE", str(tmp_path / "cache"))
    verify = """verify = '''test $(wc -c < "data/big file") = 5000 && cat'''"""
    return Project(inline_toy(), benchmark=COST + verify, files=START | DATA)


def test_no_cell_is_sent_the_large_files_and_the_commit_keeps_them(project):
    branch = project.night({"src/a": "1\n"}).json["branch"]
    sent = {path for cell in project.toy.pool.cells for path in cell.solver.files if path.startswith("tree/")}
    assert sent == {"tree/src/a", "tree/src/b", "tree/src/c", "tree/src/sum"}
    assert project.git("diff", "--name-only", "main", branch) == "src/a\n"
    problem = Workspace(project.toy.root).problem("fast")
    mounted = {path: data.decode() for path, data in read_tree(problem.mounted_at()).items()}
    assert mounted == DATA | {"README": "Hello\n"}

    project.commit({"data/big file": "z" * 5000})
    changed = Workspace(project.toy.root).problem("fast")
    assert changed.mount != problem.mount and changed.rules_hash != problem.rules_hash


def test_the_limits_are_named(project, monkeypatch):
    refused = project.night({"src/table": "short"})
    assert refused.code == 2 and "src/table is a large file" in refused.stderr
    project.commit({f"src/{number}.c": "x" * 900 for number in range(3)})
    with pytest.raises(UsageError, match="Name only the source folders"):
        _ = Workspace(project.toy.root).problem("fast").tree
    monkeypatch.setattr(base, "MAX_BYTES", 9000)
    with pytest.raises(UsageError, match="the limit is 1 GB"):
        _ = Workspace(project.toy.root).problem("fast").tree


def test_another_host_is_sent_the_folder_once(project, tmp_path, monkeypatch):
    problem, received = Workspace(project.toy.root).problem("fast"), []
    ours = problem.mounted_at()

    class Elsewhere:
        """Stands in for a Dask worker with a cache of its own."""

        host = "elsewhere"

        async def task(self, function, *arguments):
            with monkeypatch.context() as there:
                there.setenv("NIGHTLOOP_CACHE", str(tmp_path / "theirs"))
                result = function(*arguments)
                return await result if asyncio.iscoroutine(result) else result

        async def call(self, function, draft, batch):
            received.extend(piece.data for piece in batch)
            await self.task(function, draft, batch)

    for _ in range(2):
        asyncio.run(Mounting(problem.mount).deliver(Elsewhere()))
    assert read_tree(tmp_path / "theirs/repositories" / problem.mount) == read_tree(ours)
    assert sum(map(len, received)) == 8006


@pytest.mark.parametrize("sandbox", ["process", pytest.param("bubblewrap", marks=pytest.mark.slow)])
def test_cells_and_the_labs_shell_read_the_mounted_files(repository, tmp_path, sandbox):
    require(sandbox)
    command = 'echo "{\\"speed\\": $(cat built), \\"checksum\\": $(cat linked/big | wc -c)}"'
    source = {"editable": ["rate"], "build": "cp rate built; rm gone"}
    problem = repository(["rate", "gone", "data/big"], links={"linked": "data"}, command=command, **source)
    (tmp_path / "my project/data/big").write_text("x" * 5000)
    git(tmp_path / "my project", "commit", "-qam", "Grow")
    workspace, start = Workspace(tmp_path), problem.starting_solver
    with closing(open_workers(workspace, problem, RunSettings(sandbox=sandbox, workers=1), print)) as pool:
        instances, keeper = Instances(workspace.targets(problem)), Keeper(workspace, problem)
        bench = bench_for(problem, instances, ["speed"], {}, 20, pool, keeper)
        compared = compare(bench, Solver({"rate": b"20\n"}), start, seed=1, pairs=1)
        assert (compared.gain, compared.counters["checksum"].solver) == (0.5, 5000)
        lab = Lab(parent=start, draft=start, bench=bench, known=None, seed=1, keep_note=print)
        assert call(lab, "shell", command="ls; wc -c < data/big").text == "built\ndata\nlinked\nrate\n5000"
        if sandbox != "process":
            assert call(lab, "shell", command="echo > data/big").failed


def test_an_author_in_the_lab_gets_a_list_in_place_of_the_files(inline_toy, monkeypatch):
    monkeypatch.setattr(base, "MAX_COPIED_BYTES", 32_000_000)
    many = {f"src/part{n // 100}/file{n}.c": f"// Inside file {n}.\n" + "x" * 1000 for n in range(300)}
    project = Project(inline_toy(), files=START | many)
    project.toy.write("problems/fast/brief.md", "Most of the time goes to src/part2/file250.c.")
    project.toy.add_provider("one")
    in_lab = project.loop("run", "--dry-run", "--turns", 5).json["prompt"]
    assert in_lab.count("Inside file") == 1 and "Inside file 250." in in_lab and len(in_lab) < 20_000
    assert "src/part0/ (100 files, " in in_lab and "src/a (4 bytes)" in in_lab
    at_once = project.loop("run", "--dry-run", "--turns", 1).json["prompt"]
    assert 150 < at_once.count("Inside file") < 200 and "Inside file 250." in at_once


def test_a_candidate_is_not_blamed_for_a_file_that_it_neither_saw_nor_changed(inline_toy, monkeypatch):
    monkeypatch.setattr(base, "MAX_COPIED_BYTES", 32_000_000)
    toy = inline_toy()
    project = Project(toy, files=START | {"src/old.c": f"// {toy.root}/notes\n" + "x" * 250_000})
    toy.add_provider("one", generation=["IDEA: Go faster.\n\nFILE: src/a\n```\n1\n```\n"])
    toy.add_provider("two", review=["VERDICT: pass"])
    assert project.loop("run", "--iters", 1, "--model-chain", "one,two").statuses == ["promoted"]
    assert str(toy.root) not in toy.prompts("one", "generation")[0]


def test_no_mounted_file_is_newer_than_what_the_build_made(repository, tmp_path, monkeypatch):
    """Otherwise a benchmark such as `make bench` would compile again, inside the clock."""
    monkeypatch.setenv("NIGHTLOOP_CACHE", str(tmp_path / "cache"))
    command = 'test data/big -nt built && exit 1; echo "{\\"speed\\": 1}"'
    repository(["rate", "data/big"], command=command, editable=["rate"], build="cp data/big built")
    (tmp_path / "my project/data/big").write_text("t" * 5000)
    git(tmp_path / "my project", "commit", "-qam", "Grow")
    (tmp_path / "change.patch").write_text("--- a/rate\n+++ b/rate\n@@ -1 +1 @@\n-10\n+20\n")
    where = {"workspace": tmp_path, "sandbox": "process", "allow_unisolated": True}
    assert not nightloop.compare("fast", tmp_path / "change.patch", pairs=1, **where).failures


@pytest.mark.parametrize(
    ("pattern", "editable"), [("src/table", True), ("./src/table", True), ("./src", False)]
)
def test_a_large_file_is_editable_by_its_exact_path(project, monkeypatch, pattern, editable):
    monkeypatch.setattr(base, "MAX_COPIED_BYTES", 4000)
    contract = project.toy.root / "problems/fast/problem.toml"
    contract.write_text(contract.read_text().replace('["src"]', f'["src/a", "{pattern}"]'))
    assert ("src/table" in Workspace(project.toy.root).problem("fast").base_solver.files) == editable


def test_context_that_is_too_large_to_show_is_named(project):
    contract = CONTRACT.format(source='context = ["data/big file", "README"]', benchmark=COST)
    project.toy.write("problems/fast/problem.toml", contract)
    problem = Workspace(project.toy.root).problem("fast")
    words = contract_in_words(problem.contract, problem.scope)
    assert "Hello" in words and "data/big file is too large to show (5,000 bytes)" in words
    [warning] = _idle_patterns(problem)
    assert "data/big file" in str(warning) and not warning.fatal

"""No built-in problem changes without a decision about what users have stored."""

import pytest

from nightloop.problem import versions
from nightloop.problem.finding import BUILT_IN
from nightloop.problem.folder import Problem, read_solver
from nightloop.problem.versions import earlier_solvers, hash_of, is_a_version, versions_of

PROBLEMS = [Problem(path.parent) for path in sorted(BUILT_IN.glob("*/problem.toml"))]
each_problem = pytest.mark.parametrize("problem", PROBLEMS, ids=lambda problem: problem.name)


def bundled_solvers(problem):
    patterns = ("solver.py", "baseline.py", "challengers/*.py")
    paths = [path for pattern in patterns for path in sorted(problem.folder.glob(pattern))]
    return {path.relative_to(problem.folder).as_posix(): read_solver(path).hash for path in paths}


def table_for(problem):
    """The text to add to versions.toml. If the rules are new, it leaves the decision to be made."""
    rules = hash_of(problem.rules_files)
    decided = {version.rules: version.measures_as for version in versions_of(problem.name)}
    lines = [
        f"[[{problem.name}]]",
        f'files = "{hash_of(problem.file_hashes)}"',
        f'rules = "{rules}"',
        f'measures_as = "{decided.get(rules, "DECIDE")}"',
        *(f'solvers."{path}" = "{digest}"' for path, digest in bundled_solvers(problem).items()),
    ]
    return "\n".join(lines)


@each_problem
def test_the_present_files_are_the_last_listed_version(problem):
    remedy = f"Read docs/problems/versions.md, and add this to versions.toml:\n\n{table_for(problem)}\n"
    assert is_a_version(problem.name, problem.file_hashes), remedy
    last = versions_of(problem.name)[-1]
    assert (last.rules, last.solvers) == (hash_of(problem.rules_files), bundled_solvers(problem)), remedy


@each_problem
def test_each_version_measures_as_the_one_before_or_has_rules_of_its_own(problem):
    decided, before = {}, None
    for version in versions_of(problem.name):
        assert version.measures_as in (version.rules, before), "See docs/problems/versions.md."
        assert decided.setdefault(version.rules, version.measures_as) == version.measures_as
        before = version.measures_as


@each_problem
def test_exactly_the_replaced_solvers_are_kept(problem):
    listed = {digest for version in versions_of(problem.name) for digest in version.solvers.values()}
    kept = {solver.hash for solver in earlier_solvers(problem.name)}
    replaced = listed - set(bundled_solvers(problem).values())
    assert kept == replaced, f"Keep each replaced solver, unchanged, in {versions.FOLDER / problem.name}."


@each_problem
def test_a_run_keeps_a_copy_of_every_file(problem):
    assert problem.kept_files().keys() == problem.file_hashes.keys()

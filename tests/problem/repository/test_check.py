"""`loop check` on a repository. The workers are scripted."""

from tests.problem.repository.project import Project


def test_a_pattern_that_protects_nothing_is_pointed_out(inline_toy):
    project = Project(inline_toy(), 'protected = ["src/sum", "/src/a", "src/[bc]"]')
    checked = project.toy.loop("check", "fast", "--json")
    warnings = [each["text"] for each in checked.json["findings"] if each["status"] != "ok"]
    assert checked.code == 0 and warnings == [
        "`protected` has '/src/a', which matches no committed file.",
        "`protected` has 'src/[bc]', which matches no committed file.",
    ]


def test_a_challenger_that_would_stop_a_run_fails_the_check(inline_toy):
    project = Project(inline_toy())
    project.toy.write("problems/fast/challengers/b.patch", project.patch({"src/b": "50\n"}).read_text())
    project.commit({"src/b": "20\n"})
    for refused in (project.toy.loop("check", "fast"), project.loop("run", "--iters", 0)):
        said = " ".join((refused.stdout + refused.stderr).split())
        assert refused.code and "b.patch is not a patch that applies" in said and "Delete it" in said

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

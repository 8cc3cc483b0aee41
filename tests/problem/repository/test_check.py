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


def test_a_challenger_that_no_longer_applies_fails_the_check_and_costs_no_night(inline_toy):
    project = Project(inline_toy())
    project.toy.write("problems/fast/challengers/b.patch", project.patch({"src/b": "50\n"}).read_text())
    project.commit({"src/b": "20\n"})
    checked = project.toy.loop("check", "fast")
    assert checked.code
    ran = project.loop("run", "--iters", 0, "--candidate", project.patch({"src/a": "1\n"}))
    assert ran.json["promoted"]
    for said in (" ".join(checked.stdout.split()), " ".join(ran.json["attention"])):
        assert "b.patch is not a patch that applies" in said and "Delete it" in said

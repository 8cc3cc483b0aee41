"""`loop try` on a repository, with real workers."""

import pytest

import nightloop

COMMAND = """for file in rat?; do read n < $file; done; echo "{\\"speed\\": $n, \\"steps\\": $((n * 3))}" """
PATCH = "--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-10\n+20\n"


def test_a_patch_is_compared_with_the_base_and_must_stay_in_scope(repository, tmp_path):
    repository(["rate", "fixed"], command=COMMAND, editable=["rate"])
    patch = tmp_path / "change.patch"
    where = {"workspace": tmp_path, "sandbox": "process", "allow_unisolated": True}
    patch.write_text(PATCH.format("rate"))
    result = nightloop.compare("fast", patch, pairs=2, **where)
    assert (result.gain, result.counters["steps"].ratio) == (0.5, 2)
    patch.write_text(PATCH.format("fixed"))
    with pytest.raises(nightloop.UsageError, match="outside the editable paths"):
        nightloop.compare("fast", patch, **where)


def test_a_patch_that_powershell_saved_is_read(repository, tmp_path):
    repository(["rate"], command=COMMAND, editable=["rate"])
    (tmp_path / "change.patch").write_bytes(PATCH.format("rate").replace("\n", "\r\n").encode("utf-16"))
    where = {"workspace": tmp_path, "sandbox": "process", "allow_unisolated": True}
    assert nightloop.compare("fast", tmp_path / "change.patch", pairs=1, **where).gain == 0.5


def test_the_build_sees_a_changed_file_as_newer_than_a_committed_product(repository, tmp_path):
    """This is how make and Cython decide, and a stale product would leave the change untested."""
    build = "test source -nt rate && cp source rate; true"
    repository(["source", "rate"], command=COMMAND, editable=["source"], build=build)
    (tmp_path / "change.patch").write_text(PATCH.format("source"))
    where = {"workspace": tmp_path, "sandbox": "process", "allow_unisolated": True}
    assert nightloop.compare("fast", tmp_path / "change.patch", pairs=1, **where).gain == 0.5


@pytest.mark.parametrize(
    "setting", ["[apply]\nwhitespace = fix", "[apply]\nwhitespace = error", "[core]\nautocrlf = true"]
)
def test_the_users_git_settings_do_not_alter_a_patch(repository, tmp_path, monkeypatch, setting):
    problem = repository(["rate"])
    (tmp_path / ".gitconfig").write_text(setting + "\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "change.patch").write_text(PATCH.format("rate").replace("+20", "+20 "))
    assert problem.read_candidate(tmp_path / "change.patch").files == {"rate": b"20 \n"}

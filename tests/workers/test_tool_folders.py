"""Tools that need more than their own file."""

import shutil
from pathlib import Path

from nightloop.files import write_tree
from nightloop.workers.image import layers
from nightloop.workers.image.layout import lay_out


def test_a_program_installed_by_hand_brings_its_own_folders(tmp_path):
    prefix, root = tmp_path / "prefix", tmp_path / "root"
    write_tree(prefix, {"lib/lang/start.1": b"a", "share/lang/base.txt": b"b", "lib/other/big": b"c"})
    (prefix / "lib/lang/start").symlink_to("start.1")
    (prefix / "bin").mkdir()
    shutil.copy("/bin/true", prefix / "bin/lang")
    lay_out(root)
    layers._tool("lang", prefix / "bin/lang", root)
    home = root / "opt/tools/lang"
    assert (root / "usr/bin/lang").readlink() == Path("/opt/tools/lang/bin/lang")
    assert (home / "lib/lang/start").read_bytes() + (home / "share/lang/base.txt").read_bytes() == b"ab"
    assert (home / "bin/lang").is_file() and not (home / "lib/other").exists()


def test_a_packages_link_to_a_folder_is_kept(tmp_path, monkeypatch):
    write_tree(tmp_path, {"share/src/a.go": b"a"})
    (tmp_path / "src").symlink_to("share/src")
    monkeypatch.setattr(layers, "files_of", lambda name: [tmp_path / "src", tmp_path / "share/src/a.go"])
    layers._debian_package("lang", tmp_path / "root")
    assert layers.inside(tmp_path / "root", f"{tmp_path}/src/a.go").read_bytes() == b"a"

import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

FILES = {"p.txt": b"201\r\n", "q.txt": b"202\r\n"}
HOOKS = """
def read_instance(path):
    return {"base": int(path.read_text())}


def parse_records(text):
    return {name: float(value) for name, value in map(str.split, text.splitlines())}
"""


@pytest.fixture
def site(inline_toy, tmp_path):
    """The toy problem with two public instances and its records on a loopback server."""
    served = tmp_path / "served"
    served.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    public = 'public = { name = "Public", development = ["p"], confirmation = ["q"] }'
    toy = inline_toy(manifest=f'records_url = "{url}/records.txt"\n{public}')
    toy.write("problems/toy/problem.py", (toy.folder / "problem.py").read_text() + HOOKS)
    rows = [
        f"{name[0]},{name},{hashlib.sha256(data).hexdigest()},{url}/{name}" for name, data in FILES.items()
    ]
    toy.write("problems/toy/instances.csv", "\n".join(["target,file,sha256,url", *rows]))
    for name, data in FILES.items():
        (served / name).write_bytes(data)
    toy.served = served
    yield toy
    server.shutdown()
    server.server_close()


def test_a_download_is_installed_byte_for_byte_and_then_used(site):
    assert site.loop("data", "fetch", "toy").json["installed"] == 2
    assert (site.root / "data/toy/p.txt").read_bytes() == FILES["p.txt"]
    result = site.run("--eval-only")
    assert "Public: p" in result.stderr
    assert result.json["targets"][0]["value"] == 211


def test_a_download_with_another_hash_is_refused_and_what_arrived_stays(site):
    (site.served / "q.txt").write_bytes(b"999")
    result = site.loop("data", "fetch", "toy")
    assert result.code == 1 and "q.txt" in result.stderr
    assert [path.name for path in (site.root / "data/toy").iterdir()] == ["p.txt"]


def test_a_folder_with_one_wrong_file_installs_nothing(site):
    (site.served / "q.txt").write_bytes(b"202\n")
    result = site.loop("data", "fetch", "toy", "--from", site.served)
    assert result.code == 2 and "q.txt" in result.stderr
    assert not (site.root / "data").exists()


def test_an_installed_file_that_changed_is_not_used(site):
    site.loop("data", "fetch", "toy")
    site.write("data/toy/p.txt", "1")
    result = site.run("--eval-only")
    assert result.code == 2 and "differs from its pinned hash" in result.stderr


def test_refreshing_records_keeps_the_old_table_if_it_fails(site):
    site.write("problems/toy/records.csv", "target,value\na,100\n")
    for served, expected in ((None, 100), ("a 99", 99), ("<html>moved away</html> x y", 99), ("", 99)):
        if served is not None:
            (site.served / "records.txt").write_text(served)
        result = site.run("--eval-only", "--refresh-records")
        assert (result.code, result.json["targets"][0]["record"]) == (0, expected)
        assert ("old table stays" in result.stderr) == (served != "a 99")


def test_a_source_that_is_gone_or_wrong_gives_way_to_the_next(site):
    (site.served / "wrong").write_bytes(b"999")
    header, first, second = (site.folder / "instances.csv").read_text().splitlines()
    start, _, url = first.rpartition(",")
    sources = " ".join(url.replace("p.txt", name) for name in ("gone", "wrong", "p.txt"))
    site.write("problems/toy/instances.csv", f"{header}\n{start},{sources}\n{second}")
    assert site.loop("data", "fetch", "toy").json["installed"] == 2
    assert (site.root / "data/toy/p.txt").read_bytes() == FILES["p.txt"]

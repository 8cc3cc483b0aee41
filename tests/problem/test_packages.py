"""Requirements that are not installed beside nightloop. The real uv installs them, from this machine only."""

import json
import os
import shutil
import ssl
import subprocess

import numpy
import pytest

from nightloop.commands.check.checking import check_in_sandbox
from nightloop.config.run import RunSettings
from nightloop.errors import UsageError
from nightloop.problem.packages.pip_settings import PipSettings
from nightloop.problem.packages.providing import provide
from nightloop.store.workspace import Workspace
from tests.toy import PROBLEM, Toy, solver
from tests.wheels import index, wheel


@pytest.fixture(autouse=True)
def wheels(tmp_path, monkeypatch):
    """A folder of wheels is pip's only source, and the cache is empty."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    folder = tmp_path / "wheels"
    wheel(folder, "nlhelper", "1.0", requires=["numpy", "nlbase"])
    wheel(folder, "nlbase", "1.0")
    monkeypatch.setenv("NIGHTLOOP_CACHE", str(tmp_path / "a cache"))
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    (tmp_path / "pip.conf").write_text(f"[global]\nno-index = true\nfind-links = {folder}\n", "utf-8")
    return folder


def test_only_what_is_not_beside_nightloop_is_installed_and_only_once(wheels):
    packages = provide(["nlhelper", "orjson"])
    assert packages.pins == ("nlbase==1.0", "nlhelper==1.0")
    assert packages.versions["numpy"] == numpy.__version__ and "orjson" in packages.versions
    shutil.rmtree(wheels)
    assert provide(["nlhelper", "orjson"]).folder == packages.folder


def test_what_is_beside_nightloop_needs_no_installer(monkeypatch):
    monkeypatch.setattr("subprocess.run", None)
    assert provide(["numba"]).folder is None


def test_another_version_than_the_one_beside_nightloop_is_installed(wheels):
    wheel(wheels, "orjson", "0.1")
    assert provide(["orjson<1"]).versions["orjson"] == "0.1"
    assert provide(["orjson"]).versions["orjson"] != "0.1"


def test_pins_hold_until_a_requirement_asks_for_more(wheels):
    pins = provide(["nlhelper"]).pins
    for name in ("nlhelper", "nlbase", "nlmore"):
        wheel(wheels, name, "2.0", requires=["nlbase"] if name == "nlhelper" else [])
    assert provide(["nlhelper", "nlmore"], pins).pins == (*pins, "nlmore==2.0")
    assert provide(["nlhelper>1"], pins).pins == ("nlbase==1.0", "nlhelper==2.0")


def test_a_pin_that_has_gone_gives_way_but_is_asked_for_again(wheels):
    notes, pins = [], ("nlbase==0.5",)
    assert provide(["nlbase"], pins, notes.append).pins == ("nlbase==1.0",)
    assert "could not all be kept" in notes[-1]
    wheel(wheels, "nlbase", "0.5")
    assert provide(["nlbase"], pins).pins == pins


def test_a_requirement_that_was_removed_is_no_longer_pinned():
    assert provide(["orjson"], provide(["nlbase"]).pins).pins == ()


def test_a_package_that_cannot_be_had_is_named_and_leaves_nothing(tmp_path):
    with pytest.raises(UsageError, match=r"need 'nlabsent>=2'.*uv could not install it \(.*nlabsent"):
        provide(["nlhelper", "nlabsent>=2"])
    assert not [path for path in (tmp_path / "a cache/packages").iterdir() if path.is_dir()]


def test_a_requirement_with_an_address_is_refused_without_repeating_it():
    with pytest.raises(UsageError, match="find-links") as refusal:
        provide(["nlhelper @ https://me:hunter2@127.0.0.1:9/nlhelper-1.0-py3-none-any.whl"])
    assert "hunter2" not in str(refusal.value)


def test_variables_win_over_the_install_section_which_wins_over_the_global_one(tmp_path, monkeypatch):
    text = "[install]\r\nindex_url = b\r\n[global]\r\nindex-url = a\r\nretries = 1\r\nproxy = p%40\r\n"
    (tmp_path / "pip.conf").write_bytes(text.encode("utf-8-sig"))
    monkeypatch.setenv("PIP_RETRIES", "2")
    assert PipSettings.read().values.items() >= {"index-url": "b", "retries": "2", "proxy": "p%40"}.items()


def certificates(folder):
    """A private authority's certificate, and the server's side of TLS with one that it signed."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    signed = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    for rest in ("-subj /CN=ca -keyout ca.key -out ca.pem", f"-subj /CN=i -keyout i.key -out i.pem {signed}"):
        subprocess.run(f"{new} {rest}".split(), cwd=folder, capture_output=True, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "i.pem", folder / "i.key")
    return folder / "ca.pem", context


def test_a_private_index_is_reached_as_pip_would_and_is_never_written_down(inline_toy, tmp_path, monkeypatch):
    wheel(tmp_path / "index/nlprivate", "nlprivate", "3.1")
    authority, tls = certificates(tmp_path)
    toy = inline_toy(manifest='requirements = ["nlprivate"]')
    toy.add_provider("one", generation=["Nothing."])
    with index(tmp_path / "index", "me:hunter2", tls) as address:
        text = f"[global]\nindex-url = https://me:hunter2@{address}/\nretries = 0\n"
        (tmp_path / "pip.conf").write_text(text, "utf-8")
        refused = toy.run("--iters", "1")
        assert refused.code == 2 and "certificate" in refused.stderr
        assert "hunter2" not in refused.stderr and "127.0.0.1" not in refused.stderr
        monkeypatch.setenv("PIP_CERT", str(authority))
        toy.run("--iters", "1", "--run-id", "r")
    assert toy.events("r", "frozen")[0]["installed"] == ["nlprivate==3.1"]
    assert "nlprivate 3.1" in toy.prompts("one", "generation")[0]
    stored = b"".join(path.read_bytes() for path in toy.root.rglob("*") if path.is_file())
    assert b"hunter2" not in stored and address.encode() not in stored


@pytest.mark.slow
def test_later_runs_get_the_same_versions_though_the_cache_is_gone(inline_toy, wheels, tmp_path):
    toy = inline_toy(manifest='requirements = ["nlhelper"]', challenger=solver(5))
    assert toy.run("--run-id", "first").code == 0
    wheel(wheels, "nlhelper", "2.0")
    shutil.rmtree(tmp_path / "a cache")
    toy.run("--run-id", "second")
    evidence = json.loads((toy.root / "runs/first/toy/evidence.json").read_bytes())
    expected = {"nlbase": "1.0", "nlhelper": "1.0", "numpy": numpy.__version__}
    assert evidence["frozen"]["packages"] == toy.events("second", "frozen")[0]["packages"] == expected


def test_a_resumed_run_gets_its_own_versions(inline_toy, wheels, tmp_path):
    toy = inline_toy(manifest='requirements = ["nlhelper"]', challenger=solver(5))
    toy.pool.faults.append(KeyboardInterrupt())
    assert toy.run("--run-id", "r").json["resumable"]
    wheel(wheels, "nlhelper", "2.0")
    shutil.rmtree(tmp_path / "a cache")
    (toy.root / "memory/toy/pins.txt").unlink()
    assert "nlhelper==1.0" in toy.run("--run-id", "r").stderr


@pytest.mark.parametrize(
    "hook", ["import nlhelper\n", "def load(target):\n    import nlhelper\n    return {'base': 1}"]
)
def test_hooks_may_import_a_requirement(inline_toy, hook):
    toy = inline_toy(manifest='requirements = ["nlhelper"]', challenger=solver(5))
    toy.write("problems/toy/problem.py", PROBLEM + hook)
    assert toy.run().statuses == ["promoted"]


def test_hooks_get_the_required_version_and_not_the_one_beside_nightloop(inline_toy, wheels):
    wheel(wheels, "jinja2", "0.1")
    toy = inline_toy(manifest='requirements = ["jinja2<1"]', challenger=solver(5))
    toy.write("problems/toy/problem.py", "import jinja2\nassert jinja2.VERSION == '0.1'\n" + PROBLEM)
    assert toy.run().statuses == ["promoted"]


def test_a_problem_that_nobody_has_read_installs_nothing(inline_toy, tmp_path):
    toy = inline_toy(manifest='requirements = ["nlhelper"]')
    report = check_in_sandbox(Workspace(toy.root), toy.folder, RunSettings(), print)
    assert "pip install nlhelper" in report.findings[0].text
    assert not list(tmp_path.glob("a cache/packages/*"))


def test_reading_a_problem_installs_nothing(inline_toy, tmp_path):
    toy = inline_toy(manifest='requirements = ["nlhelper"]')
    assert "needs nlhelper" in toy.loop("problems").stdout
    assert not list(tmp_path.glob("a cache/packages/*"))


@pytest.mark.slow
def test_check_gives_the_requirement_to_the_hooks_and_the_solver(tmp_path):
    toy = Toy(tmp_path / "w", manifest='requirements = ["nlhelper"]', start="import nlhelper\n" + solver(10))
    toy.write(
        "problems/toy/problem.py",
        "import nlhelper\n" + PROBLEM.replace("solution < 0", "not 0 <= solution < 99"),
    )
    checked = toy.loop("check", "--problem", "toy", PIP_CONFIG_FILE=os.environ["PIP_CONFIG_FILE"])
    assert checked.code == 0, checked.stdout + checked.stderr


@pytest.mark.parametrize("address", ["me:hunter2@127.0.0.1:9/simple", "http://me:hunter2@127.0.0.1:port/"])
def test_a_mistyped_index_does_not_give_its_password_away(tmp_path, address):
    (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {address}\nretries = 0\n", "utf-8")
    with pytest.raises(UsageError, match="uv could not install it") as refusal:
        provide(["nlhelper"])
    assert "hunter2" not in str(refusal.value)


def test_the_address_of_a_requirement_stays_out_of_the_prompt(inline_toy):
    toy = inline_toy(manifest='requirements = ["orjson @ https://me:hunter2@wheels.example.org/a.whl"]')
    toy.add_provider("author")
    prompt = toy.run("--provider", "author", "--dry-run").json["prompt"]
    assert "numpy, orjson." in prompt
    assert "hunter2" not in prompt and "wheels.example.org" not in prompt


def test_a_folder_of_certificates_is_passed_as_a_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path))
    for values in ({}, {"cert": str(tmp_path)}):
        assert PipSettings(values).variables() == {"SSL_CERT_DIR": str(tmp_path)}
    (bundle := tmp_path / "bundle.pem").touch()
    assert PipSettings({"cert": str(bundle)}).variables() == {"SSL_CERT_FILE": str(bundle)}

"""Bad settings, an absent scheduler, and TLS."""

import socket
import sys

import dask
import pytest
from distributed import Security

from nightloop.config.cluster import ClusterSettings
from nightloop.config.tables import validate
from nightloop.errors import MachineError, UsageError
from nightloop.workers.cluster import open_cluster, site
from nightloop.workers.pool import ImageSpec
from tests.workers.cells import last_answer, run
from tests.workers.cluster.dask_processes import Dask


@pytest.fixture
def open_at(tmp_path):
    def open_one(address, workers=None):
        options = {"sandbox": "process", "workers": workers, "notes": tmp_path / "absent", "on_note": print}
        return open_cluster(ImageSpec(), None, address=address, **options)

    return open_one


def test_a_missing_extra_is_named_with_its_install_command(open_at, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(UsageError, match=r"needs distributed.*pip install 'nightloop\[cluster\]'"):
        open_at("tcp://127.0.0.1:1")


@pytest.mark.parametrize(
    "address", ["127.0.0.1", "http://127.0.0.1:80", "tcp://127.0.0.1:port", "127.0.0.1:99999"]
)
def test_a_malformed_address_is_quoted(open_at, address):
    with pytest.raises(UsageError, match=f"not '{address}'"):
        open_at(address)


@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
def test_an_address_with_no_scheduler(open_at, monkeypatch, listens):
    monkeypatch.setattr(site, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(MachineError, match=f"Cannot reach a Dask scheduler at {address}: "):
            open_at(address)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"job": 2}, "Did you mean 'jobs'"),
        ({"cores": 0}, "cores cannot be 0"),
        ({"walltime": "8h"}, "walltime cannot be '8h'"),
        ({"directives": ["--qos=a -J mine"]}, "--job-name cannot be set"),
        ({"directives": ["qos"]}, "one line of sbatch options"),
        ({"log_folder": "logs"}, "absolute path"),
    ],
)
def test_a_bad_table_is_explained(table, message):
    with pytest.raises(UsageError, match=message):
        validate(ClusterSettings, table)


def self_made_certificate(folder):
    folder.mkdir()
    made = Security.temporary()
    (folder / "cert.pem").write_text(made.tls_ca_file, encoding="utf-8")
    (folder / "key.pem").write_text(made.tls_client_key, encoding="utf-8")
    return str(folder / "cert.pem"), str(folder / "key.pem")


def client_tls(authority, cert, key):
    values = {"ca-file": authority, "client.cert": cert, "client.key": key}
    return dask.config.set({f"distributed.comm.tls.{name}": value for name, value in values.items()})


@pytest.mark.slow
def test_dasks_tls_settings_are_used(tmp_path, monkeypatch):
    cert, key = self_made_certificate(tmp_path / "ours")
    stranger = self_made_certificate(tmp_path / "stranger")
    options = ["--protocol", "tls", "--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key]
    with Dask(tmp_path, *options) as cluster:
        cluster.add_worker("north", *options)
        with client_tls(cert, cert, key):
            pool = cluster.open()
            assert (cluster.address[:6], last_answer(run(pool, "return 1"))) == ("tls://", 1)
        monkeypatch.setattr(site, "CONNECT_SECONDS", 0.5)
        with client_tls(cert, *stranger), pytest.raises(MachineError, match="Cannot reach"):
            cluster.open()
        with client_tls(cert, cert, f"{key}.absent"), pytest.raises(UsageError, match="TLS settings"):
            cluster.open()
        with pytest.raises(UsageError, match="TLS settings"):
            cluster.open()

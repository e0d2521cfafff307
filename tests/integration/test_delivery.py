import gzip
import os
import socket
import stat
import threading

import pytest

from airflow_plugin.capture import spool as spool_module
from airflow_plugin.capture.delivery import Courier
from airflow_plugin.capture.spool import Spool
from catalog_core.content import canonical
from catalog_core.errors import UnavailableError
from catalog_core.model.records import FORMAT_VERSION, Delivery
from demo.local_airflow import free_port, wait_for
from tests.support.reports import attempt
from tests.support.servers import Gate, runchain_serve

PATIENT = 30
IMPATIENT = 0.2


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    with runchain_serve(f"sqlite:///{tmp_path_factory.mktemp('served')}/catalog.db") as client:
        yield client


@pytest.fixture
def gate(catalog):
    with Gate(str(catalog.base_url)) as gate:
        yield gate


@pytest.fixture
def courier(catalog, gate, tmp_path):
    """Makes the courier of one more task on the same worker."""
    token = catalog.headers["Authorization"].split()[1]
    return lambda timeout=PATIENT, url=gate.url, token=token: Courier(url, token, timeout, Spool(tmp_path / "spool"))


def delivery(run_id):
    return Delivery(FORMAT_VERSION, [attempt(run_id, "success", 1)])


def arrives(catalog, run_id):
    return wait_for(run_id, lambda: catalog.get(f"/runs/{run_id}").is_success, 60)


def test_a_hanging_catalog_is_waited_for_once_and_a_later_task_delivers(catalog, gate, courier, tmp_path):
    gate.mode = "hang"
    first = courier(IMPATIENT)
    first.send(delivery("hung-1"))
    first.send(delivery("hung-2"))
    first.drain()
    assert wait_for("the request", lambda: gate.requests) == 1
    assert [stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "spool").iterdir()] == [0o600] * 2

    gate.mode = "forward"
    courier().drain()
    assert arrives(catalog, "hung-1")
    assert arrives(catalog, "hung-2")
    assert list((tmp_path / "spool").iterdir()) == []


@pytest.mark.parametrize("fault", ["login-page", "wrong-token", "no-token", "nobody-listens", "bad-url"])
def test_whatever_is_not_a_receipt_is_spooled(catalog, gate, courier, fault):
    gate.mode = "login" if fault == "login-page" else "forward"
    options = {
        "wrong-token": {"token": "wrong"},
        "no-token": {"token": None},
        "nobody-listens": {"url": f"http://127.0.0.1:{free_port()}"},
        "bad-url": {"url": "http://127.0.0.1:port"},
    }
    courier(**options.get(fault, {})).send(delivery(fault))
    gate.mode = "forward"
    courier().drain()
    assert arrives(catalog, fault)


def test_an_answer_that_trickles_in_does_not_hold_the_task(courier, tmp_path):
    done = threading.Event()

    def trickle(listener):
        connection, _ = listener.accept()
        with connection:
            while not done.wait(IMPATIENT / 10):
                connection.send(b"H")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, args=(listener,), daemon=True).start()
        courier(IMPATIENT, f"http://127.0.0.1:{listener.getsockname()[1]}").send(delivery("trickled"))
        done.set()
    assert len(list((tmp_path / "spool").iterdir())) == 1


def test_a_damaged_spool_file_is_kept_and_blocks_nothing(catalog, courier, tmp_path):
    Spool(tmp_path / "spool").put(b"half a fi")
    courier(token="wrong").send(delivery("behind-damage"))
    courier().drain()
    assert arrives(catalog, "behind-damage")
    assert [path.suffix for path in (tmp_path / "spool").iterdir()] == [".refused"]


def test_the_spool_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(spool_module, "MAX_SPOOL_BYTES", 10)
    spool = Spool(tmp_path / "spool")
    spool.put(b"123456")
    with pytest.raises(UnavailableError, match="full"):
        spool.put(b"123456")
    assert [body for _, body in spool.waiting()] == [b"123456"]


def test_a_file_that_times_out_goes_behind_the_others(gate, courier, tmp_path):
    spool = Spool(tmp_path / "spool")
    spool.put(b"slow")
    spool.put(b"quick")
    gate.mode = "hang"
    courier(IMPATIENT).drain()
    assert [body for _, body in spool.waiting()] == [b"quick", b"slow"]


def test_a_newer_workers_delivery_waits_for_an_upgrade_and_blocks_nothing(catalog, courier, tmp_path):
    newer = gzip.compress(canonical({"version": FORMAT_VERSION + 1, "records": [{"kind": "new"}]}))
    spool = Spool(tmp_path / "spool")
    spool.put(newer)
    courier(token="wrong").send(delivery("behind-newer"))
    courier().drain()
    courier().drain()
    assert arrives(catalog, "behind-newer")
    assert [body for _, body in spool.waiting()] == [newer]


def test_refused_files_give_way_to_new_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(spool_module, "MAX_SPOOL_BYTES", 10)
    spool = Spool(tmp_path / "spool")
    spool.put(b"refused")
    for path, _ in spool.waiting():
        spool.settle(path, accepted=False)
    spool.put(b"new")
    assert len(list((tmp_path / "spool").iterdir())) == 2
    spool.put(b"newer")
    assert sorted(path.read_bytes() for path in (tmp_path / "spool").iterdir()) == [b"new", b"newer"]


def test_what_a_full_spool_drops_is_counted_once(catalog, courier, tmp_path, monkeypatch):
    monkeypatch.setattr(spool_module, "MAX_SPOOL_BYTES", 10)
    for _ in range(3):
        with pytest.raises(UnavailableError, match="full"):
            courier(token="wrong").send(delivery("dropped"))
    assert Spool(tmp_path / "spool").usage().dropped == 3
    courier().drain()
    (report,) = (tmp_path / "spool").iterdir()
    (tmp_path / "spool" / "again.json.gz").write_bytes(report.read_bytes())
    courier().drain()
    assert "runchain_spool_dropped 3.0" in catalog.get("/metrics").text
    assert Spool(tmp_path / "spool").usage() == (0, 0, 0)


def test_a_draft_that_a_killed_task_left_is_never_sent_and_gives_way(tmp_path, monkeypatch):
    monkeypatch.setattr(spool_module, "MAX_SPOOL_BYTES", 10)
    spool, draft = Spool(tmp_path), tmp_path / "1-draft"
    draft.write_bytes(b"half a fi")
    assert list(spool.waiting()) == []
    os.utime(draft, (0, 0))
    spool.put(b"whole")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"]

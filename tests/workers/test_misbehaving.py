"""Solvers that break the rules, in every isolating sandbox. Each is bounded even if a limit fails."""

import shutil
import socket

import pytest

from nightloop.workers.sandboxes.child import is_real_root
from tests.support import ROOT
from tests.workers.cells import Marker, cell, eventually, last_answer, run

FORGE = "def forge(text): os.write(sys.modules['__main__'].HOST, text)"

FAILURES = {
    "too many processes": (
        "for _ in range(200): os.fork() or (time.sleep(60), os._exit(0))",
        "process_limit",
    ),
    "too much memory": ("held = [b'x' * 2**24 for _ in range(32)]\ntime.sleep(30)", "memory"),
    "too much memory between children": (
        """
        for _ in range(4):
            if not os.fork():
                held = b'x' * 2**27
                time.sleep(30)
                os._exit(0)
        _, status = os.wait()
        if os.waitstatus_to_exitcode(status) == -9: raise MemoryError  # the kernel chose a child
        """,
        "memory",
    ),
    "a full scratch disk": (
        "with open('f', 'wb') as f:\n for _ in range(200): f.write(bytes(2**20))",
        "scratch_limit",
    ),
    "a scratch disk full of small files": (
        "for name in range(200): open(str(name), 'wb').write(bytes(2**20))\ntime.sleep(30)",
        "scratch_limit",
    ),
    "a gigabyte of prints": ("for _ in range(1024): print('x' * 2**20)", "output_limit"),
    "a huge answer": ("return 'x' * 2**24", "output_limit"),
    "a deeply nested answer": ("a = []\nfor _ in range(500): a = [a]\nreturn a", "bad_answer"),
    "a malformed answer": ("forge(b'answer [1,\\n')", "bad_answer"),
    "NaN": ("return [float('nan')]", "bad_answer"),
    "NaN written past the harness": ("forge(b'answer [NaN]\\n')", "bad_answer"),
    "a segfault": ("import ctypes\nctypes.string_at(0)", "crash"),
    "claiming a score": ("forge(b'score 0\\n')", "protocol"),
    "restarting the clock": ("forge(b'ready\\n')", "protocol"),
    "blaming the machine": ("forge(b'failed machine not my fault\\n')", "protocol"),
}


@pytest.mark.parametrize(("body", "kind"), FAILURES.values(), ids=FAILURES)
def test_it_costs_one_cell_and_gets_a_named_reason(isolated, body, kind):
    bad, good = isolated.submit([cell(body, top=FORGE), cell("return 1")]).result()
    assert bad.failure.kind == kind
    assert bad.failure.detail
    assert bad.answers == ()
    assert last_answer(good) == 1


def test_an_endless_loop_that_ignores_signals_dies_with_its_detached_child(isolated):
    marker = Marker()
    body = f"""
        {marker.code}
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP): signal.signal(number, signal.SIG_IGN)
        if not os.fork():
            os.setsid()
            time.sleep(60)
            os._exit(0)
        yield 1
        while True: pass
    """
    assert last_answer(run(isolated, body, top="import signal", seconds=1)) == 1
    assert eventually(lambda: not marker.running())


def test_saying_done_early_ends_the_cell(isolated):
    marker = Marker()
    outcome = run(isolated, f"{marker.code}\nyield 1\nforge(b'done\\n')\nyield 2\ntime.sleep(60)", top=FORGE)
    assert last_answer(outcome) == 1
    assert eventually(lambda: not marker.running())


def test_the_instance_is_not_there_before_the_clock_starts(isolated):
    top = """
        import select
        def warm_up():
            global EARLY
            handover = sys._getframe(1).f_locals["handover"]
            EARLY = [select.select([handover], [], [], 0.2)[0], os.read(0, 100).decode()]
    """
    assert last_answer(run(isolated, "return EARLY", top=top, instance={"a": 1})) == [[], ""]


ATTEMPT = """
    def works(action):
        try:
            action()
        except OSError:
            return False
        return True
"""


def test_it_cannot_take_more_cores_or_disturb_its_supervisor(isolated):
    body = """
        import resource, signal
        for number in (signal.SIGINT, signal.SIGSTOP, signal.SIGKILL): os.kill(1, number)
        works(lambda: os.sched_setaffinity(0, range(os.cpu_count())))
        yield [
            len(os.sched_getaffinity(0)),
            works(lambda: open("/proc/1/mem", "rb")),
            works(lambda: os.readlink("/proc/1/fd/0")),
            works(lambda: resource.prlimit(1, resource.RLIMIT_CPU, (1, 1))),
            works(lambda: os.setpriority(os.PRIO_PROCESS, 1, 19)),
        ]
        time.sleep(60)
    """
    assert last_answer(run(isolated, body, top=ATTEMPT, seconds=1)) == [1, False, False, False, False]


def test_it_has_no_privilege_and_sees_no_host_file_or_server(isolated, tmp_path):
    records = tmp_path / "records.csv"
    records.write_text("target,value\n", encoding="utf-8")
    host_program = shutil.which("git")  # An image has copies of `ls` and its like, but not of this.
    assert host_program
    body = """
        import importlib.metadata, socket
        status = dict(line.split(":", 1) for line in open("/proc/self/status"))
        return {
            "root": os.getuid() == 0,
            "capabilities": int(status["CapPrm"], 16),
            "paths": [path for path in instance["paths"] if os.path.exists(path)],
            "packages": [package.name for package in importlib.metadata.distributions()],
            "processes": sum(name.isdigit() for name in os.listdir("/proc")),
            "server": works(lambda: socket.create_connection(("127.0.0.1", instance["port"]), 5)),
            "writable": [each for each in ("", "/opt", "/dev") if works(lambda: os.mkdir(each + "/x"))],
        }
    """
    with socket.create_server(("127.0.0.1", 0)) as server:
        instance = {"paths": [str(records), str(ROOT), host_program], "port": server.getsockname()[1]}
        seen = last_answer(run(isolated, body, top=ATTEMPT, instance=instance))
    owns_its_dev = isolated.environment.sandbox == "apptainer" and not is_real_root()  # a documented limit
    assert seen == {
        "root": False,
        "capabilities": 0,
        "paths": [],
        "packages": ["numpy"],
        "processes": 2,
        "server": False,
        "writable": ["/dev"] if owns_its_dev else [],
    }


def test_it_cannot_leave_anything_for_a_later_cell(isolated):
    body = """
        notes = [folder + "/note" for folder in (".", "/tmp", "/dev/shm", os.environ["LOOP_CACHE"])]
        yield [note for note in notes if os.path.exists(note)]
        for note in notes: open(note, "w").close()
    """
    outcomes = isolated.submit([cell(body, top="def warm_up(): pass")] * 2).result()
    assert [last_answer(outcome) for outcome in outcomes] == [[], []]


def test_an_oversized_compile_cache_fails_the_build(isolated):
    top = "def warm_up(): open(os.environ['LOOP_CACHE'] + '/big', 'wb').write(bytes(49 * 2**20))"
    failure = run(isolated, "return 1", top=top).failure
    assert failure.kind == "output_limit"
    assert "compile cache" in failure.detail

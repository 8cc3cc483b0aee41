"""The program inside a sandbox. It arrives on stdin, so it imports nothing of ours but the meter,
whose text the host puts in place of the import.

It is two processes. The supervisor runs no solver code, alone reads stdin, and kills everything when the
host says so or goes away. Its child confines itself and runs the solver.

In, each preceded by its length: the job, the compile cache, a password, the instance, and an empty
message to stop.
Out, a line each: hello, then cache or ready, answers, and one of done, failed, exited or stopped.
Prints go to stderr, which the supervisor ends with the password, its readings and the job's `log_end`.
"""
# Importing pathlib would add milliseconds to every cell.
# ruff: noqa: PTH102, PTH103, PTH109, PTH116, PTH119, PTH120, PTH123, PTH208

from __future__ import annotations

import binascii
import contextlib
import errno
import json
import os
import resource
import select
import signal
import sys
import time
from collections.abc import Iterator
from types import GeneratorType, ModuleType, SimpleNamespace

from nightloop.workers.protocol.meter import Meter

TYPE_CHECKING = False  # typing is as slow to import
if TYPE_CHECKING:
    from typing import Any, NoReturn

SCRATCH = os.getcwd()
SOURCES, CACHE, SCRIPT = f"{SCRATCH}/solver", f"{SCRATCH}/cache", f"{SCRATCH}/script"
EMPTY_FOLDER, LINK_TO_FOLDER = -1, -2  # in the compile cache, in place of a file's mode
HOST = os.dup(1)
PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 4, 22, 38, 2


def say(word: str, text: str = "") -> None:
    line = memoryview(f"\n{word} {text}\n".encode())  # the first newline ends a line that a kill cut short
    while line:
        line = line[os.write(HOST, line) :]


def read_exactly(descriptor: int, size: int) -> bytearray:
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        count = os.readv(descriptor, [rest])
        if not count:
            raise EOFError
        rest = rest[count:]
    return data


def read_message(descriptor: int) -> bytearray:
    return read_exactly(descriptor, int.from_bytes(read_exactly(descriptor, 8), "big"))


def prctl(*arguments: int) -> None:
    import ctypes

    if ctypes.CDLL(None, use_errno=True).prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0)[:5])):
        raise OSError(ctypes.get_errno(), f"prctl({arguments[0]}) was refused")


# The supervisor


def supervise(job: SimpleNamespace, child: int, handover: int, meter: Meter) -> tuple[str, str]:
    """Pass the instance on and watch the solver. Returns the last line to say."""
    os.set_blocking(handover, False)
    unsent = memoryview(b"")
    give_up = time.monotonic() + job.lifetime
    while time.monotonic() < give_up:
        readable, writable, _ = select.select([0], [handover] if unsent else [], [], 0.1)
        if readable:
            message = read_message(0)
            if not message:
                return "stopped", ""
            meter.start()
            message[:0] = len(message).to_bytes(8, "big")
            unsent = memoryview(message)
            del message
        elif writable:
            with contextlib.suppress(BlockingIOError):
                unsent = unsent[os.write(handover, unsent) :] or memoryview(b"")
        elif job.isolated and exceeds_memory(job.memory_mb):
            return "failed", f"memory it used more than {job.memory_mb} MB"
        elif job.scratch_mb and megabytes_in_files() > job.scratch_mb:
            return "failed", "scratch_limit it wrote too much"
        meter.sample()
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                return "exited", str(os.waitstatus_to_exitcode(ended[1]))
    raise EOFError


def exceeds_memory(limit_mb: int) -> bool:
    processes = [name for name in os.listdir("/proc") if name.isdigit() and name != "1"]
    rough = {pid: kilobytes(f"/proc/{pid}/status", (b"RssAnon:", b"RssShmem:")) for pid in processes}
    if sum(rough.values()) <= limit_mb * 1024:
        return False
    # Slower, but counts the pages that forked processes share only once.
    fields = (b"Pss_Anon:", b"Pss_Shmem:")
    return (
        sum(kilobytes(f"/proc/{pid}/smaps_rollup", fields) or rough[pid] for pid in rough) > limit_mb * 1024
    )


def megabytes_in_files() -> float:
    disks = map(os.statvfs, (SCRATCH, "/dev/shm"))
    return sum((disk.f_blocks - disk.f_bfree) * disk.f_frsize for disk in disks) / 2**20


def kilobytes(path: str, fields: tuple[bytes, ...]) -> int:
    with contextlib.suppress(OSError), open(path, "rb") as lines:
        return sum(int(line.split()[1]) for line in lines if line.startswith(fields))
    return 0


# The solver's process


def confine(job: SimpleNamespace) -> None:
    import ctypes
    import struct

    prctl(PR_SET_DUMPABLE, 1)
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "wb") as score:
        score.write(b"1000")  # short of memory, the kernel takes the solver and spares the supervisor
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, 512))
    if job.max_processes:
        resource.setrlimit(resource.RLIMIT_NPROC, (job.max_processes, job.max_processes))
    if job.scratch_mb:
        resource.setrlimit(resource.RLIMIT_FSIZE, (job.scratch_mb * 2**20,) * 2)
    if rules := bytes.fromhex(job.seccomp.get(os.uname().machine, "")):
        code = ctypes.create_string_buffer(rules)
        program = ctypes.create_string_buffer(struct.pack("HP", len(rules) // 8, ctypes.addressof(code)))
        prctl(PR_SET_NO_NEW_PRIVS, 1)
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))


def new_path(folder: str, name: str) -> str:
    path = os.path.normpath(f"{folder}/{name}")
    if not path.startswith(f"{folder}/"):
        raise ValueError(f"the file {name!r} is outside its folder")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    return path


def write_file(folder: str, name: str, encoded: str, mode: int) -> None:
    path = new_path(folder, name)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, mode), "wb") as file:
        file.write(binascii.a2b_base64(encoded))
    os.utime(path, (1e9, 1e9))  # numba's cache is keyed on the source's time


def numba_folders(job: SimpleNamespace) -> dict[str, str]:
    """Numba names a folder after the source's path, which differs between cells outside a container.

    This gives each such folder a name that is the same in every cell.
    """
    import hashlib

    names = {}
    for inner in {os.path.dirname(name) for name in job.files if name.endswith(".py")}:
        path = os.path.normpath(f"{SOURCES}/{inner}")
        digest = hashlib.sha1(path.encode(), usedforsecurity=False).hexdigest()
        names[f"numba/{os.path.basename(path)}_{digest}"] = f"numba/*{inner}"
    return names


def renamed(path: str, folders: dict[str, str]) -> str:
    folder, _, name = path.rpartition("/")
    return f"{folders[folder]}/{name}" if folder in folders else path


def pack_cache(job: SimpleNamespace) -> str:
    folders = numba_folders(job)
    paths = []
    files: list[list[object]] = []
    for folder, inner, names in os.walk(CACHE):
        paths += [f"{folder}/{name}" for name in names]
        if not inner and not names and folder != CACHE:
            files.append([os.path.relpath(folder, CACHE), "", EMPTY_FOLDER])
        for link in filter(os.path.islink, (f"{folder}/{name}" for name in inner)):
            target = os.readlink(link)  # noqa: PTH115
            if target.startswith(f"{SCRATCH}/"):  # Outside a container, each cell has another.
                target = os.path.relpath(target, folder)
            files.append([os.path.relpath(link, CACHE), target, LINK_TO_FOLDER])
    for path in filter(os.path.isfile, paths):
        name = renamed(os.path.relpath(path, CACHE), folders)
        with open(path, "rb") as file:
            files.append([name, binascii.b2a_base64(file.read()).decode(), os.stat(path).st_mode & 0o777])
    return json.dumps(files)


def load_solver(job: SimpleNamespace, cache: bytearray) -> ModuleType:
    os.mkdir(CACHE)
    cached = json.loads(cache or "[]")
    folders = {same: own for own, same in numba_folders(job).items()} if cached else {}
    while cached:
        name, encoded, mode = cached.pop()
        if mode == EMPTY_FOLDER:
            os.makedirs(new_path(CACHE, name), exist_ok=True)
        elif mode == LINK_TO_FOLDER:
            os.symlink(encoded, new_path(CACHE, name))  # noqa: PTH211
        else:
            write_file(CACHE, renamed(name, folders), encoded, mode)
    cache.clear()
    for folder, files in ((SOURCES, job.files), (SCRIPT, job.script)):
        for name, encoded in files.items():
            write_file(folder, name, encoded, 0o755)
    os.chdir(SOURCES)
    sys.path.insert(0, SCRIPT if job.script else SOURCES)
    for name in () if job.script else job.files:  # We may have imported Python's own module of that name.
        if name.endswith(".py") and name[:-3] not in (*sys.builtin_module_names, "__main__"):
            sys.modules.pop(name[:-3], None)
    solver = __import__("script" if job.script else "solver")
    if not callable(getattr(solver, "solve", None)):
        raise ImportError("solver.py defines no solve(instance, seconds, seed)")
    return solver


def receive_instance(handover: int) -> tuple[tuple[dict[str, Any], float, int], dict[str, Any]]:
    """Reads what `nightloop.problem.packing.pack` wrote, after a line with the time and the seed.

    Returns the arguments and the keywords for `solve`.
    """
    data = read_message(handover)
    first = data.index(b"\n")
    offset = data.index(b"\n", first + 1) + 1
    seconds, seed = json.loads(data[:first])
    header = json.loads(data[first:offset])
    for path, dtype, shape in header["arrays"]:
        array = sys.modules["numpy"].ndarray(shape, dtype, data, offset).copy()
        offset += array.nbytes
        parent = header["values"]
        for step in path[:-1]:
            parent = parent[step]
        parent[path[-1]] = array
    return (header["values"], seconds, seed), {"start": header["start"]} if "start" in header else {}


def solutions(result: object) -> Iterator[object]:
    if isinstance(result, GeneratorType):
        result = yield from result
    if result is not None:
        yield result


def from_numpy(value: object) -> object:
    if not hasattr(value, "tolist"):
        raise TypeError(f"a {type(value).__name__} is not a JSON value or a NumPy array")
    plain = value.tolist()
    return float(str(plain)) if type(plain) is type(value) else plain  # A long double stays one in tolist().


def with_plain_keys(value: object) -> object:
    """A copy in which NumPy's numbers, as keys, have become Python's."""
    if isinstance(value, dict):
        keys = (from_numpy(key) if hasattr(key, "tolist") else key for key in value)
        return dict(zip(keys, map(with_plain_keys, value.values()), strict=True))
    return list(map(with_plain_keys, value)) if isinstance(value, (list, tuple)) else value


def kind_of(error: BaseException, otherwise: str) -> str:
    if isinstance(error, MemoryError):
        return "memory"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG):
        return "scratch_limit"
    if isinstance(error, BlockingIOError) or error.args[:1] == ("can't start new thread",):
        return "process_limit"
    return otherwise


def finish(word: str, text: str = "") -> NoReturn:
    with contextlib.suppress(OSError, ValueError, AttributeError):  # the solver may have replaced it
        sys.stdout.flush()
    say(word, text)
    os._exit(0)


@contextlib.contextmanager
def failing_as(kind: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:  # noqa: BLE001 - whatever a solver raises is its named failure
        import traceback

        if named := getattr(error, "failure_kind", None):  # our driver of a program has worded it
            finish("failed", f"{named} {str(error).encode('unicode_escape').decode()}")
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [frame for frame in report.stack if frame.filename != "<string>"]
        tail = "".join(line[:1500] for line in report.format())[-3000:].strip()
        finish("failed", f"{kind_of(error, kind)} {tail.encode('unicode_escape').decode()}")


def run_solver(job: SimpleNamespace, cache: bytearray, handover: int) -> NoReturn:
    os.setpgid(0, 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    os.environ.update(HOME=SCRATCH, TMPDIR=SCRATCH, LOOP_CACHE=CACHE, NUMBA_CACHE_DIR=f"{CACHE}/numba")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if job.isolated:
        confine(job)
    if job.needs_numpy:
        __import__("numpy")
    say("hello", json.dumps([SOURCES, SCRATCH, *filter(os.path.isabs, sys.path)]))
    with failing_as("import_error"):
        solver = load_solver(job, cache)
    with failing_as("warm_up"):
        getattr(solver, "warm_up", lambda: None)()
        if job.build_only:
            finish("cache", pack_cache(job))
    encode = json.JSONEncoder(allow_nan=False, default=from_numpy, separators=(",", ":")).encode
    say("ready")
    with failing_as("crash"):
        arguments, keywords = receive_instance(handover)
        for solution in solutions(solver.solve(*arguments, **keywords)):
            with failing_as("bad_answer"):
                try:
                    text = encode(solution)
                except TypeError:  # The encoder has no hook for keys, and copying every answer would be slow.
                    text = encode(with_plain_keys(solution))
            say("answer", text)
    finish("done")


def main() -> None:
    sys.path[:] = filter(None, sys.path)
    job, cache = SimpleNamespace(**json.loads(read_message(0))), read_message(0)
    if job.cores:
        os.sched_setaffinity(0, job.cores)
    if job.become_user:
        os.setgroups([])
        os.setgid(job.become_user)
        os.setuid(job.become_user)
    # A namespace's first process gets no signal that it does not handle, and this one cannot be traced.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if job.isolated:
        prctl(PR_SET_DUMPABLE, 0)
    receiving_end, handover = os.pipe()
    child = os.fork()
    if not child:
        os.close(handover)
        run_solver(job, cache, receiving_end)
    cache.clear()
    meter = Meter(child)
    try:
        password = read_message(0)  # after the fork, so that the solver's memory never holds it
        last_line = supervise(job, child, handover, meter)
        readings = meter.read()
    finally:
        for target in (child, -1 if os.getpid() == 1 else -child):
            with contextlib.suppress(OSError):
                os.kill(target, signal.SIGKILL)
    for descriptor in (HOST, 2):
        os.set_blocking(descriptor, True)  # the solver shared it
    say(*last_line)
    os.write(2, password + (json.dumps(readings) + job.log_end).encode())


if __name__ == "__main__":
    with contextlib.suppress(EOFError):  # the host has gone
        main()
    os._exit(0)

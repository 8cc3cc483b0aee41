"""The system calls that a solver is refused, as a seccomp program that the harness installs."""

import errno
import struct

MACHINES = ("x86_64", "aarch64")
_AUDIT_ARCH = (0xC000003E, 0xC00000B7)

# Each call's number on the two machines.
_REFUSED = {
    # Reaching another core.
    "sched_setaffinity": (203, 122),
    "io_uring_setup": (425, 425),
    # Slowing the supervisor down.
    "setpriority": (141, 140),
    "sched_setscheduler": (144, 119),
    "sched_setattr": (314, 274),
    # Holding memory that no process is charged for.
    "memfd_create": (319, 279),
    "shmget": (29, 194),
    "msgget": (68, 186),
    # Leaving something in the kernel for a later cell.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # Gaining capabilities, and kernel interfaces that no solver needs.
    "unshare": (272, 97),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
}
_NEEDED_BY_CUDA = ("memfd_create",)  # Without it, the driver fails to start, with error 304.
_CLONE, _CLONE3, _PRLIMIT, _SOCKET = (56, 220), (435, 435), (302, 261), (41, 198)
_CLONE_NEWUSER, _AF_VSOCK, _FIRST_X32_CALL = 0x10000000, 40, 0x40000000

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000


def program(machine: str, with_gpu: bool = False) -> bytes:
    column = MACHINES.index(machine)
    refuse = _step(_RETURN, _FAIL_WITH | errno.EPERM)
    allow = _step(_RETURN, _ALLOW)

    def refuse_if(call: tuple[int, int], test: int, value: int) -> list[bytes]:
        argument = [_step(_LOAD, _FIRST_ARGUMENT), _step(test, value, skip_if_false=1), refuse, allow]
        return [_step(_IF_EQUAL, call[column], skip_if_false=len(argument)), *argument]

    steps = [_step(_LOAD, _ARCH), _step(_IF_EQUAL, _AUDIT_ARCH[column], skip_if_true=1), refuse]
    steps += [_step(_LOAD, _NUMBER), _step(_IF_AT_LEAST, _FIRST_X32_CALL, skip_if_false=1), refuse]
    for name, call in _REFUSED.items():
        if not (with_gpu and name in _NEEDED_BY_CUDA):
            steps += [_step(_IF_EQUAL, call[column], skip_if_false=1), refuse]
    # A filter cannot read the flags of clone3. Told that it does not exist, libc uses clone.
    steps += [_step(_IF_EQUAL, _CLONE3[column], skip_if_false=1), _step(_RETURN, _FAIL_WITH | errno.ENOSYS)]
    steps += refuse_if(_CLONE, _IF_ANY_BIT, _CLONE_NEWUSER)
    steps += refuse_if(_PRLIMIT, _IF_AT_LEAST, 1)  # the limits of another process
    steps += refuse_if(_SOCKET, _IF_EQUAL, _AF_VSOCK)  # which no network namespace confines
    return b"".join([*steps, allow])


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("<HBBI", code, skip_if_true, skip_if_false, value)

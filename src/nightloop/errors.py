"""Every error that nightloop raises on purpose. Each message names its cause and quotes the bad value."""


class NightloopError(Exception):
    """The root of our errors. The command line prints the message and exits with `exit_code`."""

    exit_code = 1


class UsageError(NightloopError):
    """The user's arguments, settings or files are wrong."""

    exit_code = 2


class BusyError(NightloopError):
    """Another process holds the lock that we need."""

    exit_code = 3


class DamagedError(NightloopError):
    """A stored file is not what its hash, chain or format says."""


class MachineError(NightloopError):
    """The machine or a sandbox failed. This never counts for or against a solver."""


class ProblemError(NightloopError):
    """A problem's own trusted code crashed, hung or broke its contract."""


def describe_os_error(error: OSError) -> str:
    return f"{error.filename or 'The system reports'}: {error.strerror or error}."

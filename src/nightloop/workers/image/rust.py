"""A Rust toolchain that rustup installed. The programs on the PATH only pass their arguments on to it."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from nightloop.errors import UsageError


@dataclass(frozen=True)
class Toolchain:
    folder: Path
    version: str
    """All that `rustc -vV` prints."""

    def files(self) -> list[Path]:
        """What it takes to build for this machine, without documentation, sources and other targets."""
        host = self.version.partition("host: ")[2].split()[0]
        patterns = ("bin/*", "lib/*", f"lib/rustlib/{host}/**/*")
        return [path for pattern in patterns for path in self.folder.glob(pattern) if path.is_file()]


def toolchain_of(name: str, program: Path) -> Toolchain | None:
    """The toolchain behind a program, if rustup manages it."""
    rustup = program.with_name("rustup")
    if rustup.exists() and rustup.samefile(program):
        variables = {**os.environ, "RUSTUP_AUTO_INSTALL": "0"}
        if len(rustup.parents) > 2 and (home := rustup.parents[2] / ".rustup").is_dir():
            variables.setdefault("RUSTUP_HOME", str(home))  # HOME may not be the one it was installed in.
        program = Path(_output([str(rustup), "which", name], variables).strip())
    elif program.parent.parent.parent.name != "toolchains" or not program.with_name("rustc").exists():
        return None
    return Toolchain(program.parents[1], _output([str(program.with_name("rustc")), "-vV"], dict(os.environ)))


def _output(command: list[str], variables: dict[str, str]) -> str:
    # From the root, so that a rust-toolchain.toml in the current folder does not change the answer.
    result = subprocess.run(command, env=variables, cwd="/", capture_output=True, check=False)
    if result.returncode != 0:
        cause = " ".join(result.stderr.decode(errors="replace").split())
        raise UsageError(f"the workers need Rust, but `{' '.join(command)}` failed: {cause}")
    return os.fsdecode(result.stdout)

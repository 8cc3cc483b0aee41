"""A program that was installed by hand and cannot run without folders of its own, as Julia cannot."""

from pathlib import Path


def own_files(program: Path) -> list[Path]:
    """For PREFIX/bin/NAME with a folder PREFIX/lib/NAME, the files of that name in lib/ and share/."""
    prefix, name = program.parent.parent, program.name
    if program.parent.name != "bin" or prefix in (Path("/"), Path("/usr")):  # Debian lists those files.
        return []
    if not (prefix / "lib" / name).is_dir() or name.startswith("python"):
        return []
    patterns = [f"lib/lib{name}.*", f"lib/{name}/**/*", f"share/{name}/**/*", f"libexec/{name}/**/*"]
    # A library that its folder links to may be loaded by any of its names, such as libmpfr.so.6.
    patterns += [f"lib/{path.name}*" for path in (prefix / "lib" / name).glob("*.so") if path.is_symlink()]
    return [program, *(path for pattern in patterns for path in prefix.glob(pattern) if path.is_file())]

"""Guessing how a repository is built, tested and benchmarked, from its committed files. Nothing is run."""

import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from nightloop.problem.repository.git import FILE, Listed

Read = Callable[[str], str]

SOURCE_SUFFIXES = (
    *(".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".f", ".f90", ".rs", ".go", ".zig", ".cu"),
    *(".py", ".pyx", ".java", ".kt", ".cs", ".js", ".mjs", ".ts", ".rb", ".jl", ".lua", ".sh"),
)
_BENCHMARK = re.compile(r"(.*[_-])?(bench(es|marks?)?|perf)([_.-].*)?", re.IGNORECASE)
_TEST = re.compile(r"(.*[_.-])?(tests?|specs?|conftest)([_.-].*)?", re.IGNORECASE)
_INTERPRETERS = {".py": "python3", ".sh": "sh", ".js": "node", ".rb": "ruby"}
_C, _CPP = (".c",), (".cc", ".cpp", ".cxx")
_HAS_MAIN = re.compile(r"\bmain\s*\(")
_MOST_COMPILED = 200


@dataclass(frozen=True)
class Commands:
    build: str = ""
    test: str = ""
    benchmark: str = ""
    tools: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()


def is_benchmark(name: str) -> bool:
    return bool(_BENCHMARK.fullmatch(name))


def is_test(name: str) -> bool:
    return bool(_TEST.fullmatch(name))


def guess_commands(files: Mapping[str, Listed], read: Read) -> Commands:
    if "Cargo.toml" in files:
        found = _cargo(files, read)
    elif makefile := next((name for name in ("Makefile", "makefile", "GNUmakefile") if name in files), None):
        found = _make(files, read(makefile))
    elif "CMakeLists.txt" in files:
        found = _cmake(files, read("CMakeLists.txt"))
    else:
        found = _compiler_alone(files, read)
    if script := _script(files, is_benchmark, read):
        found = _with_tool(replace(found, benchmark=script), script)
    if not found.test and (script := _script(files, is_test, read, endings=(".sh",))):
        found = _with_tool(replace(found, test=script), script)
    return found if found.test else _with_python_tests(found, files, read)


def _cargo(files: Mapping[str, Listed], read: Read) -> Commands:
    cargo = Commands("cargo build --release --offline", "cargo test --release --offline", tools=("cargo",))
    binaries = [PurePosixPath(path).stem for path in files if re.fullmatch(r"src/bin/[^/]+\.rs", path)]
    programs = [name for name in binaries if is_benchmark(name)]
    with suppress(tomllib.TOMLDecodeError, KeyError, TypeError):
        if "src/main.rs" in files:
            programs.append(str(tomllib.loads(read("Cargo.toml"))["package"]["name"]))
    return replace(cargo, benchmark=shlex.quote(f"target/release/{programs[0]}")) if programs else cargo


def _make(files: Mapping[str, Listed], makefile: str) -> Commands:
    rules = dict(re.findall(r"^(\w[\w./-]*)[ \t]*:(?!=)(.*(?:\n\t.*)*)", makefile, re.MULTILINE))

    def is_program(target: str) -> bool:
        return bool(re.search(rf"-o\s*(\$@|{re.escape(target)}(\s|$))", rules[target]))

    tests = [name for name in rules if name in ("test", "tests", "check")]
    test = "".join(f"make {name} && ./{name}" if is_program(name) else f"make {name}" for name in tests[:1])
    found = Commands("make" if _compilers(files) else "", test, tools=("make", *_compilers(files)))
    programs = [name for name in rules if is_program(name) and "." not in name and not is_test(name)]
    for name in (*filter(is_benchmark, programs), *filter(is_benchmark, rules), *programs):
        if name in programs:
            return replace(found, build=f"make {name}", benchmark=f"./{name}")
        if "." not in name:
            # Make would take a file or folder of that name for the finished target, and run nothing.
            is_also_a_path = any(path == name or path.startswith(f"{name}/") for path in files)
            phony = f" --eval .PHONY:{name}" if is_also_a_path else ""
            return replace(found, benchmark=f"make --silent{phony} {name}")
    return found


def _cmake(files: Mapping[str, Listed], lists: str) -> Commands:
    programs = [name for name in re.findall(r"add_executable\s*\(\s*([\w-]+)", lists) if not is_test(name)]
    programs.sort(key=lambda name: not is_benchmark(name))
    return Commands(
        build="cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build",
        test="ctest --test-dir build --output-on-failure" if "add_test" in lists else "",
        benchmark=f"build/{programs[0]}" if programs else "",
        tools=("cmake", "ctest", "make", "gcc", "g++"),
    )


def _compiler_alone(files: Mapping[str, Listed], read: Read) -> Commands:
    """Compile one program, preferably a benchmark, together with every source file that is no program."""
    sources = [path for path in files if path.endswith((*_C, *_CPP)) and not _lies_in(path, is_test)]
    mains = [path for path in sources[:_MOST_COMPILED] if _HAS_MAIN.search(read(path))]
    if not mains or len(sources) > _MOST_COMPILED:
        return Commands()
    main = min(mains, key=lambda path: not _lies_in(path, is_benchmark))
    compiler = _compilers(sources)[-1]
    folders = sorted({str(PurePosixPath(path).parent) for path in files if path.endswith((".h", ".hpp"))})
    words = [*(f"-I{folder}" for folder in folders), main, *(path for path in sources if path not in mains)]
    build = f"{compiler} -O2 -o measure {shlex.join(words)} -lm"
    return Commands(build, benchmark="./measure", tools=(compiler,))


def _compilers(paths: Iterable[str]) -> tuple[str, ...]:
    suffixes = {PurePosixPath(path).suffix for path in paths}
    if suffixes & set(_CPP):
        return ("gcc", "g++")
    return ("gcc",) if suffixes & set(_C) else ()


def _script(
    files: Mapping[str, Listed],
    is_wanted: Callable[[str], bool],
    read: Read,
    endings: tuple[str, ...] = tuple(_INTERPRETERS),
) -> str:
    """The command that runs the likeliest script. One that is called so comes before one in such a folder."""
    paths = [PurePosixPath(path) for path in files if _lies_in(path, is_wanted)]
    for path in sorted(paths, key=lambda path: (not is_wanted(path.name), len(path.parts), len(path.name))):
        if path.suffix in endings and not path.name.startswith("_"):
            program = _INTERPRETERS[path.suffix]
            if program == "sh" and "bash" in read(str(path)).partition("\n")[0]:
                program = "bash"
            # A script in a folder would not otherwise find the repository's own modules.
            search = f"PYTHONPATH={_python_path(files)} " if program == "python3" else ""
            return f"{search}{program} {shlex.quote(str(path))}"
        if not path.suffix and files[str(path)].mode != FILE:
            return shlex.quote(f"./{path}")
    return ""


def _with_python_tests(found: Commands, files: Mapping[str, Listed], read: Read) -> Commands:
    tests = [path for path in files if re.fullmatch(r"(.*/)?test_?[^/]*\.py", path)]
    if not tests:
        return found
    first, python = PurePosixPath(tests[0]), f"PYTHONPATH={_python_path(files)} python3"
    if "unittest" in (text := read(tests[0])):
        return replace(found, test=f"{python} -m unittest discover -s {shlex.quote(str(first.parent))}")
    if "pytest" in text or ("def test" in text and "__main__" not in text):
        return replace(found, test=f"{python} -m pytest -q -p no:cacheprovider", requirements=("pytest",))
    return replace(found, test=f"{python} {shlex.quote(tests[0])}")


def _python_path(files: Iterable[str]) -> str:
    return ".:src" if any(path.startswith("src/") for path in files) else "."


def _with_tool(found: Commands, command: str) -> Commands:
    program = command.partition(" ")[0]
    return replace(found, tools=(*found.tools, program)) if program in ("node", "ruby") else found


def _lies_in(path: str, is_wanted: Callable[[str], bool]) -> bool:
    return any(map(is_wanted, path.split("/")))

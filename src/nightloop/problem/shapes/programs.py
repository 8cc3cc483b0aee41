"""A solver that has a `build` and a `command`: the tools that it needs, and the files that a worker gets."""

import re
import shlex
from pathlib import Path, PurePosixPath

import orjson

from nightloop.problem.manifest import Commands
from nightloop.problem.solver import ENTRY, Solver

_ASSIGNMENT = re.compile(r"\w+=.*")
_QUOTED_OR_COMMENT = re.compile(r"""(\\.|'[^']*'|"(?:\\.|[^"\\])*")|(?<![^\s;])#.*""")
_BEFORE_A_COMMAND = {"env", "exec", "time", "if", "then", "elif", "else", "do", "while", "until", "!", "{"}
_IN_EVERY_SANDBOX = {
    *("python", "python3", "for", "fi", "done", "break", "continue", "exit", "wait", "trap", "eval"),
    *("cd", "set", "unset", "export", "read", "shift", "ulimit", "umask", "command"),
    *("case", "esac", "type", "hash", "alias", "unalias", "local", "readonly", "return", "getopts", "times"),
}
_CALLS = {"cargo": ("rustc", "cc"), "rustc": ("cc",), "cmake": ("make", "cc", "c++"), "javac": ("java",)}
"""The programs that a tool starts by itself."""
_COMPILERS = {
    ".c": ("cc", "gcc"),
    ".cc": ("c++", "g++"),
    ".cpp": ("c++", "g++"),
    ".cxx": ("c++", "g++"),
    ".rs": ("rustc", "cc"),
}


def runnable(solver: Solver, commands: Commands) -> Solver:
    """It is laid out as a repository is, so the lab's shell and profiler serve both."""
    driver = {
        ENTRY: Path(__file__).with_name("in_sandbox.py").read_bytes(),
        "plan.json": orjson.dumps({"build": commands.build, "command": commands.command}),
    }
    return Solver(driver | {f"tree/{path}": data for path, data in solver.files.items()})


def has_main(source: bytes) -> bool:
    return re.search(rb"\bmain\s*\(", source) is not None


def tools_for(commands: Commands, start: Solver) -> list[str]:
    """The programs that the commands name, and those that they will call in turn."""
    building = first_words(commands.build)
    words = [*building, *first_words(commands.command)]
    tools = [PurePosixPath(word).name for word in words if re.fullmatch(r"(/.*/)?\w[\w.+-]*", word)]
    tools += [called for tool in tools for called in _CALLS.get(tool, ())]
    # A makefile or a script does not show its compiler, but the source files do.
    if any(word in ("make", "sh", "bash") or word.startswith("./") for word in building):
        tools += [tool for path in start.files for tool in _COMPILERS.get(PurePosixPath(path).suffix, ())]
    return [tool for tool in tools if tool not in _IN_EVERY_SANDBOX]


def first_words(script: str) -> list[str]:
    """The program that each command of a shell script starts."""
    script = _QUOTED_OR_COMMENT.sub(lambda found: found[1] or "", script)
    lexer = shlex.shlex(script.replace("\\\n", " "), posix=True, punctuation_chars=";&|\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    found, expected = [], True
    previous = ""
    for word in lexer:
        if word and not word.strip(";&|\n"):
            expected = not previous.endswith((">", "<"))  # as in 2>&1
        elif expected and word not in _BEFORE_A_COMMAND and not _ASSIGNMENT.fullmatch(word):
            found.append(word.lstrip("("))
            expected = False
        previous = word
    return found

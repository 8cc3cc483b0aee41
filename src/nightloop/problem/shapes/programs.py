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
_WRAPPERS = {
    "env": ("-u", "--unset", "-C", "--chdir"),
    "exec": ("-a",),
    "nice": ("-n", "--adjustment"),
    "nohup": (),
    "setsid": (),
    "stdbuf": ("-i", "--input", "-o", "--output", "-e", "--error"),
    "taskset": (),
    "time": ("-f", "--format", "-o", "--output"),
    "timeout": ("-s", "--signal", "-k", "--kill-after"),
}
"""The programs that start another, each with its options that take the next word as their value."""
_WITH_AN_OPERAND = ("taskset", "timeout")
"""The wrappers that take a list of cores or a duration before the program."""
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
    """The program that each command of a shell script starts, and any wrapper such as `timeout`."""
    script = _QUOTED_OR_COMMENT.sub(lambda found: found[1] or "", script)
    lexer = shlex.shlex(script.replace("\\\n", " "), posix=True, punctuation_chars=";&|\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    commands: list[list[str]] = [[]]
    previous = ""
    for word in lexer:
        if not word or word.strip(";&|\n"):
            commands[-1].append(word)
        elif not previous.endswith((">", "<")):  # as in 2>&1
            commands.append([])
        previous = word
    return [program for words in commands for program in _programs(words)]


def _programs(words: list[str]) -> list[str]:
    """The wrappers of one command, and then the program that they start."""
    found = []
    while words:
        word, *words = words
        word = word.lstrip("(")
        if not word or _ASSIGNMENT.fullmatch(word):
            continue
        if word not in _BEFORE_A_COMMAND:
            found.append(word)
        # A relative path is the solver's own program, whatever it is called.
        name = PurePosixPath(word).name if word.startswith("/") else word
        if name in _WRAPPERS:
            while words and words[0].startswith("-"):
                words = words[2 if words[0] in _WRAPPERS[name] else 1 :]
            if name in _WITH_AN_OPERAND:
                words = words[1:]
        elif word not in _BEFORE_A_COMMAND:
            break
    return found

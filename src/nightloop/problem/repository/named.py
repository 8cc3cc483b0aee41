"""Finding the committed files that a shell command names. No candidate may change those of a benchmark."""

import os
import posixpath
import re
import shlex

from nightloop.problem.repository.git import SYMLINK, Tree

_MOST_LINKS = 40


def named_files(command: str, tree: Tree) -> set[str]:
    """Find the files that the command names.

    That includes paths after a `cd`, Python modules and the targets of links. When in doubt, it includes a
    file.
    """
    words = _words(command)
    modules = (name.replace(".", "/") for name in re.findall(r"-m\s*([\w.]+)", command))
    words |= {module + ending for module in modules for ending in (".py", "/__main__.py")}
    words |= {re.sub(r"^\$\{?\w+\}?/|^/", "", word) for word in words}
    folders = {"", *words} if "cd" in words else {""}
    return {_followed(posixpath.join(folder, word), tree) for folder in folders for word in words} & {*tree}


def _words(command: str) -> set[str]:
    """Split both with and without regard to quotes, since what is quoted may be a path or a command."""
    words = set(re.split(r"[\s;&|<>()='\"`]+", command))
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        quoted = set(lexer) - words - {command}
    except ValueError:  # an open quote
        return words
    return words.union(quoted, *map(_words, quoted))


def _followed(path: str, tree: Tree) -> str:
    reached, rest, links = "", path.split("/"), 0
    while rest and links < _MOST_LINKS:
        step = posixpath.normpath(posixpath.join(reached, rest.pop(0)))
        if (entry := tree.get(step)) and entry.mode == SYMLINK:
            rest, links = [*os.fsdecode(entry.data).split("/"), *rest], links + 1
        else:
            reached = step
    return reached

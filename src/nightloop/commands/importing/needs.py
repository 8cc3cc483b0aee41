"""Working out which packages and programs a task needs, by reading it."""

import ast
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import packages_distributions
from pathlib import PurePosixPath

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from nightloop.commands.importing.folder import TaskFolder
from nightloop.errors import UsageError

STOOD_IN = {"openevolve", "shinka", "shinka-evolve", "skydiscover"}
_PACKAGE_OF_MODULE = {
    "Bio": "biopython",
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "mpl_toolkits": "matplotlib",
    "pysat": "python-sat",
    "pywt": "PyWavelets",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "PyYAML",
    "z3": "z3-solver",
}
_WELL_KNOWN = {"jax", "optax", "torch", "pandas", "sympy", "networkx", "tqdm", "ortools", "shapely", "cvxpy"}
_TOOL_OF_SUFFIX = {
    ".c": "gcc",
    ".cc": "g++",
    ".cpp": "g++",
    ".f90": "gfortran",
    ".go": "go",
    ".java": "javac",
    ".jl": "julia",
    ".js": "node",
    ".lua": "lua",
    ".pl": "perl",
    ".r": "Rscript",
    ".rb": "ruby",
    ".rs": "rustc",
}
_TOOLS = {
    *_TOOL_OF_SUFFIX.values(),
    *("cc", "c++", "clang", "clang++", "cargo", "cmake", "make", "java", "jq", "ghc", "zig", "nvcc", "tclsh"),
    *("iverilog", "vvp", "yosys", "mlir-opt", "sqlite3", "wolframscript"),
}
_ALSO_NEEDED = {"cargo": ("rustc", "cc"), "rustc": ("cc",), "javac": ("java",)}
_STARTS_A_PROGRAM = re.compile(r"subprocess\.\w+|os\.(system|popen)|asyncio\.create_subprocess_\w+|Popen")


class Needs:
    def __init__(self, folder: TaskFolder, program: str, evaluator: str) -> None:
        self._folder, self._program, self._evaluator = folder, program, evaluator
        self._roots = list(dict.fromkeys([posixpath.dirname(evaluator), posixpath.dirname(program), ""]))
        self._script = _uncommented(folder.text(evaluator)) if evaluator.endswith(".sh") else ""
        mentioned = [name for name in folder.sizes if f"{posixpath.basename(name)}" in self._script]
        self._modules = self._reached([program, evaluator, *mentioned])
        self.ignored: list[str] = []

    def helpers(self) -> list[str]:
        """The task's modules that the program imports, unless they lead to the evaluator."""
        reached = self._reached([self._program])
        return [] if self._evaluator in reached else [name for name in reached if name != self._program]

    def requirements(self) -> list[str]:
        """Those that the task lists, or else its imports. A list often forgets a well-known import."""
        files = (posixpath.join(root, "requirements.txt") for root in self._roots)
        file = next((name for name in files if name in self._folder.sizes), None)
        listed = [*(self._listed(file) if file else ()), *self._installed_by_docker()]
        names = {canonicalize_name(Requirement(each).name) for each in listed}
        installed = packages_distributions()
        for module in self._foreign_modules():
            known = _PACKAGE_OF_MODULE.get(module) or next(iter(installed.get(module, ())), None)
            package = known or module
            is_listed = any(
                name.startswith(canonicalize_name(package).removesuffix("-headless")) for name in names
            )
            if not is_listed and (known or module in _WELL_KNOWN or not names):
                listed.append(package)
        return [each for each in dict.fromkeys(listed) if each != "numpy"]  # Every worker has NumPy.

    def tools(self) -> list[str]:
        words = set(re.findall(r"[\w+.-]+", self._script))
        for name in self._modules:
            if name != self._program:
                words.update(_commands_in(self._folder.syntax(name)))
        usual = _TOOL_OF_SUFFIX.get(PurePosixPath(self._program).suffix.lower())
        found = sorted(words & _TOOLS) or list(filter(None, [usual]))
        return list(dict.fromkeys([*found, *(each for tool in found for each in _ALSO_NEEDED.get(tool, ()))]))

    def unsupported(self) -> list[str]:
        """The parts of the three tools that the task imports, and that have no stand-in."""
        supported = r"\w+(\.evaluation)?(\.evaluation_result)?|shinka\.core(\.wrap_eval)?"
        modules = {module for name in self._modules for module, _ in _imports(self._folder.syntax(name))}
        theirs = (module for module in modules if module.partition(".")[0] in STOOD_IN)
        return sorted(module for module in theirs if not re.fullmatch(supported, module))

    def reads_the_mode(self) -> bool:
        """Whether evaluate.sh can tell `test` from `train`. Many ignore their second argument."""
        return bool(re.search(r"\$\{?[2@*]|\bshift\b|BASH_ARGV", self._script))

    def container_folder(self) -> str:
        folders = re.findall(r"(?im)^WORKDIR\s+(/\S*)", self._dockerfile())
        return str(folders[-1]).rstrip("/") if folders else "/benchmark"

    def _dockerfile(self) -> str:
        name = posixpath.join(self._roots[0], "Dockerfile")
        is_used = self._script and name in self._folder.sizes
        return _uncommented(self._folder.text(name)).replace("\\\n", " ") if is_used else ""

    def _installed_by_docker(self) -> Iterator[str]:
        for line in self._dockerfile().splitlines():
            if packages := re.fullmatch(r"RUN pip3? install ([^&;|]*)", line.strip()):
                words = re.sub(r"(-r|-i|-f|-c|--[\w-]*url)\s+\S+", "", packages[1]).split()
                yield from filter(_is_a_package, (word.strip("'\"") for word in words))
            elif re.match(r"RUN (?!chmod)|ENV ", line):
                self.ignored.append(f"Dockerfile: {' '.join(line.split())[:60]}")

    def _listed(self, file: str, outer: tuple[str, ...] = ()) -> Iterator[str]:
        for number, whole in enumerate(self._folder.text(file).replace("\\\n", " ").split("\n"), start=1):
            line = re.sub(r"(^|\s)#.*|\s--hash=\S+", "", whole).strip()
            inner = posixpath.normpath(
                posixpath.join(posixpath.dirname(file), line.removeprefix("-r").strip())
            )
            if line.startswith("-r") and inner in self._folder.sizes and inner not in outer:
                yield from self._listed(inner, (*outer, file))
            elif _is_a_package(line):
                yield line
            elif line.startswith(("-", ".", "/", "git+", "http")):
                self.ignored.append(f"{file}, line {number}")
            elif line and not _name_of(line):
                raise UsageError(
                    f"{self._folder.path / file}, line {number}: {line!r:.80} is not a requirement."
                )

    def _foreign_modules(self) -> list[str]:
        modules = set()
        for name in self._modules:
            for module, is_optional in _imports(self._folder.syntax(name)):
                modules.update([] if is_optional else [module.partition(".")[0]])
        own = {PurePosixPath(part).stem for name in self._modules for part in name.split("/")}
        # An evaluator may add one of the task's folders to its path.
        own |= {PurePosixPath(name).stem for name in self._folder.sizes if name.endswith(".py")}
        return sorted(modules - own - STOOD_IN - sys.stdlib_module_names - {""})

    def _reached(self, starts: Iterable[str]) -> list[str]:
        """These Python files, and the task's modules that they import."""
        reached = list(dict.fromkeys(name for name in starts if name.endswith(".py")))
        for name in reached:
            here = posixpath.dirname(name)
            for module in _imported_paths(self._folder.syntax(name)):
                for root in (here, *self._roots):
                    for ending in (".py", "/__init__.py"):
                        path = posixpath.join(root, module) + ending
                        if path in self._folder.sizes and path not in reached:
                            reached.append(path)
        return reached


def _imports(node: ast.AST, is_optional: bool = False) -> Iterator[tuple[str, bool]]:
    """Each imported module, and whether the code can do without it."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, is_optional) for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and not node.level:
        yield node.module or "", is_optional
    elif isinstance(node, ast.Try):
        caught = " ".join(ast.unparse(handler.type) for handler in node.handlers if handler.type)
        is_optional = is_optional or "ImportError" in caught or "ModuleNotFoundError" in caught
    elif isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test):
        is_optional = True
    for child in ast.iter_child_nodes(node):
        yield from _imports(child, is_optional)


def _imported_paths(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = getattr(node, "module", None)
            for alias in node.names:
                parts = f"{package}.{alias.name}".split(".") if package else alias.name.split(".")
                yield from ("/".join(parts[: end + 1]) for end in range(len(parts)))


def _commands_in(tree: ast.Module) -> Iterator[str]:
    """The words that may name a program, in a module that starts any."""
    if not any(_STARTS_A_PROGRAM.fullmatch(ast.unparse(node.func)) for node in _calls(tree)):
        return
    for node in ast.walk(tree):
        match node:
            case (
                ast.List([first, *_])
                | ast.Tuple([first, *_])
                | ast.Assign(_, first)
                | ast.Call(_, [first, *_])
            ):
                match first:
                    case ast.Constant(str(text)) | ast.JoinedStr([ast.Constant(str(text)), *_]):
                        yield from re.findall(r"^([\w+.-]+)(?:$| [-./]| $| run | build)", text)


def _calls(tree: ast.Module) -> Iterator[ast.Call]:
    return (node for node in ast.walk(tree) if isinstance(node, ast.Call))


def _uncommented(text: str) -> str:
    return re.sub(r"(?m)(^|\s)#.*", "", text)


def _name_of(requirement: str) -> str:
    with suppress(InvalidRequirement):
        return canonicalize_name(Requirement(requirement).name)
    return ""


def _is_a_package(requirement: str) -> bool:
    return _name_of(requirement) not in ("", *STOOD_IN)

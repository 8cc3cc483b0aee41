"""The lab of one problem, outside any run. It takes one tool call at a time, and stores the draft."""

import secrets
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from dataclasses import replace
from threading import Event, Lock
from typing import Any

from nightloop.authors.lab import toolbox
from nightloop.authors.lab.contract import Lab, Tool, ToolError, ToolResult
from nightloop.commands.mcp.tools import Read, Submit, Write
from nightloop.commands.mcp.workers import LazyPool
from nightloop.config.tables import did_you_mean
from nightloop.engine.cells.benches import bench_for
from nightloop.engine.cells.instances import Instances
from nightloop.engine.cells.keeper import Keeper
from nightloop.engine.setup.preflight import Setup
from nightloop.engine.setup.resolve import RunRequest, promoted_champion, resolve
from nightloop.engine.state.development import briefing
from nightloop.engine.state.history import History
from nightloop.engine.state.past import without_concealed
from nightloop.errors import MachineError, NightloopError
from nightloop.models.choice import ModelChoice
from nightloop.models.transports.registry import PRESETS
from nightloop.problem.records import read_records
from nightloop.problem.solver import Solver
from nightloop.search.development import Development, KnownSolver
from nightloop.search.quoting import one_line
from nightloop.store.best.titles import Credit
from nightloop.store.events import OUTSIDE
from nightloop.store.outside import Drafts, Submissions
from nightloop.store.workspace import Workspace

_NEED_A_RUN = ("ask",)
_WITHOUT_MODELS = {"provider": "tuner", "model": None, "mission": None}
_CLOSING_SECONDS = 1.0
_CREDIT = Credit(provider="submitted", idea="a draft that was tried through loop mcp", family=OUTSIDE)


class Session:
    def __init__(
        self, workspace: Workspace, problem: str, flags: Mapping[str, Any], on_note: Callable[[str], None]
    ) -> None:
        self._setup = setup = _read_setup(workspace, problem, flags)
        name = setup.problem.name
        self._pool = LazyPool(setup, on_note)
        self._drafts = Drafts(workspace, name)
        self._history = History(workspace, name)
        self._busy = Lock()
        self._cancelled = Event()
        found = self._drafts.get()
        self._handed_in = found if found and found.submitted else None
        """The draft that was submitted before this session began. There is no need to go on with it."""
        submit = Submit(Submissions(workspace, name), setup.guard, setup.problem.shape)
        left_out = _NEED_A_RUN if setup.library.sources else (*_NEED_A_RUN, "literature")
        shared = (tool for tool in toolbox.TOOLS.values() if tool.name not in left_out)
        tools: tuple[Tool[Any], ...] = (Read(), Write(), *shared, submit)
        self.tools = {tool.name: tool for tool in tools}

    def setup(self) -> Setup:
        """A run may promote another champion while the client stays connected."""
        setup = self._setup
        return replace(setup, promoted=promoted_champion(setup.workspace, setup.problem))

    def about_the_draft(self, setup: Setup) -> str:
        (parent, draft), (name, start) = self._parent_and_draft(setup), _starting_point(setup)
        if parent.hash != start.hash:
            return (
                f"The draft holds earlier work that was never submitted. It was not made from {name}, "
                "which it must now beat, and `try` compares it with an older solver."
            )
        if draft.hash != parent.hash:
            return f"The draft holds earlier changes to {name}, which were never submitted."
        return f"The draft starts as {name}."

    def call(self, name: str, arguments: str, cancelled: Event) -> ToolResult:
        """Use a tool. Whatever comes of it, the answer is text that may be shown to a model."""
        try:
            with self._busy, self._drafts.locked():
                self._cancelled = cancelled
                result = self._use(name, arguments, cancelled)
        except CancelledError:
            result = ToolResult("The call was cancelled.", failed=True)
        except (MachineError, OSError) as error:
            result = ToolResult(
                f"The machine failed, which says nothing about the draft: {error}", failed=True
            )
        except NightloopError as error:
            result = ToolResult(f"Error: {error}", failed=True)
        except Exception as error:  # noqa: BLE001 - the SDK would pass its message on without scrubbing it
            result = ToolResult(f"Error: nightloop itself failed with {error!r}", failed=True)
        text = self._setup.guard.scrub(result.text).encode(errors="replace").decode()
        # A file that was cut would be written back cut.
        is_whole = name == Read.name and not result.failed
        return ToolResult(text if is_whole else toolbox.shortened(text), failed=result.failed)

    def close(self) -> None:
        """End the call that is under way, and remove the workers. No call starts afterwards."""
        self._cancelled.set()
        self._busy.acquire(timeout=_CLOSING_SECONDS)
        self._pool.close()

    def _use(self, name: str, arguments: str, cancelled: Event) -> ToolResult:
        if name not in self.tools:
            name = one_line(name, 60)
            hint = did_you_mean(name, list(self.tools))
            raise ToolError(f"There is no tool {name!r}.{hint} You have: {', '.join(self.tools)}.")
        tool = self.tools[name]
        checked, lab = toolbox.read_arguments(tool, arguments), self._lab(cancelled)
        if cancelled.is_set():
            raise CancelledError
        if query := toolbox.outgoing_query(name, arguments, self.tools, self._setup.library):
            self._drafts.record_search({"type": "searching", "query": query})
        result = tool.use(checked, lab)
        if result.search:
            self._drafts.record_search({"type": "searched", "search": result.search.model_dump(mode="json")})
        if isinstance(tool, Submit):
            self._drafts.put(lab.parent, lab.draft, submitted=True)
            self._handed_in = None
        elif result.draft and result.draft.hash != lab.draft.hash and not cancelled.is_set():
            self._drafts.put(lab.parent, result.draft)
        return result

    def _lab(self, cancelled: Event) -> Lab:
        setup = self.setup()
        parent, draft = self._parent_and_draft(setup)
        targets = setup.chosen.development
        keeper = Keeper(setup.workspace, setup.problem)
        bench = bench_for(
            setup.problem, setup.instances, targets, setup.records, setup.seconds, self._pool, keeper, _CREDIT
        )
        bench.cancelled = cancelled
        seed = secrets.randbelow(2**31)
        return Lab(parent, draft, bench, self._known(setup), seed, self._keep_note, setup.library)

    def _parent_and_draft(self, setup: Setup) -> tuple[Solver, Solver]:
        stored, (_, start) = self._drafts.get(), _starting_point(setup)
        if stored is None or stored == self._handed_in or stored.files == stored.parent:
            return start, start
        parent, draft = map(self._drafts.blobs.solver, (stored.parent, stored.files))
        if stored.submitted and parent.hash != start.hash:
            return start, start
        return parent, draft

    def _known(self, setup: Setup) -> Development:
        memory, blobs = without_concealed(self._history.memory(), setup.guard), self._history.blobs
        named = {digest for one in memory.near_misses for digest in (one.solver, one.champion, *one.parents)}
        solvers = {
            solver.hash: KnownSolver(solver, None, may_show=setup.guard.may_show(solver), may_run=True)
            for solver in (setup.champion, *map(blobs.solver, filter(blobs.has_solver, named)))
        }
        return Development(briefing(setup, None), setup.champion.hash, solvers, memory)

    def _keep_note(self, text: str) -> None:
        self._history.keep_note(secrets.token_hex(16), self._setup.guard.scrub(text))


def _read_setup(workspace: Workspace, name: str, flags: Mapping[str, Any]) -> Setup:
    """Unlike a run's preflight this loads no instance, because that can take long."""
    problem = workspace.problem(name)
    request = RunRequest({**flags, **_WITHOUT_MODELS}, mode="research")
    resolved, targets = resolve(workspace, problem, request, None), workspace.targets(problem)
    # No model is called, but the guard should know the keys of any that a run might call.
    resolved = replace(resolved, choice=ModelChoice(providers=dict(PRESETS)))
    return Setup(
        workspace=workspace,
        problem=problem,
        **vars(resolved),
        files=(),
        targets=targets,
        chosen=targets.choose(resolved.settings.targets),
        instances=Instances(targets),
        roles={},
        records=read_records(problem, workspace.data(problem.name)),
    )


def _starting_point(setup: Setup) -> tuple[str, Solver]:
    if setup.promoted is None:
        for name, solver in setup.problem.challengers.items():
            return f"the bundled challenger {name}", solver
    return "the champion", setup.champion

"""The dashboard's pages, from the workspace as it is now."""

import math
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from nightloop.engine.results.verify import stored_problems
from nightloop.engine.state.run_state import RunState, read_state
from nightloop.errors import DamagedError
from nightloop.problem.solver import sha256
from nightloop.report.dashboard.problems import problem_view
from nightloop.report.html.rendering import Renderer
from nightloop.report.html.run_view import RunView
from nightloop.report.morning import Night, morning
from nightloop.report.outline import read_outlines
from nightloop.report.publication.proposal import proposal
from nightloop.report.publication.standing import standing
from nightloop.store.control import Control
from nightloop.store.ledger import Ledger
from nightloop.store.locks import holder
from nightloop.store.workspace import RunFolder, Workspace

TEMPLATES = Path(__file__).parent / "templates"
RECENT_RUNS = 12
RUNS_A_PAGE = 50
MORNING_LINES = 20


class Pages:
    def __init__(self, workspace: Workspace, last_night: Callable[[Workspace], Night | None]) -> None:
        self.workspace = workspace
        self.renderer = Renderer(workspace, TEMPLATES)
        self.token = secrets.token_urlsafe(24)
        """Only a page that we served knows it, and every button sends it."""
        self._last_night = last_night
        self._followed: tuple[RunFolder, Ledger, RunState] | None = None
        self._following = threading.Lock()

    def version(self) -> str:
        """A value that changes whenever a page may have changed. It is far cheaper to compute than a page."""
        home = self.workspace
        folders = home.run_folders()
        watched = [
            *(folder.ledger for folder in folders),
            *home.runs().glob("*/*.jsonl"),
            *home.best.glob("*/*"),
            *home.memory("any").parent.glob("*/*.json*"),
        ]
        facts: list[object] = [
            self.token,
            Control(home).paused,
            [holder(each.lock) for each in folders[-50:]],
        ]
        for path in watched:
            with suppress(OSError):  # replaced or pruned meanwhile
                facts.append((path, (stat := path.stat()).st_mtime_ns, stat.st_size))
        return sha256(repr(facts).encode())[:16]

    def overview(self) -> str:
        home = self.workspace
        runs = read_outlines(home, home.run_folders()).runs
        names = dict.fromkeys([*(run.problem for run in reversed(runs)), *stored_problems(home)])
        problems = [problem_view(home, name, [run for run in runs if run.problem == name]) for name in names]
        news = morning(home, self._last_night(home))
        return self._render(
            "overview.html",
            morning=news,
            sections=news.sections(MORNING_LINES),
            problems=problems,
            runs=runs[::-1][:RECENT_RUNS],
            count=len(runs),
        )

    def runs(self, page: int = 1) -> str | None:
        """Read only the runs of that page. The newest come first."""
        folders = self.workspace.run_folders()[::-1]
        last = max(math.ceil(len(folders) / RUNS_A_PAGE), 1)
        if not 1 <= page <= last:
            return None
        found = read_outlines(self.workspace, folders[(page - 1) * RUNS_A_PAGE : page * RUNS_A_PAGE])
        return self._render(
            "runs.html",
            runs=found.runs,
            unreadable=found.unreadable,
            count=len(folders),
            page=page,
            last=last,
        )

    def run(self, run_id: str, problem: str) -> str | None:
        """Return None unless the workspace has exactly that run, so a request can reach no other path."""
        folders = self.workspace.run_folders()
        folder = next((each for each in folders if (each.run_id, each.problem) == (run_id, problem)), None)
        if folder is None:
            return None
        running = holder(folder.lock) is not None
        with self._following:
            state = self._follow(folder) if running else read_state(folder)
            if state is None:
                return None
            view = RunView(self.workspace, folder, state, running=running, with_picture=True)
            return self._render("run.html", run=view, frame="frame.html")

    def approval(self, problem: str) -> str:
        publication = proposal(self.workspace, problem)
        return self._render(
            "approval.html",
            problem=problem,
            lines=[line for line in publication.lines() if line not in publication.warnings()],
            warnings=publication.warnings(),
            digest=publication.digest,
            standing=standing(self.workspace, problem),
        )

    def message(self, heading: str, words: str) -> str:
        return self._render("message.html", heading=heading, words=words)

    def _render(self, template: str, **values: object) -> str:
        paused, name = Control(self.workspace).paused, self.workspace.root.name
        return self.renderer.render(template, token=self.token, paused=paused, workspace=name, **values)

    def _follow(self, folder: RunFolder) -> RunState | None:
        """Read only what a live run has added since the last look."""
        followed, self._followed = self._followed, None
        if followed and followed[0] == folder:
            _, ledger, known = followed
            with suppress(DamagedError):  # it may be a new run of the same name; a fresh read will tell
                for entry in ledger.read():
                    known.apply(entry)
                self._followed = followed
                return known
        ledger = Ledger(folder.ledger)
        state = RunState.fold(ledger.read())
        self._followed = (folder, ledger, state) if state else None
        return state

"""Reading the titles from best/, where this run's cells, its lab and other runs all put their solutions."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from nightloop.engine.cells.keeper import Keeper
from nightloop.engine.setup.preflight import Setup
from nightloop.errors import DamagedError, UsageError
from nightloop.store.best.champions import Champions, HistoryEntry
from nightloop.store.best.finders import Finders
from nightloop.store.best.solutions import BestSolution, BestSolutions
from nightloop.store.best.titles import Title
from nightloop.store.blobs import Blobs


class StoredTitles:
    def __init__(self, setup: Setup, blobs: Blobs) -> None:
        self._setup = setup
        self._blobs = blobs
        self._champions = Champions(setup.workspace, setup.problem.name)
        self._known: dict[Path, tuple[tuple[int, ...], Title | None]] = {}
        self.finders = Finders(self._champions)

    def read(self) -> list[Title]:
        """The solution and the solver of each title are copied into the run's blobs."""
        titles = []
        for path in BestSolutions(self._champions).paths():
            with suppress(FileNotFoundError):  # another run's promotion is replacing the folder
                stat = path.stat()
                stamp = (stat.st_ino, stat.st_mtime_ns, stat.st_size)
                if path not in self._known or self._known[path][0] != stamp:
                    self._known[path] = stamp, self._title(path)
                titles.append(self._known[path][1])
        return list(filter(None, titles))

    def barred(self, solvers: set[str]) -> dict[str, str]:
        """Why an earlier night, or the user, has ruled out each of these solvers that is ruled out."""
        undone, reasons = _undone(self._champions.history()), {}
        for solver in sorted(solvers):
            if solver[:12] in undone:
                reasons[solver] = "it was rolled back"
            elif reason := self.finders.why_blocked(solver):
                reasons[solver] = reason
        return reasons

    def _title(self, path: Path) -> Title | None:
        """A solution counts only if the present rules accept it, and its target is not concealed."""
        setup = self._setup
        try:
            target = BestSolution.from_bytes(path.read_bytes(), path).target
            best = Keeper(setup.workspace, setup.problem).best(target, setup.instances.named(target))
        except (DamagedError, UsageError):  # `loop verify` reports these, and they must not end a night
            return None
        if best is None or target in setup.targets.concealed():
            return None
        credit = None
        with suppress(DamagedError):
            self._blobs.put_solver(self.finders.get(best.solver))
            credit = best.credit
        return Title(
            target=target,
            instance=best.instance,
            solver=best.solver,
            value=best.value,
            solution=self._blobs.put(best.answer),
            found_at=best.found_at,
            credit=credit,
        )


def _undone(history: Sequence[HistoryEntry]) -> set[str]:
    """The short hashes of the champions that a rollback went back over, and that have not returned since."""
    undone: set[str] = set()
    for number, entry in enumerate(history):
        if entry.action == "rolled_back":
            for earlier in reversed(history[:number]):
                if earlier.name == entry.name:
                    break
                undone.add(earlier.name.partition("-")[2])
        undone.discard(entry.name.partition("-")[2])
    return undone

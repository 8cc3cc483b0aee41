"""What the steps of a run work with."""

from nightloop.config.run import RunSettings
from nightloop.engine.cells.gpu_time import MeteredPool
from nightloop.engine.cells.in_flight import InFlight
from nightloop.engine.cells.jobs import Jobs
from nightloop.engine.lab.experiments import Experiments
from nightloop.engine.records.stored import StoredTitles
from nightloop.engine.setup.earlier_champions import EarlierChampions
from nightloop.engine.setup.preflight import Setup
from nightloop.engine.state.development import Observer
from nightloop.engine.state.past import Past
from nightloop.engine.state.recorder import Recorder
from nightloop.engine.state.run_state import RunState
from nightloop.engine.state.solvers import Solvers
from nightloop.models.budget import Budget
from nightloop.models.client import Client
from nightloop.store.budget import SharedBudget
from nightloop.store.events import Concluded, Ended, Event, Frozen
from nightloop.workers.pool import Pool


class Run:
    """The parts of one run. Each has one job, and is given only what that job needs."""

    def __init__(self, setup: Setup, recorder: Recorder, pool: Pool) -> None:
        self._recorder = recorder
        frozen, blobs = recorder.state.frozen, recorder.folder.blobs
        self.setup = setup
        self.folder = recorder.folder
        self.clock = recorder.clock
        self.past = Past(setup, frozen)
        self.solvers = Solvers(setup, frozen, blobs, self.past.history.blobs)
        self.earlier_champions = EarlierChampions(setup, frozen, self.solvers, blobs)
        self.stored_titles = StoredTitles(setup, blobs)
        self.in_flight = InFlight()
        if frozen.cell_size.gpus:
            pool = MeteredPool(pool, self.clock.gpu)
        self.jobs = Jobs(setup, recorder, self.solvers, pool, self.in_flight)
        self.experiments = Experiments(setup, frozen, pool, self.in_flight, self.clock.gpu)
        self.models = Client(setup.choice, self._budget(), setup.settings.call_budget, blobs, self.record)
        self.development = Observer(
            setup, frozen, recorder.state.race, self.past, self.solvers, blobs, self.clock
        )

    @property
    def state(self) -> RunState:
        return self._recorder.state

    @property
    def frozen(self) -> Frozen:
        return self.state.frozen

    @property
    def settings(self) -> RunSettings:
        return self.state.settings

    def record(self, event: Event) -> None:
        if isinstance(event, Concluded | Ended):
            self.count_gpu_time(final=True)
        self._recorder.record(event)

    def count_gpu_time(self, *, final: bool = False) -> None:
        """Bring the ledger's figure up to date. Nothing is measured once the run has concluded."""
        if self.clock.gpu.gpus and not self.state.concluded:
            reading = self.clock.gpu.reading(final=final)
            if reading != self.state.gpu_time:
                self._recorder.record(reading)

    def _budget(self) -> Budget:
        path = self.setup.settings.ledger
        shared = SharedBudget(self.setup.workspace.resolve(path)) if path else None
        return Budget(self.frozen.uid, self.state.limits.budget, shared)

"""Stand-ins for the worker processes. They call the test's own solvers directly, which takes no time."""

import random
from concurrent.futures import Future

import orjson

from nightloop.workers.pool import Answer, Environment, Failure, Outcome


class InlinePool:
    """Finishes each job as it is submitted, so results come in order and there is nothing to cancel."""

    environment = Environment(sandbox="process", image="inline", isolated=False)

    def __init__(self):
        self.cells = []
        self.faults = []
        """Errors to raise in place of the next jobs."""
        self.workers = 1

    def capacity(self):
        return self.workers

    def host_classes(self):
        return frozenset({"inline"})

    def submit(self, cells, host_class=None):
        future = Future()
        if self.faults:
            future.set_exception(self.faults.pop(0))
        else:
            future.set_result([self._run(cell) for cell in cells])
        return future

    def cancel(self, job):
        pass

    def close(self):
        pass

    def _run(self, cell):
        self.cells.append(cell)
        header, names = orjson.loads(cell.instance.data.partition(b"\n")[0]), {}
        keywords = {"start": header["start"]} if "start" in header else {}
        answers, failure = (), None
        try:
            exec(cell.solver.source, names)
            solution = names["solve"](header["values"], cell.seconds, cell.seed, **keywords)
            answers = () if solution is None else (Answer(0.01, orjson.dumps(solution)),)
        except Exception as error:  # noqa: BLE001 - a worker reports whatever a solver raises
            failure = Failure("crash", f"{type(error).__name__}: {error}")
        return Outcome(answers, len(answers), failure, 0.01, 0.02, "", "inline", "inline")


class ShuffledPool(InlinePool):
    """Has several workers, whose jobs finish in a seeded order and can be cancelled until they do.

    Jobs finish only when `finish_some` is called, so the order does not depend on how busy the machine is.
    """

    def __init__(self, seed):
        super().__init__()
        self.workers = 3
        self.left_running_at_close = 0
        self._random = random.Random(seed)
        self._unfinished = {}

    def submit(self, cells, host_class=None):
        job = _Job(self)
        self._unfinished[job] = cells
        return job

    def cancel(self, job):
        self._unfinished.pop(job, None)
        job.cancel()

    def close(self):
        self.left_running_at_close = len(self._unfinished)
        for job in list(self._unfinished):
            self.cancel(job)

    def finish_some(self):
        """Sometimes two jobs finish together, so that one can be cancelled while its result is waiting."""
        running = list(self._unfinished)[: self.workers]
        count = min(len(running), self._random.choice([1, 1, 2]))
        for job in self._random.sample(running, count):
            cells = self._unfinished.pop(job)
            if self.faults:
                job.set_exception(self.faults.pop(0))
            else:
                job.set_result([self._run(cell) for cell in cells])


class _Job(Future):
    """Whoever waits for this job's result lets the pool's jobs finish."""

    def __init__(self, pool):
        super().__init__()
        self._pool = pool

    def result(self, timeout=None):
        while not self.done():
            self._pool.finish_some()
        return super().result()

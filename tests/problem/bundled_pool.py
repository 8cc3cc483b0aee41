"""A stand-in for the worker processes that can run the bundled solvers, which need arrays and yield."""

import contextlib
import io

import numpy as np
import orjson

from nightloop.workers.pool import Answer, Outcome
from tests.pools import InlinePool


class BundledPool(InlinePool):
    def _run(self, cell):
        self.cells.append(cell)
        names = {}
        exec(cell.solver.source, names)
        with contextlib.redirect_stdout(io.StringIO()):
            *_, last = names["solve"](_unpacked(cell.instance.data), cell.seconds, cell.seed)
        answer = Answer(0.01, orjson.dumps(last, option=orjson.OPT_SERIALIZE_NUMPY))
        return Outcome((answer,), 1, None, 0.01, 0.02, "", "inline", "inline")


def _unpacked(data):
    stream = io.BytesIO(data)
    header = orjson.loads(stream.readline())
    instance = header["values"]
    for (*parents, key), dtype, shape in header["arrays"]:
        holder = instance
        for parent in parents:
            holder = holder[parent]
        holder[key] = array = np.empty(shape, dtype)
        stream.readinto(array)
    return instance

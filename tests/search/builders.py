"""Small made-up inputs for the search tests."""

from nightloop.search.memory import Attempt, Memory, remember

CHAMPION = "champion"


def attempt(solver, gain=0.0, **changes):
    fields = {
        "solver": solver,
        "label": solver,
        "provider": "script",
        "kind": "annealing",
        "idea": f"idea of {solver}",
        "parents": (CHAMPION,),
        "champion": CHAMPION,
        "outcome": "lost the screen",
        "failed": gain is None,
        "gain": gain,
        "gains": {},
        "cells": 8,
        "island": 0,
    }
    return Attempt(**fields | changes)


def memory_of(*attempts):
    memory = Memory()
    for each in attempts:
        memory = remember(memory, each)
    return memory

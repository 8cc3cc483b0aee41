"""From the supervisor's readings to the time that the machine, and not the solver, kept from a cell."""

from collections.abc import Mapping

from nightloop.store.measurements import ProcessorTime

SAMPLE_SECONDS = 0.1
"""How often the supervisor looks. A thread that ended may have run this long unseen."""


def processor_time(readings: Mapping[str, float], host_seconds: float) -> ProcessorTime | None:
    """Time is withheld only if the solver waited for one of its cores while other work had it.

    `host_seconds` is what the host spent on reading the solver's output, perhaps on the same core.
    """
    if not readings:
        return None
    ran, waited, stolen = readings["ran"], readings["waited"], readings["stolen"]
    busy = max(readings["wall"] - readings["idle"] - stolen, ran)
    on_its_behalf = readings["supervisor"] + host_seconds + SAMPLE_SECONDS * readings["threads_ended"]
    behind_others = max(0.0, min(waited, busy - ran - on_its_behalf))
    # A virtual machine loses time whoever is running, so the solver is charged only its own part.
    stolen_from_it = stolen * (ran + behind_others) / busy if busy else 0.0
    return ProcessorTime(
        ran=round(ran, 3),
        withheld=round(behind_others + stolen_from_it, 3),
        crowded=round(max(0.0, waited - behind_others - stolen), 3),
    )

"""Starting the servers that a run is sure to need, before it asks for anything."""

from collections.abc import Callable

from nightloop.engine.run import Run
from nightloop.models import routing
from nightloop.models.choice import ModelChoice
from nightloop.models.roles import REVIEWER
from nightloop.models.serving.place import ServerError
from nightloop.models.serving.servers import open_servers
from nightloop.store.control import Control
from nightloop.store.events import Ended


def wait_for_servers(run: Run, control: Control, on_note: Callable[[str], None]) -> None:
    """A failure ends the run before it has spent anything. Other servers start with their first call."""
    state, choice = run.state, run.models.choice
    if state.iterations >= run.setup.iterations or state.proposing_ended or state.concluded:
        return
    needed = _first_choices(choice)
    served = {name: each for name, each in choice.providers.items() if each.serve and name in needed}
    if not served:
        return
    try:
        reached = open_servers().reach(
            served, lambda: control.stopped or control.paused or run.clock.left() <= 0
        )
    except ServerError as error:
        run.record(Ended(status="provider_unavailable", detail=run.setup.guard.storable(str(error))))
        return
    if reached is None and run.clock.left() <= 0:
        on_note(f"The deadline came before the server of {' and '.join(served)} was ready.")


def _first_choices(choice: ModelChoice) -> set[str | None]:
    families = (choice.providers[author].family for author in choice.authors)
    reviewers = [routing.reviewer(choice, family, [], 0).provider for family in families]
    return {*choice.authors, *choice.by_role.values(), *([] if REVIEWER in choice.by_role else reviewers)}

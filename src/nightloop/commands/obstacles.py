"""What would stop a run once it has started, found without starting it or calling a model."""

from collections.abc import Iterator

from nightloop.engine.cells.isolation import require_room
from nightloop.engine.setup.preflight import Setup
from nightloop.errors import UsageError
from nightloop.models.context import fit
from nightloop.models.guard import PromptRefused, without_names
from nightloop.models.serving.checks import serving_obstacle
from nightloop.models.transports.contract import CallFailure, Request
from nightloop.models.transports.registry import open_transport
from nightloop.search.user_notes import read_notes
from nightloop.workers.sandboxes import SANDBOXES, diagnose


def obstacles(setup: Setup, prompt: str | None) -> list[str]:
    providers = _providers(setup) if setup.mode == "research" else ()
    return [*_sandbox(setup), *_room(setup), *providers, *(_contexts(setup, prompt) if prompt else ())]


def check_prompt_sources(setup: Setup) -> None:
    """Raise UsageError, naming the file, if the user's own text would have a prompt refused."""
    guard = setup.guard
    for source, text in _prompt_sources(setup):
        try:
            guard.check(text)
        except PromptRefused as error:
            names = [name for name in guard.concealed if without_names(text, [name], guard.shown) != text]
            what = f"the name of the concealed target {names[0]}" if names else error.what
            raise UsageError(
                f"No prompt can be sent, because {source} holds {what}. Take that out."
            ) from None


def _prompt_sources(setup: Setup) -> Iterator[tuple[str, str]]:
    workspace = setup.workspace
    for path in (workspace.notes, workspace.problem_notes(setup.problem.name)):
        yield workspace.portable(str(path)), read_notes(path)
    yield "the problem's brief.md", setup.problem.brief
    for name, table in workspace.config.roles.items():
        if table.prompt:
            yield str(table.prompt), setup.roles[name].prompt


def _providers(setup: Setup) -> Iterator[str]:
    for name, provider in setup.choice.providers.items():
        turns = 1 if setup.settings.turns == 1 else provider.turns
        transport = open_transport(provider.model_copy(update={"turns": turns}))
        if obstacle := serving_obstacle(setup.workspace, provider) or transport.check():
            yield f"{name}: {obstacle}"


def _contexts(setup: Setup, prompt: str) -> Iterator[str]:
    request = Request(purpose="generation", system="", prompt=prompt, timeout_seconds=0)
    for name in setup.choice.authors:
        if isinstance(too_long := fit(setup.choice.providers[name], request), CallFailure):
            yield f"{name}: {too_long.detail}"


def _room(setup: Setup) -> Iterator[str]:
    try:
        require_room(setup.workspace, setup.problem, setup.settings)
    except UsageError as error:
        yield str(error)


def _sandbox(setup: Setup) -> Iterator[str]:
    if setup.settings.cluster_address or setup.workspace.config.cluster:
        return  # Its cells run on other machines.
    wanted = "docker" if setup.problem.manifest.image else setup.settings.sandbox
    for name in SANDBOXES if wanted == "auto" else (wanted,):
        obstacle = diagnose(name)
        if obstacle is None:
            break
    else:
        yield f"The {name} sandbox cannot work: {obstacle}"
        return
    if name == "process":
        try:
            setup.require_isolation()
        except UsageError as error:
            yield str(error)

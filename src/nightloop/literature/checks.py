"""What can be said about the listed sources without searching them."""

from importlib.util import find_spec

from nightloop.store.workspace import Workspace

_CLIENTS = {"openalex": "pyalex", "arxiv": "arxiv"}


def literature_notices(workspace: Workspace) -> list[str]:
    """A search would say the same, but only after a model has been paid to ask."""
    return [
        f"{source} cannot be searched until you install its client: pip install 'nightloop[literature]'"
        for source in workspace.config.literature.sources
        if source in _CLIENTS and find_spec(_CLIENTS[source]) is None
    ]

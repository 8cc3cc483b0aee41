"""Leaving report.html in a run's folder."""

from nightloop.engine.state.run_state import RunState
from nightloop.files import write_atomically
from nightloop.report.outline import cache_outline
from nightloop.store.workspace import RunFolder, Workspace


def leave_page(workspace: Workspace, folder: RunFolder, state: RunState, *, with_picture: bool) -> str | None:
    """Write the page of a run that is not at work, unless it is up to date. Return what went wrong."""
    try:
        if not _is_up_to_date(folder):
            _write(workspace, folder, state, with_picture)
    except Exception as error:  # noqa: BLE001 - the page is only a view: nothing in it may undo a run
        return f"{folder.report.name} could not be written: {type(error).__name__}: {error}"
    return None


def _is_up_to_date(folder: RunFolder) -> bool:
    return folder.report.is_file() and folder.report.stat().st_mtime_ns > folder.ledger.stat().st_mtime_ns


def _write(workspace: Workspace, folder: RunFolder, state: RunState, with_picture: bool) -> None:
    from nightloop.report.html.rendering import Renderer
    from nightloop.report.html.run_view import RunView

    view = RunView(workspace, folder, state, running=False, with_picture=with_picture)
    write_atomically(folder.report, Renderer(workspace).render("run.html", run=view).encode())
    cache_outline(folder, view.outline)

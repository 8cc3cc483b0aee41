"""The roles of a run: the built-in ones, as loop.toml changes them, and the user's own."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from nightloop.authors.lab.toolbox import TOOLS
from nightloop.config.providers import ProviderSettings
from nightloop.config.roles import RoleSettings
from nightloop.config.run import RunSettings
from nightloop.config.settings import LAB_TURNS
from nightloop.config.tables import did_you_mean, read_text
from nightloop.errors import UsageError
from nightloop.models.choice import ModelChoice
from nightloop.models.roles import AUTHOR, BUILT_IN, REPAIRER, REVIEWER
from nightloop.search.briefing import LabTerms
from nightloop.search.user_notes import too_long
from nightloop.store.workspace import Workspace

MOST_DEPTH = 3
"""How long a chain of questions from one role to another may be."""

_WRITERS = (AUTHOR, REPAIRER)


@dataclass(frozen=True)
class Role:
    name: str
    prompt: str
    tools: tuple[str, ...]
    turns: int | None
    may_ask: tuple[str, ...]
    panel: tuple[str, ...]

    def terms(self, provider: ProviderSettings | None, settings: RunSettings) -> LabTerms | None:
        """What this role may use in the lab with this provider, or None if it answers in one reply."""
        usual = 1 if provider and provider.kind == "command" else LAB_TURNS
        for_a_candidate = settings.turns if self.name in _WRITERS else None
        turns = for_a_candidate or self.turns or (provider and provider.turns) or usual
        if turns == 1 or not self.tools:
            return None
        return LabTerms(self.tools, turns, settings.lab_budget, settings.lab_minutes, self.may_ask)


def roles_of(workspace: Workspace, *, has_references: bool = False) -> dict[str, Role]:
    """Read and check every role. Raises UsageError for a mistake in loop.toml."""
    built_in = dict.fromkeys(BUILT_IN, RoleSettings())
    tables = built_in | workspace.config.roles
    for name, table in tables.items():
        _check(name, table, tables)
    _check_depth(tables)
    reached = {other for table in tables.values() for other in (*table.may_ask, *table.panel)}
    if unused := sorted(tables.keys() - built_in.keys() - reached):
        raise UsageError(
            f"loop.toml: nothing would ever ask [roles.{unused[0]}].{did_you_mean(unused[0], built_in)} "
            "Name it in another role's `may_ask`, or in the reviewer's `panel`."
        )
    may_search = has_references or bool(workspace.config.literature.sources)
    return {name: _role(workspace, name, table, may_search) for name, table in tables.items()}


def role_notices(
    workspace: Workspace, roles: Mapping[str, Role], choice: ModelChoice, settings: RunSettings
) -> Iterator[str]:
    """Say where a table of loop.toml will do less than it seems to."""
    for name, table in workspace.config.roles.items():
        if table.prompt:
            yield from too_long(table.prompt, roles[name].prompt)
        own = [choice.by_role[name]] if name in choice.by_role else []
        for provider in own or (choice.authors if name == AUTHOR else choice.chain):
            has_use_for_turns = roles[name].tools and (table.tools or table.may_ask)
            if has_use_for_turns and not roles[name].terms(choice.providers[provider], settings):
                yield (
                    f"roles.{name} has one reply with {provider}, so it can use no tool and ask no role. "
                    "Give it more `turns`."
                )


def _role(workspace: Workspace, name: str, table: RoleSettings, may_search: bool) -> Role:
    usual = tuple(TOOLS) if name in _WRITERS else ()
    left_out = ("ask",) if may_search else ("ask", "literature")
    tools = [tool for tool in (usual if table.tools is None else table.tools) if tool not in left_out]
    if table.may_ask:
        tools.append("ask")
    prompt = read_text(workspace.resolve(table.prompt)) if table.prompt else ""
    panel = tuple(dict.fromkeys(table.panel))
    return Role(name, prompt, tuple(dict.fromkeys(tools)), table.turns, table.may_ask, panel)


def _check(name: str, table: RoleSettings, tables: Mapping[str, RoleSettings]) -> None:
    _require_known(f"roles.{name}.tools", table.tools or (), TOOLS)
    _require_known(f"roles.{name}.may_ask", table.may_ask, tables)
    _require_known(f"roles.{name}.panel", table.panel, tables.keys() - {REVIEWER})
    if table.panel and name != REVIEWER:
        raise UsageError(f"loop.toml: roles.{name}.panel cannot be set, as only the reviewer has a panel.")
    if "give_up" in (table.tools or ()) and name not in _WRITERS:
        raise UsageError(f"loop.toml: roles.{name} writes no candidate, so it cannot have the tool give_up.")
    if "ask" in (table.tools or ()) and not table.may_ask:
        raise UsageError(f"loop.toml: roles.{name} has the tool ask, so list whom it may ask in `may_ask`.")


def _require_known(key: str, names: Iterable[str], known: Iterable[str]) -> None:
    choices = sorted(known)
    for name in names:
        if name not in choices:
            hint = did_you_mean(name, choices)
            raise UsageError(
                f"loop.toml: {key} cannot hold {name!r}.{hint} Choose from {', '.join(choices)}."
            )


def _check_depth(tables: Mapping[str, RoleSettings]) -> None:
    try:
        order = list(
            TopologicalSorter({name: table.may_ask for name, table in tables.items()}).static_order()
        )
    except CycleError as error:
        circle = " asks ".join(reversed(error.args[1]))
        raise UsageError(f"loop.toml: roles may not ask each other in a circle, as in: {circle}.") from error
    depth: dict[str, int] = {}
    for name in order:
        depth[name] = max((depth[other] + 1 for other in tables[name].may_ask), default=0)
        if depth[name] > MOST_DEPTH:
            raise UsageError(
                f"loop.toml: the questions of roles.{name} go more than {MOST_DEPTH} roles deep."
            )

"""What a run would do and could cost, without doing any of it."""

from dataclasses import replace

from pydantic import BaseModel

from nightloop.authors.lab import toolbox
from nightloop.commands.obstacles import check_prompt_sources, obstacles
from nightloop.commands.worst_case import worst_case_usd
from nightloop.engine.lab.limits import TURN_BYTES
from nightloop.engine.launch import chosen_problem, prepare
from nightloop.engine.setup import submissions
from nightloop.engine.setup.preflight import Setup
from nightloop.engine.setup.resolve import RunRequest
from nightloop.engine.setup.roles import Role
from nightloop.engine.state import development
from nightloop.engine.state.history import History
from nightloop.engine.state.past import without_concealed
from nightloop.engine.state.run_state import RunState, read_state
from nightloop.engine.steps.proposing.calls import prompt_bytes
from nightloop.models.client import worst_case
from nightloop.models.prices import reservation
from nightloop.models.roles import AUTHOR, BUILT_IN, GENERATION
from nightloop.models.transports.contract import Request
from nightloop.problem.cell_size import CellSize
from nightloop.search.briefing import LabTerms
from nightloop.search.prompts import LAB_SYSTEM, generation_prompt, pull_request_prompt
from nightloop.store.budget import ROUNDING_USD
from nightloop.store.workspace import Workspace

_NO_ROOM_FOR_THE_LAB = "--call-budget is too small for a turn in the lab, so {} answers in one reply."


class CallPreview(BaseModel):
    provider: str
    model: str | None
    family: str
    asked_each_iteration: bool
    worst_case_usd: float
    price_known: bool


class RolePreview(BaseModel):
    name: str
    built_in: bool
    providers: list[str]
    """It is empty if routing chooses: another family for a review, and otherwise whoever wrote or asked."""
    turns: int
    tools: list[str]
    may_ask: list[str]
    panel: list[str]


class Preview(BaseModel):
    """What `loop run --dry-run --json` prints."""

    dry_run: bool = True
    problem: str
    mode: str
    champion_hash: str
    probe: bool
    """Whether this is a short run: its cells are shorter than those the champion was confirmed at."""
    target_set: str
    targets: tuple[str, ...]
    population: str
    seconds: float
    cell_size: CellSize
    gpu_minutes: float | None
    sandbox: str
    entrants: list[str]
    iterations: int
    policy: str
    calls: list[CallPreview]
    roles: list[RolePreview]
    lab_budget_usd: float
    lab_minutes: float
    budget_usd: float
    proposals_usd: float
    worst_case_usd: float
    prompt: str | None
    notices: list[str]
    obstacles: list[str]
    """What has to be put right before the run can do its work."""


def preview(workspace: Workspace, request: RunRequest) -> Preview:
    asked = request.asked(workspace)
    problem, run_id = chosen_problem(workspace, asked), asked.run_id
    earlier = read_state(workspace.run_folder(run_id, problem.name, asked.evidence_root)) if run_id else None
    setup, _ = prepare(workspace, problem, request, earlier)
    return preview_of(setup, earlier)


def preview_of(setup: Setup, earlier: RunState | None = None) -> Preview:
    mode = setup.mode
    proposes = bool(setup.choice.authors and setup.iterations)
    # Like the run, this judges from the prompt for a single reply whether the lab can be afforded.
    single = _first_prompt(setup, None) if proposes else ""
    offered = {name: _author_terms(setup, name) for name in setup.choice.authors if proposes}
    too_dear = [name for name, terms in offered.items() if terms and _lab_is_too_dear(setup, name, single)]
    labs = {name: terms for name, terms in offered.items() if terms and name not in too_dear}
    prompt = _first_prompt(setup, labs.get(setup.choice.authors[0])) if proposes else None
    sizes = {name: _first_request_bytes(prompt or "", labs.get(name)) for name in setup.choice.providers}
    calls = [
        CallPreview(
            provider=name,
            model=provider.model,
            family=provider.family,
            asked_each_iteration=name in setup.choice.authors,
            worst_case_usd=worst_case(provider, setup.settings.call_budget, sizes[name]),
            price_known=reservation(provider, sizes[name]) is not None,
        )
        for name, provider in setup.choice.providers.items()
    ]
    submitted = _submitted(setup, earlier)
    entrants = [*(name for name, _ in setup.files), *setup.problem.challengers, *submitted]
    return Preview(
        problem=setup.problem.name,
        mode=mode,
        champion_hash=setup.champion.hash,
        probe=setup.seconds < (setup.champion_seconds or 0),
        target_set=setup.chosen.name,
        targets=setup.chosen.development,
        population="" if setup.problem.hunts_records else setup.population().describe(),
        seconds=setup.seconds,
        cell_size=setup.problem.manifest.cell_size,
        gpu_minutes=setup.settings.gpu_minutes,
        sandbox=setup.settings.sandbox,
        entrants=entrants if mode == "research" else [],
        iterations=setup.iterations if mode == "research" else 0,
        policy=setup.choice.policy,
        calls=calls,
        roles=[_role(setup, role, too_dear) for role in setup.roles.values()] if prompt else [],
        lab_budget_usd=setup.settings.lab_budget,
        lab_minutes=setup.settings.lab_minutes,
        budget_usd=setup.settings.budget,
        proposals_usd=setup.iterations * sum(_candidate_usd(each, labs.get(each.provider)) for each in calls),
        worst_case_usd=worst_case_usd(setup, len(submitted)),
        notices=[*setup.notices(), *map(_NO_ROOM_FOR_THE_LAB.format, too_dear)],
        obstacles=obstacles(setup, prompt),
        prompt=prompt,
    )


def _author_terms(setup: Setup, provider: str) -> LabTerms | None:
    return setup.roles[AUTHOR].terms(setup.choice.providers[provider], setup.settings)


def _lab_is_too_dear(setup: Setup, provider: str, prompt: str) -> bool:
    limit, size = setup.settings.call_budget, len(prompt.encode()) + TURN_BYTES
    return bool(limit and worst_case(setup.choice.providers[provider], limit, size) > limit + ROUNDING_USD)


def _first_request_bytes(prompt: str, terms: LabTerms | None) -> int:
    """In the lab, the tools' descriptions are sent too."""
    if terms is None:
        return prompt_bytes(prompt)
    return Request(GENERATION.purpose, LAB_SYSTEM, prompt, 0, tools=toolbox.specs(terms.tools)).size


def _candidate_usd(call: CallPreview, terms: LabTerms | None) -> float:
    """In the lab, the reply that passes --lab-budget is followed by one more."""
    if not call.asked_each_iteration:
        return 0
    if terms is None:
        return call.worst_case_usd
    if terms.may_ask:
        return terms.usd + 2 * call.worst_case_usd
    return min(terms.turns * call.worst_case_usd, terms.usd + 2 * call.worst_case_usd)


def _role(setup: Setup, role: Role, too_dear: list[str]) -> RolePreview:
    choice = setup.choice
    own = [choice.by_role[role.name]] if role.name in choice.by_role else []
    providers = list(choice.authors) if role.name == AUTHOR else own
    in_the_lab = (name for name in providers or choice.chain if name not in too_dear)
    offers = (role.terms(choice.providers[name], setup.settings) for name in in_the_lab)
    turns = max((terms.turns for terms in offers if terms), default=1)
    return RolePreview(
        name=role.name,
        built_in=role.name in BUILT_IN,
        providers=providers,
        turns=turns,
        tools=list(role.tools) if turns > 1 else [],
        may_ask=list(role.may_ask) if turns > 1 else [],
        panel=list(role.panel),
    )


def _submitted(setup: Setup, earlier: RunState | None) -> list[str]:
    if earlier:
        return [entrant.name for entrant in earlier.frozen.entrants if entrant.origin == "submitted"]
    isolated = setup.settings.sandbox != "process"
    return [each.name for each, _ in submissions.available(setup, isolated=isolated, on_note=lambda _: None)]


def _first_prompt(setup: Setup, terms: LabTerms | None) -> str:
    check_prompt_sources(setup)
    history, champion = History(setup.workspace, setup.problem.name), setup.champion
    briefing = development.briefing(setup, setup.mission)
    briefing = replace(briefing, role_prompt=setup.roles[AUTHOR].prompt, lab=terms)
    if setup.revising:
        prompt = pull_request_prompt(briefing, champion, setup.revising.solver)
    else:
        prompt = generation_prompt(
            briefing,
            [champion],
            [],
            without_concealed(history.memory(), setup.guard),
            champion.hash,
            lambda digest: history.blobs.solver(digest) if history.blobs.has_solver(digest) else champion,
        )
    setup.guard.check(prompt)
    return prompt

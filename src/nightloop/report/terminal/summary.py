"""What the terminal shows when a run has ended, or would start."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from nightloop.commands.dry_run import Preview
from nightloop.engine.results.evaluation import TargetResult
from nightloop.engine.results.result import Launched
from nightloop.report import verdict
from nightloop.report.terminal.progress import candidates_table
from nightloop.report.text import counted, money, number, plain, short
from nightloop.report.values import Display
from nightloop.store.workspace import Workspace


@dataclass(frozen=True)
class Reported(Launched):
    workspace: Workspace


def run_summary(launched: Reported) -> RenderableType:
    state, result = launched.state, launched.result
    parts: list[RenderableType] = []
    if state and state.candidates:
        parts += [candidates_table(state), ""]
    if state and result.targets:
        parts += [_targets_table(Display(launched.workspace, result.problem).target_results(state)), ""]
    found = verdict.findings(state, launched.folder) if state else []
    headline = "bold green" if result.promoted else "bold"
    parts += [Text(plain(line).rstrip(), style="" if index else headline) for index, line in enumerate(found)]
    trouble = "" if result.exit_code == 0 else "bold red"
    parts += [Text(line, style="" if index else trouble) for index, line in enumerate(verdict.ending(result))]
    return Group(*parts)


def preview_summary(preview: Preview) -> RenderableType:
    lines = [
        f"Dry run on {preview.problem}: nothing is run, sent or written.",
        f"Champion   {short(preview.champion_hash)}",
        f"Targets    {preview.target_set}: {', '.join(preview.targets)}",
        f"Cells      {preview.seconds:g} s each{preview.cell_size.if_bigger}, sandbox {preview.sandbox}",
    ]
    if preview.cell_size.gpus:
        cap = (
            f"at most {preview.gpu_minutes:g} minutes"
            if preview.gpu_minutes
            else "no limit; --gpu-minutes sets one"
        )
        lines.append(f"GPU time   {cap}")
    if preview.mode == "research":
        asked = (
            " and ".join(call.provider for call in preview.calls if call.asked_each_iteration) or "the tuner"
        )
        confirms = "nothing: this is a short run" if preview.probe else f"on {preview.population}"
        if not preview.population:
            confirms = "nothing: in a record hunt, a verified solution is its own proof"
        lines += [
            f"Entrants   {', '.join(preview.entrants) or 'none'}",
            f"Proposals  {counted(preview.iterations, 'iteration')} of {asked}",
            f"Confirms   {confirms}",
        ]
    lines += _role_graph(preview)
    for call in preview.calls:
        basis = "at most" if call.price_known else "price unknown, so charged"
        lines.append(
            f"Call       {call.provider} ({call.model or call.family}): {basis} {money(call.worst_case_usd)}"
        )
    if preview.worst_case_usd:
        lines += [
            f"Worst case {money(preview.worst_case_usd)}, with every repair, revision, review and lesson.",
            f"Budget     {money(preview.budget_usd)}, which also bounds calls that fail and are charged.",
        ]
    else:
        lines.append("Worst case $0.00")
    lines += [f"Note       {notice}" for notice in preview.notices]
    lines += [f"PUT RIGHT  {obstacle}" for obstacle in preview.obstacles]
    prompt = ["The first prompt:", "", preview.prompt, ""] if preview.prompt else []
    return Text(plain("\n".join([*prompt, *lines])))


def _role_graph(preview: Preview) -> list[str]:
    """Draw each role that the run asks itself, and below it the roles that it can bring in."""
    roles = {role.name: role for role in preview.roles}

    def drawn(name: str, depth: int, link: str) -> Iterator[str]:
        role = roles[name]
        who = f" ({' and '.join(role.providers)})" if role.providers else ""
        how = f"up to {role.turns} replies, with {', '.join(role.tools)}" if role.tools else "one reply"
        yield f"{'  ' * depth}{link}{name}{who}: {how}"
        for other in role.may_ask:
            yield from drawn(other, depth + 1, "-> may ask ")
        for other in role.panel:
            yield from drawn(other, depth + 1, "+ on its panel, ")

    graph = [line for name in roles if roles[name].built_in for line in drawn(name, 0, "")]
    lines = [f"{'' if index else 'Roles':11}{line}" for index, line in enumerate(graph)]
    if any(role.tools for role in preview.roles):
        limits = f"{money(preview.lab_budget_usd)} and {preview.lab_minutes:g} minutes of cell time"
        lines.append(f"Lab        {limits} for each candidate, and then one reply to submit")
    return lines


def _targets_table(results: list[TargetResult]) -> Table:
    table = Table("target", box=None, header_style="dim", pad_edge=False)
    for heading in ("cells", "mean value", "best known", "gap"):
        table.add_column(heading, justify="right")
    for each in results:
        cells = f"{each.cells} ({each.failed} failed)" if each.failed else str(each.cells)
        gap = "-" if each.gap is None else f"{each.gap:.3%}"
        table.add_row(Text(each.target), cells, number(each.value), number(each.record), gap)
    return table

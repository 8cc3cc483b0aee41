"""The `history` tool, which looks up what was tried before."""

from pydantic import Field

from nightloop.authors.lab.contract import Arguments, Lab, ToolResult
from nightloop.search import archive
from nightloop.search.briefing import joined
from nightloop.search.memory import MAX_DIFF_BYTES, MAX_OUTPUT_BYTES, Archived
from nightloop.search.prompts.findings import describe
from nightloop.search.quoting import as_data

IN_DETAIL = 2
IN_BRIEF = 6
NOTES_SHOWN = 4


class HistoryArguments(Arguments):
    query: str = Field(
        "",
        max_length=1000,
        description="A few words, or an attempt's label to see more of it. Leave it empty for the newest.",
    )


class History:
    name = "history"
    description = (
        "Search the attempts of tonight and of earlier nights, and other authors' notes. "
        "It gives ideas, results, lessons, diffs and what the solvers printed."
    )
    arguments = HistoryArguments

    def use(self, arguments: HistoryArguments, lab: Lab) -> ToolResult:
        known, query = lab.known, arguments.query
        entries = archive.all_attempts(known)
        if entry := archive.labelled(entries, query):
            return ToolResult(_in_detail(entry, known.champion, MAX_DIFF_BYTES, MAX_OUTPUT_BYTES))
        found = archive.relevant_attempts(entries, query)
        notes = [f"- {note}" for note in archive.relevant_notes(known.past.notes, query)[:NOTES_SHOWN]]
        others = [
            describe(each.attempt, known.champion, by_target=False) for each in found[IN_DETAIL:][:IN_BRIEF]
        ]
        return ToolResult(
            joined(
                f"Attempts that match: {len(found)} of {len(entries)}.",
                "The best matches come first. Query a label to see more of one." if found else "",
                *(_in_detail(each, known.champion, 1500, 300) for each in found[:IN_DETAIL]),
                _quoted("Other matches:", "\n".join(others), 2500),
                _quoted("Notes from authors, which nobody has checked:", "\n".join(notes), 2500),
            )
        )


def _in_detail(entry: Archived, champion: str, diff_bytes: int, output_bytes: int) -> str:
    return joined(
        as_data(describe(entry.attempt, champion), max(diff_bytes // 2, 1200)),
        _quoted("Its diff from its parent:", entry.diff, diff_bytes),
        _quoted("What it printed in one run:", entry.output, output_bytes),
    )


def _quoted(title: str, text: str, limit: int) -> str:
    return f"{title}\n{as_data(text, limit)}" if text else ""

"""The `literature` tool, which searches the sources that the user has turned on."""

from pydantic import Field

from nightloop.authors.lab.contract import Arguments, Lab, ToolError, ToolResult
from nightloop.literature.showing import shown


class LiteratureArguments(Arguments):
    query: str = Field(
        pattern=r"\S",
        max_length=1000,
        description="A few keywords. To read more of a paper that was found, start with its [@key].",
    )


class Literature:
    name = "literature"
    description = (
        "Search papers and the user's references. It gives the best passages and abstracts. "
        "They are other people's claims, so measure an idea before you rely on it."
    )
    arguments = LiteratureArguments

    def use(self, arguments: LiteratureArguments, lab: Lab) -> ToolResult:
        library = lab.library
        if library is None or not library.sources:
            raise ToolError("Searching the literature is turned off.")
        if not library.outgoing(arguments.query):
            raise ToolError("The query holds no word that can be searched for. Give a few keywords.")
        findings = library.search(arguments.query, lab.bench.deadline, lab.bench.cancelled)
        search = findings.search
        if not search.answers:
            raise ToolError("No search has found a paper with that key. Search for its title instead.")
        failed = not findings.hits and len(search.failures) == len(search.answers)
        return ToolResult(shown(search, findings.hits, library.guard.scrub), failed=failed, search=search)

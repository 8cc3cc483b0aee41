"""Knows how models mark their thinking, which a server may leave in the text of a reply."""

import re
from collections import deque

from nightloop.models.markers import REPLACE, SEARCH

_TAG = r"(?i:(?:\w{1,12}[:_])?think(?:ing)?|thoughts?|reason(?:ing)?|scratchpad)"
_HARMONY_TURN = r"(?:<\|end\|>\s*)?(?:<\|start\|>assistant\s*)?"
_MARKS = [
    (rf"<{_TAG}>", rf"</{_TAG}>"),  # DeepSeek, Qwen, GLM, Seed, EXAONE and many more
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    (r"\[Start thinking\]", r"\[End thinking\]"),  # llama-cli
    ("<start_working_out>", "<end_working_out>"),  # Unsloth's recipes
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|channel>(?:thought)?", r"<channel\|>"),  # Gemma
    ("<unused94>", "<unused95>"),  # MedGemma
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Cohere
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"<\|think\|>", r"<\|content\|>"),  # Solar
    (  # gpt-oss, with and without its special tokens
        rf"{_HARMONY_TURN}<\|channel\|>analysis|\Aanalysis(?=[A-Z])",
        rf"{_HARMONY_TURN}<\|channel\|>final\s*(?:<\|constrain\|>\w+\s*)?<\|message\|>|assistantfinal",
    ),
    (r"^Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
    (r"\A\s*Thinking\.\.\.(?=\n(?s:.*)\.\.\.done thinking)", r"\.\.\.done thinking\."),  # `ollama run`
]
# These marks are ordinary words or tags, so they count only if the reply starts with them.
_IN_WORDS = re.compile(
    r"\A\s*(?:Here(?: is|'s) my thought process:.*?Here(?: is|'s) my response:"  # Granite
    r"|## Thinking\n.*?\n## Final Response"  # HuatuoGPT
    r'|<details type="reasoning".*?</details>)',  # Open WebUI
    re.DOTALL,
)
_MARK = re.compile(
    "|".join(f"(?P<open{row}>{start})|(?P<close{row}>{end})" for row, (start, end) in enumerate(_MARKS))
    + r"|(?:^ {0,3}|(?<=[>\]▷]))(?P<fence>`{3,}|~{3,}(?=[A-Za-z]|$))(?=(?P<language>[\w+-]*))"
    + r'|(?P<call>^TOOL: *\w+ *\{".*"\}$)'
    + r"|^(?=(?P<edit>[ \t*]*[<>+-]{3}.*))",
    re.MULTILINE,
)
_ANSWER_OPENS = re.compile(r"\s*(?:<answer>|<response>|<\|START_RESPONSE\|>|<\|begin_of_solution\|>)")
_ANSWER_CLOSES = re.compile(
    r"(?:</answer>|</response>|\[END FINAL RESPONSE\]|<\|(?:END_RESPONSE|end_of_solution|return|end)\|>)"
    r"(?:\s*<\|end\|>)?\s*\Z"
)


def without_thinking(text: str) -> str:
    """Returns the answer alone. A mark in a fenced file, an edit or a quotation is ordinary text.

    Some chat templates open the thinking themselves, so a reply may hold only the closing mark.
    """
    answer = _without_marked_parts(_IN_WORDS.sub("", text))
    if opened := _ANSWER_OPENS.match(answer):
        answer = answer[opened.end() :]
    return answer if answer == text else _ANSWER_CLOSES.sub("", answer)


class _Code:
    """Follows the fences and edits of a reply, to tell whether a place lies inside one."""

    def __init__(self, marks: list[re.Match[str]]) -> None:
        self._fences_left = sum(bool(mark["fence"]) for mark in marks)
        edits = (mark["edit"] for mark in marks if mark["edit"])
        self._edits_left = deque(line for line in edits if SEARCH.fullmatch(line) or REPLACE.fullmatch(line))
        self.start_again()

    def start_again(self) -> None:
        self._fences: list[str] = []
        self._in_edit = False

    def follow(self, mark: re.Match[str]) -> None:
        if fence := mark["fence"]:
            self._fences_left -= 1
            if self._fences and not mark["language"] and fence.startswith(self._fences[-1]):
                self._fences.pop()
            else:
                self._fences.append(fence)
        elif self._edits_left and mark["edit"] == self._edits_left[0]:
            self._in_edit = bool(SEARCH.fullmatch(self._edits_left.popleft()))

    @property
    def is_open(self) -> bool:
        """A block that is never closed does not count, since thinking often abandons a draft."""
        if self._in_edit and self._edits_left and REPLACE.fullmatch(self._edits_left[0]):
            return True
        spare = self._fences_left - len(self._fences)
        return bool(self._fences) and spare >= 0 and spare % 2 == 0


def _without_marked_parts(text: str) -> str:
    marks = list(_MARK.finditer(text))
    last_of_kind = {mark.lastgroup: mark.start() for mark in marks}
    code, length = _Code(marks), len(text.rstrip())
    kept: list[str] = []
    start, awaited = 0, ""
    for mark in marks:
        code.follow(mark)
        kind = mark.lastgroup or ""
        if not kind.startswith(("open", "close")) or _is_quoted(text, mark):
            continue
        if awaited:
            if kind == awaited:
                start, awaited = mark.end(), ""
                code.start_again()
        elif code.is_open:
            continue
        elif kind.startswith("open"):
            closing = kind.replace("open", "close")
            before = text[max(start, mark.start() - 80) : mark.start()].rpartition("\n")[2]
            if not before.strip() or last_of_kind.get(closing, -1) > mark.start():
                kept.append(text[start : mark.start()])
                awaited = closing
        elif start and mark.end() >= length:  # The model repeated its closing mark after the answer.
            return "".join([*kept, text[start : mark.start()]])
        elif not _is_in_a_sentence(text, mark):
            kept, start = [], mark.end()
            code.start_again()
    return "".join([*kept, "" if awaited else text[start:]])


def _is_quoted(text: str, mark: re.Match[str]) -> bool:
    before, after = text[max(mark.start() - 2, 0) : mark.start()], text[mark.end() : mark.end() + 1]
    return after in ("`", "'", '"') and before.endswith(after) and before != "``"


def _is_in_a_sentence(text: str, mark: re.Match[str]) -> bool:
    around = text[max(mark.start() - 2, 0) : mark.start()] + text[mark.end() : mark.end() + 2]
    return bool(re.fullmatch(r"[a-z] (?: [a-z]|[,.].?)", around, re.DOTALL))

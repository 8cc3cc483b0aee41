import pytest

from nightloop.models.thinking import without_thinking
from nightloop.models.transports.tool_lines import read_calls
from nightloop.search.replies import parse_review

FORMS = [
    "<think>{}</think>{}",
    "{}</think>{}",
    "{} </think> {}",
    "<think>a</think>{}</think>{}",
    "<think>I close with `</think>`.\n{}</think>{}</think>",
    "<THINKING>{}</THINKING>{}",
    "<thought>{}</thought>{}",
    "<reasoning>{}</reasoning>\n<answer>{}</answer>",
    "<think>{}</think><response>{}</response>",
    "<seed:think>{}</seed:think>{}",
    "<longcat_think>{}</longcat_think>{}",
    "[THINK]{}[/THINK]{}",
    "{}[/THINK]{}",
    "◁think▷{}◁/think▷{}",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
    "analysis{}assistantfinal{}",
    "<|channel>thought\n{}<channel|>{}",
    "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
    "<|begin_of_thought|>{}<|end_of_thought|>\n<|begin_of_solution|>{}<|end_of_solution|>",
    "Here is my thought process:\n{}\nHere is my response:\n{}",
    "Here are my reasoning steps:\n{}\n[BEGIN FINAL RESPONSE]\n{}\n[END FINAL RESPONSE]",
    "[Start thinking]\n{}\n[End thinking]\n{}",
    "<start_working_out>{}<end_working_out>{}",
    '<details type="reasoning" done="true">\n{}\n</details>\n{}',
    "## Thinking\n{}\n## Final Response\n{}",
    "<|channel|>analysis<|message|>{}<|end|><|channel|>final <|constrain|>code<|message|>{}",
    "Thinking...\n{}\n...done thinking.\n\n{}",
]
DRAFTS = [
    "Hm.\nTOOL: no\nVERDICT: flag",
    "Try\n```python\nx = 1\nNo.",
    "Try\n<<<<<<< SEARCH\nx\n=======\nNo.",
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("draft", DRAFTS)
def test_only_the_answer_counts(form, draft):
    answer = "TOOL: try\n```python\nx = 2\n```\nVERDICT: pass"
    reply = form.format(draft, answer)
    assert without_thinking(reply).strip() == answer
    assert [call.name for call in read_calls(reply)] == ["try"]
    assert parse_review(reply).verdict == "pass"


@pytest.mark.parametrize("opening", ["[THINK]", "◁think▷", "<|channel|>analysis<|message|>", "<seed:think>"])
def test_thinking_that_never_ends_leaves_no_answer(opening):
    assert without_thinking(f"{opening}Hm.\nVERDICT: pass") == ""


@pytest.mark.parametrize(
    "text",
    [
        '```python\nPROMPT = """\n<think>\nfirst\n</think>\n"""\n```',
        "````md\n```\n<reason>\nwhy\n</reason>\n```\n````",
        "<<<<<<< SEARCH\nx\n=======\n</think>\n>>>>>>> REPLACE",
        "It strips `</think>`, and the </think> tag is harmless.",
        "It looks for <think> in the text.",
        'TOOL: shell {"command": "grep -c a</think>b log"}',
        "Thinking...\nThat will do.",
    ],
)
def test_marks_in_code_and_quotations_stay(text):
    assert without_thinking(text) == text

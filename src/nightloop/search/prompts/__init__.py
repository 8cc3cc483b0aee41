"""Every prompt that a run sends. The text is in `templates/`, and is filled in from development data only."""

from nightloop.search.briefing import Briefing
from nightloop.search.prompts.building import (
    LAB_SYSTEM,
    MAX_PROMPT_BYTES,
    SYSTEM,
    Aim,
    generation_prompt,
    memory_sections,
    notes_sections,
    postmortem_prompt,
    pull_request_prompt,
    question_prompt,
    repair_prompt,
    retrospective_prompt,
    review_prompt,
    revision_prompt,
)
from nightloop.search.prompts.findings import informative_losers
from nightloop.search.prompts.profiles import TargetProfile

__all__ = [
    "LAB_SYSTEM",
    "MAX_PROMPT_BYTES",
    "SYSTEM",
    "Aim",
    "Briefing",
    "TargetProfile",
    "generation_prompt",
    "informative_losers",
    "memory_sections",
    "notes_sections",
    "postmortem_prompt",
    "pull_request_prompt",
    "question_prompt",
    "repair_prompt",
    "retrospective_prompt",
    "review_prompt",
    "revision_prompt",
]

"""Every prompt that a run sends. The text is in `templates/`, and is filled in from development data only."""

from nightloop.search.briefing import Briefing
from nightloop.search.prompts.building import (
    LAB_SYSTEM,
    MAX_PROMPT_BYTES,
    SYSTEM,
    generation_prompt,
    memory_sections,
    postmortem_prompt,
    question_prompt,
    repair_prompt,
    retrospective_prompt,
    review_prompt,
    revision_prompt,
)
from nightloop.search.prompts.findings import TargetProfile, informative_losers

__all__ = [
    "LAB_SYSTEM",
    "MAX_PROMPT_BYTES",
    "SYSTEM",
    "Briefing",
    "TargetProfile",
    "generation_prompt",
    "informative_losers",
    "memory_sections",
    "postmortem_prompt",
    "question_prompt",
    "repair_prompt",
    "retrospective_prompt",
    "review_prompt",
    "revision_prompt",
]

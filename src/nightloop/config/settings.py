"""Every setting of a run and of a study.

To add a setting, add one declaration here. That gives it a flag with its help, a key in loop.toml and in
a night's slots, a keyword of `nightloop.run`, and a place in the ledger. A default is always needed,
because ledgers that are already stored lack the new key. `declaring.Setting` lists what can be said.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

from nightloop.config.declaring import setting, settings_in

MODEL_ITERATIONS = 40
TUNER_ITERATIONS = 3
STUDY_ITERATIONS = 5
MOST_HYPOTHESES = 20
LAB_TURNS = 20
MOST_TURNS = 500


def _check_folder_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.+-]{0,99}", name):
        raise ValueError("it names a folder, so use up to 100 letters, digits, dots, dashes or underscores")


class RunDeclarations:
    """The settings of a run, in the order of `loop run --help`.

    Paths and addresses are not frozen: the ledger records what they lead to instead. Nor are the limits
    on money and time, which it keeps apart because a resumed run may raise them.
    """

    problem: str | None = setting(None, "What", "See `loop problems`.", "NAME")
    targets: tuple[str, ...] = setting((), "What", "Development or opt-in targets.", "A,B")
    eval_only: bool = setting(False, "What", "Verify and rerun the champion; call no provider.")
    candidate: tuple[Path, ...] = setting(
        (), "What", "Race this file or folder too. Repeatable.", "FILE", repeatable=True, frozen=False
    )
    refresh_records: bool = setting(False, "What", "Update the best known values first.", frozen=False)
    mission: Path | None = setting(
        None, "What", "Bind the run to a hypothesis and a budget.", "FILE", frozen=False
    )
    run_id: str | None = setting(
        None, "What", "Name the run. Repeat it to resume.", "ID", check=_check_folder_name, frozen=False
    )
    dry_run: bool = setting(False, "What", "Show the plan, first prompt and worst-case cost.", frozen=False)

    provider: str | None = setting(None, "Who", "A provider's name, paired or tuner.", "NAME")
    model: str | None = setting(None, "Who", "Use this one model.", "NAME")
    routing: str | None = setting(
        None, "Who", "Or ordered, auto, paired, NAME-only.", "POLICY", shown_default="scheduled"
    )
    model_chain: tuple[str, ...] = setting((), "Who", "The providers to use, best first.", "A,B")
    disable_family: tuple[str, ...] = setting(
        (), "Who", "Never call this family. Repeatable.", "NAME", repeatable=True
    )
    routing_override: bool = setting(
        False, "Who", "Record that the provider was chosen by hand.", hidden=True
    )
    tuner: bool = setting(False, "Who", "Run the tuner beside the models.")
    generation_mode: Literal["full", "diff"] = setting("full", "Who", "Ask for full files or a diff.", "MODE")
    max_generation_failures: int = setting(
        2, "Who", "Stop after N unusable iterations in a row; 0: never.", "N", ge=0
    )
    postmortem_limit: int = setting(3, "Who", "Losers that get a post-mortem.", "N", ge=0)
    postmortem_budget: float = setting(0.5, "Who", "For all post-mortems.", "USD", ge=0)

    turns: int | None = setting(
        None,
        "Lab",
        "Replies that one candidate may take; 1: no lab.",
        "N",
        ge=1,
        le=MOST_TURNS,
        shown_default=f"{LAB_TURNS}, or 1 for a command",
    )
    lab_budget: float = setting(5, "Lab", "For one candidate's replies.", "USD", ge=0)
    lab_minutes: float = setting(15, "Lab", "Cell time for one candidate's experiments.", "M", gt=0)

    iters: int | None = setting(
        None,
        "Limits",
        "Times each provider is asked.",
        "N",
        ge=0,
        shown_default=f"{MODEL_ITERATIONS}, or {TUNER_ITERATIONS} with the tuner alone",
    )
    budget: float = setting(30, "Limits", "For all calls.", "USD", ge=0, frozen=False)
    call_budget: float | None = setting(
        None, "Limits", "For one call.", "USD", gt=0, shown_default="one full reply"
    )
    ledger: Path | None = setting(
        None, "Limits", "Share --budget with other runs through this file.", "FILE", frozen=False
    )
    wall_minutes: float | None = setting(
        None, "Limits", "Minutes of work, over all resumes.", "M", gt=0, frozen=False
    )
    deadline_epoch: float | None = setting(None, "Limits", "End by this Unix time.", "T", gt=0, frozen=False)
    gpu_minutes: float | None = setting(
        None, "Limits", "GPU time for all cells, over all resumes.", "M", gt=0, frozen=False
    )
    plateau: int = setting(0, "Limits", "End proposing after N candidates with no new leader.", "N", ge=0)

    alpha: float = setting(0.01, "Gate", "The chance of a wrong promotion.", "P", gt=0, le=0.5)
    lifetime_alpha: float = setting(
        0.05, "Gate", "The same, over all nights against one champion.", "P", gt=0, le=0.5
    )
    thorough_pairs: int = setting(
        300, "Gate", "With a deadline, pairs that look for rare losses.", "N", ge=0, le=100_000
    )
    min_effect: float = setting(
        1e-4, "Gate", "The least gain worth promoting.", "GAIN", ge=0, shown_default="1e-4"
    )
    development_seeds: int = setting(3, "Gate", "Fewest seeds behind a finalist.", "N", ge=1, le=1000)
    seed_count: int = setting(3, "Gate", "Fewest seeds behind a confirmation or a rerun.", "N", ge=1, le=1000)
    screen_fraction: float = setting(
        0.25, "Gate", "Share of the targets in the first stage.", "F", gt=0, le=1
    )

    time: float | None = setting(
        None, "Where", "Seconds per cell.", "S", gt=0, le=7 * 86400, shown_default="the problem's"
    )
    workers: int | None = setting(
        None, "Where", "Cells at once.", "N", ge=1, shown_default="as many as fit", frozen=False
    )
    sandbox: Literal["auto", "docker", "bubblewrap", "apptainer", "process"] = setting(
        "auto", "Where", "docker, bubblewrap, apptainer or process.", "KIND"
    )
    allow_unisolated: bool = setting(
        False, "Where", "Let the process sandbox run any code, with your rights."
    )
    cluster_address: str | None = setting(
        None, "Where", "Run cells on this Dask scheduler.", "ADDRESS", frozen=False
    )
    evidence_root: Path | None = setting(
        None, "Where", "Keep runs here, in place of runs/.", "DIR", frozen=False
    )


class StudyDeclarations:
    """The settings that only a study has."""

    directions: int = setting(3, "What", "How many directions to ask for.", "N", ge=1, le=MOST_HYPOTHESES)
    checkpoint: bool = setting(False, "What", "Pause to let you keep, drop or add directions.")
    first_iters: int | None = setting(
        None,
        "Limits",
        "Iterations before a hypothesis must show promise.",
        "N",
        shown_default="a third",
        ge=1,
    )
    pdf: bool = setting(False, "What", "Also set the paper as a PDF.")


RUN = settings_in(RunDeclarations)

_NOT_FOR_REVISIONS = ("targets", "eval_only", "candidate", "refresh_records", "mission", "tuner")
_FOR_REVISIONS = RUN | {
    "iters": replace(RUN["iters"], shown_default="1"),
    "time": replace(RUN["time"], shown_default="as for the pull request"),
}
REVISE_FLAGS = tuple(each for name, each in _FOR_REVISIONS.items() if name not in _NOT_FOR_REVISIONS)

STUDY_FLAGS = (
    replace(RUN["problem"], help="Study this existing problem.", shown_default="the statement's"),
    *settings_in(StudyDeclarations).values(),
    replace(RUN["provider"], help="A provider's name, or paired."),
    RUN["model"],
    RUN["model_chain"],
    replace(RUN["budget"], help="For the whole study. It can be raised."),
    replace(RUN["iters"], help="The most iterations for a hypothesis.", shown_default=str(STUDY_ITERATIONS)),
    replace(RUN["wall_minutes"], help="Minutes of work for each hypothesis."),
    replace(RUN["alpha"], help="The chance of any wrong confirmation."),
    replace(RUN["min_effect"], help="The lowest threshold of a hypothesis."),
    RUN["time"],
    RUN["workers"],
    RUN["sandbox"],
    RUN["allow_unisolated"],
)

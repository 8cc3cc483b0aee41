"""The settings of one run."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from nightloop.config.tables import Table, validate


def _split_commas(value: object) -> object:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | Path) else value


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,99}", name):
        raise ValueError("it names a folder, so use up to 100 letters, digits, dots, dashes or underscores")
    return name


Names = Annotated[tuple[str, ...], BeforeValidator(_split_commas)]
FolderName = Annotated[str, AfterValidator(_folder_name)]


class RunSettings(Table):
    """One field per flag of `loop run`; its --help says what each means."""

    problem: str | None = None
    targets: Names = ()
    eval_only: bool = False
    candidate: Annotated[tuple[Path, ...], BeforeValidator(_listed)] = ()
    refresh_records: bool = False
    mission: Path | None = None
    run_id: FolderName | None = None
    dry_run: bool = False

    provider: str | None = None
    model: str | None = None
    routing: str | None = None
    model_chain: Names = ()
    disable_family: Names = ()
    routing_override: bool = False
    tuner: bool = False
    generation_mode: Literal["full", "diff"] = "full"
    max_generation_failures: int = Field(2, ge=0)
    postmortem_limit: int = Field(3, ge=0)
    postmortem_budget: float = Field(0.5, ge=0)

    iters: int | None = Field(None, ge=0)
    budget: float = Field(30, ge=0)
    call_budget: float | None = Field(None, gt=0)
    ledger: Path | None = None
    wall_minutes: float | None = Field(None, gt=0)
    deadline_epoch: float | None = Field(None, gt=0)
    plateau: int = Field(0, ge=0)

    alpha: float = Field(0.01, gt=0, le=0.5)
    min_effect: float = Field(1e-4, ge=0)
    development_seeds: int = Field(3, ge=1, le=1000)
    seed_count: int = Field(3, ge=1, le=1000)
    screen_fraction: float = Field(0.25, gt=0, le=1)

    time: float | None = Field(None, gt=0, le=7 * 86400)
    workers: int | None = Field(None, ge=1)
    sandbox: Literal["auto", "docker", "bubblewrap", "apptainer", "process"] = "auto"
    allow_unisolated: bool = False
    cluster_address: str | None = None
    evidence_root: Path | None = None

    def overridden(self, values: Mapping[str, Any]) -> "RunSettings":
        """These settings with `values` on top. A mistake in them is named as a flag."""
        given = {key: getattr(self, key) for key in self.model_fields_set & RunSettings.model_fields.keys()}
        return validate(RunSettings, {**given, **values}, flag_name)


def flag_name(key: str) -> str:
    return "--" + key.split(".")[0].removesuffix("_address").replace("_", "-")

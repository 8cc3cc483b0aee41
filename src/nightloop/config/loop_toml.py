"""loop.toml: defaults for every run, and the tables that no flag sets."""

from pathlib import Path

from pydantic import Field

from nightloop.config.cluster import ClusterSettings
from nightloop.config.literature import LiteratureSettings
from nightloop.config.night import NightSettings
from nightloop.config.providers import ProviderSettings
from nightloop.config.roles import RoleSettings
from nightloop.config.run import Names, RunSettings
from nightloop.config.tables import Table


class OwnInstances(Table):
    """A `[problems.NAME]` table: the user's instances in place of the problem's."""

    instances: Path
    development: Names = ()
    confirmation: Names = ()
    options: dict[str, str] = Field(default_factory=dict)


class Config(RunSettings):
    providers: dict[str, ProviderSettings] = Field(default_factory=dict)
    roles: dict[str, RoleSettings] = Field(default_factory=dict)
    night: NightSettings | None = None
    cluster: ClusterSettings | None = None
    literature: LiteratureSettings = LiteratureSettings()
    problems: dict[str, OwnInstances] = Field(default_factory=dict)

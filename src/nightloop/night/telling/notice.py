"""Sending the morning's report by mail or chat, through apprise. No message here quotes a URL."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from nightloop.config.night import NightSettings
from nightloop.config.secrets import configured_secrets, redact
from nightloop.errors import NightloopError
from nightloop.night.record import NightSummary
from nightloop.night.telling.wording import summary_lines
from nightloop.report.morning import morning
from nightloop.report.text import plain
from nightloop.store.workspace import Workspace

if TYPE_CHECKING:
    from apprise import Apprise


@dataclass
class Recipients:
    services: list[tuple[str, "Apprise"]] = field(default_factory=list, repr=False)
    """Each with the name of its kind, such as Slack."""
    faults: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        names = ", ".join(name for name, _ in self.services)
        return [f"Notice     to {names}", *self.faults] if names else self.faults


def recipients(settings: NightSettings, variables: Mapping[str, str]) -> Recipients:
    """Read the URLs, and send nothing."""
    found = Recipients()
    sources = {
        f"Entry {number} of notify_urls": url.get_secret_value()
        for number, url in enumerate(settings.notify_urls, 1)
    }
    if name := settings.notify_urls_env:
        if variables.get(name, "").strip():
            sources[f"The variable {name}"] = variables[name]
        else:
            found.faults.append(
                f"{name} is not set, so it gives no URL for a notice. Set it in the env_file."
            )
    if not sources:
        return found
    try:
        from apprise import Apprise
    except ImportError:
        return Recipients(faults=["A notice needs apprise: pip install 'nightloop[notify]'"])
    for source, urls in sources.items():
        parsed = Apprise()
        if not parsed.add(urls) or not len(parsed):
            found.faults.append(f"{source} holds a URL that apprise does not accept.")
        found.services += [(str(service.service_name), Apprise(service)) for service in parsed]
    return found


def send_notice(workspace: Workspace, night: NightSummary, to: Recipients) -> list[str]:
    """Return what went wrong. A failure here never changes the night's result."""
    if not to.services:
        return to.faults
    title, body, kind = _notice(workspace, night)
    troubles = list(to.faults)
    for name, service in to.services:
        if not service.notify(body=body, title=title, notify_type=kind, body_format="text"):
            troubles.append(
                f"The notice by {name} was not delivered. Try its URL with: apprise -vv -b test URL"
            )
    return troubles


def _notice(workspace: Workspace, night: NightSummary) -> tuple[str, str, str]:
    lines, headline, troubled = summary_lines(night, workspace), "The night has ended", True
    try:
        news = morning(workspace, night)
    except (NightloopError, OSError) as error:
        lines.append(f"There is no report: {error}")
    else:
        lines, headline = [*news.lines(whole=True), "", *lines], news.headline
        troubled = bool(news.failed) or news.has_doubts
    secrets = configured_secrets(workspace.config.providers.values())
    body = workspace.portable(redact(plain("\n".join(lines)), secrets))
    body = body.replace("@", "@\N{ZERO WIDTH SPACE}")  # A model's words must not summon a whole channel.
    kind = "failure" if night.exit_code else "warning" if troubled else "success"
    return f"nightloop: {plain(headline)}", body, kind

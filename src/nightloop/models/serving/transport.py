"""The transport of a served provider: the usual one, at wherever its server is by then."""

from dataclasses import dataclass
from threading import Event

from nightloop.config.providers import ProviderSettings
from nightloop.models.serving.place import ServerError
from nightloop.models.serving.servers import Servers
from nightloop.models.transports.contract import CallFailure, Reply, Request
from nightloop.models.transports.failures import CANCELLED
from nightloop.models.transports.registry import open_transport


@dataclass(frozen=True)
class ServedTransport:
    servers: Servers
    name: str
    settings: ProviderSettings

    def check(self) -> str | None:
        return None

    def end(self, conversation: str) -> None:
        """Nothing is kept between requests."""

    def call(self, request: Request, cancel: Event) -> Reply:
        """The wait for a server has limits of its own, so the request's timeout begins after it."""
        try:
            reached = self.servers.reach({self.name: self.settings}, cancel.is_set)
        except ServerError as error:
            # Routing does not ask a provider again after a failure that begins with these words.
            return Reply(failure=CallFailure("unreachable", f"cannot start it. {error}"), cost_usd=0.0)
        if reached is None:
            return Reply(failure=CANCELLED, cost_usd=0.0)
        return open_transport(reached[self.name]).call(request, cancel)

"""Asking a new server whether it is ready, and finding out who else could use it. No text is generated."""

import ipaddress

import httpx2
import psutil

from nightloop.models.serving.place import ServerError

_SECONDS = 5.0
_REFUSALS = (401, 403)


def is_ready(root: str, key: str) -> bool:
    """llama.cpp answers 503 while it loads its model, and vLLM does not answer at all."""
    statuses = {_status("GET", f"{root}{path}", key) for path in ("/health", "/v1/models")}
    if key and statuses.intersection(_REFUSALS):
        raise ServerError("refused the key that was made for it. Check 'key_env', and set no other key.")
    return 200 in statuses and not statuses & {503, None}


def demands_key(root: str) -> bool:
    """llama.cpp lists its models to anyone, so an empty request for a reply is tried too."""
    requests = (("GET", "/v1/models"), ("POST", "/v1/chat/completions"))
    return any(_status(method, f"{root}{path}") in _REFUSALS for method, path in requests)


def open_addresses(port: int) -> list[str]:
    """The addresses of this machine, other than loopback, at which this port is listened on."""
    try:
        sockets = psutil.net_connections("tcp")
    except psutil.AccessDenied as error:
        raise ServerError("needs a key, as this system hides where it listens. Set 'key_env'.") from error
    addresses = (each.laddr for each in sockets if each.status == psutil.CONN_LISTEN)
    hosts = (address[0] for address in addresses if address and address[1] == port)
    return [host for host in hosts if not ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback]


def _status(method: str, url: str, key: str = "") -> int | None:
    headers = {"authorization": f"Bearer {key}"} if key else {}
    body: dict[str, str] | None = {} if method == "POST" else None
    try:
        with httpx2.stream(method, url, headers=headers, json=body, timeout=_SECONDS, trust_env=False) as got:
            return got.status_code
    except httpx2.HTTPError:
        return None

"""The user's pip settings, in uv's terms. uv does not read them, and pip itself may not be installed."""

import configparser
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from nightloop.errors import UsageError

# An address can hold a password, so none goes on a command line, where other users could read it.
_VARIABLES = {
    "index-url": ["UV_DEFAULT_INDEX"],
    "extra-index-url": ["UV_INDEX"],
    "trusted-host": ["UV_INSECURE_HOST"],
    "constraint": ["UV_CONSTRAINT"],
    "proxy": ["HTTP_PROXY", "HTTPS_PROXY"],
    "retries": ["UV_HTTP_RETRIES"],
}
_FILE_VARIABLES = {"cert": "SSL_CERT_FILE", "client-cert": "SSL_CLIENT_CERT"}
_ADDRESS = re.compile(r"\b[a-z][a-z0-9+]*://[^\s`]*[^\s`).,]")


@dataclass(frozen=True)
class PipSettings:
    values: dict[str, str]

    @classmethod
    def read(cls) -> "PipSettings":
        """As for `pip install`: variables win over [install], which wins over [global]."""
        sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
        for path in _files():
            parser = configparser.RawConfigParser()
            try:
                parser.read(path, encoding="utf-8-sig")
            except (configparser.Error, UnicodeError) as error:  # its message could quote a password
                raise UsageError(
                    f"pip's settings in {path} cannot be read: {type(error).__name__}."
                ) from None
            for name in sections.keys() & parser.sections():
                sections[name] |= {_key(key): value for key, value in parser.items(name)}
        variables = {_key(name[4:]): value for name, value in os.environ.items() if name.startswith("PIP_")}
        in_order = [*sections["global"].items(), *sections["install"].items(), *variables.items()]
        return cls({key: value.strip() for key, value in in_order if value.strip()})

    def variables(self) -> dict[str, str]:
        found = {name: " ".join(self._list(key)) for key, names in _VARIABLES.items() for name in names}
        found["SSL_CERT_FILE"] = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE", "")
        for key, name in _FILE_VARIABLES.items():
            if key in self.values:
                found[name] = self._existing_file(key)
        # pip takes a file or a folder in one setting, and uv has a variable for each.
        if found["SSL_CERT_FILE"] and Path(found["SSL_CERT_FILE"]).is_dir():
            found["SSL_CERT_DIR"] = found.pop("SSL_CERT_FILE")
        found["UV_HTTP_TIMEOUT"] = self.values.get("timeout", "").partition(".")[0]
        # pip passes over a folder that is not there, where uv would stop.
        links = [each if "://" in each else str(Path(each).expanduser()) for each in self._links()]
        found["UV_FIND_LINKS"] = ",".join(each for each in links if "://" in each or Path(each).exists())
        return {name: value for name, value in found.items() if value}

    def arguments(self) -> list[str]:
        arguments = ["--index-strategy", "unsafe-best-match"]  # pip takes the best version of all its indexes
        if self._is_on("no-index"):
            arguments.append("--no-index")
        if self._is_on("pre"):
            arguments.append("--prerelease=allow")
        if self.values.get("keyring-provider") == "subprocess":
            arguments.append("--keyring-provider=subprocess")
        for key in ("only-binary", "no-binary"):
            arguments += [f"--{key}={each}" for each in self._list(key)]
        return arguments

    def without_addresses(self, text: str) -> str:
        """An error may be stored with a run, so it must not tell where the index is or how to log in."""
        addresses = _ADDRESS.findall(" ".join([text, *self.values.values()]))
        text = _ADDRESS.sub("<address>", text)
        for word in " ".join(self.values.values()).split():
            if "@" in word:  # An address with a login, even if it is mistyped.
                text = text.replace(word, "<address>")
        for parts in (urlsplit(re.sub(r"[\[\]]", "", address)) for address in addresses):
            for secret in filter(None, (parts.password, unquote(parts.password or ""), parts.hostname)):
                text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "<hidden>", text)
        return text

    def _existing_file(self, key: str) -> str:
        path = Path(self.values[key]).expanduser()
        if not path.exists():
            raise UsageError(f"pip's setting {key} names {path}, which does not exist.")
        return str(path)

    def _links(self) -> list[str]:
        """They are separated by spaces, unless the whole value is the name of one folder."""
        whole = self.values.get("find-links", "")
        return [whole] if whole and os.path.isdir(whole) else whole.split()  # noqa: PTH112 - never raises

    def _list(self, key: str) -> list[str]:
        return self.values.get(key, "").split()

    def _is_on(self, key: str) -> bool:
        return self.values.get(key, "").lower() in ("1", "y", "yes", "t", "true", "on")


def _key(name: str) -> str:
    key = name.lower().replace("_", "-").removeprefix("--")
    return "timeout" if key == "default-timeout" else key


def _files() -> list[Path]:
    """pip's files, in the order in which it reads them."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    folders = [*(f"{each}/pip" for each in shared), "/etc", "/Library/Application Support/pip"]
    if not (chosen and Path(chosen).exists()):
        own = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
        folders += ["~/.pip", f"{own}/pip", "~/Library/Application Support/pip"]
    files = [Path(folder, "pip.conf").expanduser() for folder in (*folders, sys.prefix)]
    return [*files, Path(chosen)] if chosen else files

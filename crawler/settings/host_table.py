"""The `[hosts."name"]` tables of the config file. A message may name a key, but never a value."""

import base64
import difflib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from crawler.fetch.host_settings import Host, HostSettings
from crawler.fetch.http.header_parsing import CONTROL, is_field
from crawler.fetch.network.endpoint import endpoint_of
from crawler.fetch.network.proxies import Proxy
from crawler.fetch.network.tls import Tls
from crawler.settings.login_form_table import parse_login_form
from webbase import UsageError, urls

_KEYS = (
    *("user", "password", "auth", "digest", "login_form", "token", "headers", "cookies"),
    *("ca", "cert", "key", "key_password", "verify", "proxy", "robots"),
)
_SPELLINGS = {key: key for key in _KEYS} | {
    "username": "user",
    "bearer": "token",
    "bearer_token": "token",
    "cookie": "cookies",
    "ca_file": "ca",
    "ca_bundle": "ca",
    "client_cert": "cert",
    "client_key": "key",
    "passphrase": "key_password",
    "verify_tls": "verify",
}
_NAME = re.compile(r"(\[[^\]]+\]|[^\s:/?#@*\\\[\]]+)(?::([0-9]{1,5}))?")
_FRAMING_HEADERS = ("content-length", "transfer-encoding")


def parse_hosts(table: Mapping[str, object], folder: Path) -> HostSettings:
    """Read the `hosts` table of a config file in `folder`. Raises UsageError."""
    if not isinstance(table, Mapping):
        raise UsageError('hosts must hold tables, such as [hosts."example.org"]')
    tables: dict[tuple[str, int | None], _HostTable] = {}
    for name, values in table.items():
        place = _place(name)
        if place in tables:
            raise UsageError(f'[hosts."{name}"] names the same host as an earlier table')
        tables[place] = _HostTable(name, values, folder)
    return HostSettings(
        {
            (host, port): own.over(tables.get((host, None)) if port else None)
            for (host, port), own in tables.items()
        }
    )


def _place(name: str) -> tuple[str, int | None]:
    match = _NAME.fullmatch(name)
    url = urls.normalize(f"http://{name}/") if match else None
    if match is None or url is None:
        shown = name.rpartition("@")[2]  # what comes before may be a password
        raise UsageError(f"[hosts]: {shown!r} must be a host name or name:port, and nothing more")
    return endpoint_of(url).host, int(match[2]) if match[2] else None


class _HostTable:
    """The checked values of one table, before those for all ports are merged in."""

    def __init__(self, name: str, table: object, folder: Path) -> None:
        self._name, self._folder = name, folder
        self._values: dict[str, Any] = {}
        self._spelt: dict[str, str] = {}
        if not isinstance(table, Mapping):
            raise UsageError(f'hosts.{name} must be a table, such as [hosts."example.org"]')
        for spelling, value in table.items():
            self._read(spelling, value)
        self._headers: dict[str, str] = self._values.pop("headers", {})
        self._cookies: dict[str, str] = self._values.pop("cookies", {})
        if "Cookie" in self._headers:
            self._cookies |= self._read_cookies("headers", self._headers.pop("Cookie"))
        if authorization := self._authorization():
            self._headers["Authorization"] = authorization

    def over(self, general: "_HostTable | None") -> Host:
        """These settings, with what they leave open taken from the table for all ports."""
        general = general or self
        values = general._values | self._values
        if "key" in values and "cert" not in values:
            raise self._error("key", "needs cert")
        headers, digest = general._headers | self._headers, None
        if values.get("digest"):
            login = self._values if "Authorization" in self._headers else general._values
            if "user" in login:
                digest = login["user"], login.get("password", "")
                del headers["Authorization"]
            elif "digest" in self._values:
                raise self._error("digest", "needs user")
        return Host(
            headers=headers,
            digest=digest,
            login_form=values.get("login_form"),
            cookies=general._cookies | self._cookies,
            tls=Tls(
                verify=values.get("verify", True),
                ca=values.get("ca"),
                certificate=values.get("cert"),
                key=values.get("key"),
                key_password=values.get("key_password", ""),
            ),
            proxy=values.get("proxy"),
            direct="proxy" in values and values["proxy"] is None,
            robots=values.get("robots", True),
        )

    def _read(self, spelling: str, value: object) -> None:
        key = _SPELLINGS.get(_plain(spelling))
        if key is None:
            raise self._unknown(spelling, value)
        if key in self._spelt:
            raise self._error(key, f"and {spelling} are the same setting")
        self._spelt[key] = spelling
        match key:
            case "robots" | "verify" | "digest":
                if not isinstance(value, bool):
                    raise self._error(key, "must be true or false")
                self._values[key] = value
            case "ca" | "cert" | "key":
                self._values[key] = self._read_path(key, value)
            case "headers":
                self._values[key] = self._read_headers(value)
            case "cookies":
                self._values[key] = self._read_cookies(key, value)
            case "auth":
                self._read_auth(value)
            case "login_form":
                self._values[key] = parse_login_form(self._name, value)
            case "proxy":
                self._values[key] = self._read_proxy(value)
            case _:
                self._values[key] = self._read_text(key, value)

    def _read_text(self, key: str, value: object) -> str:
        if not isinstance(value, str):
            raise self._error(key, "must be text in quotes")
        if CONTROL.search(value):
            raise self._error(key, "holds a line break or another control character")
        return value

    def _read_path(self, key: str, value: object) -> Path:
        path = (self._folder / os.path.expanduser(self._read_text(key, value))).absolute()
        if not value or not os.access(path, os.R_OK) or (key != "ca" and path.is_dir()):
            raise self._error(key, f"names no readable file (paths start from {self._folder})")
        return path

    def _read_pairs(self, key: str, value: object, separator: str) -> dict[str, str]:
        if isinstance(value, list):
            parts = [self._read_text(key, item).partition(separator) for item in value]
            if not all(found for _, found, _ in parts):
                raise self._error(key, f"must each have the form name{separator}value")
            value = {name.strip(): text.strip() for name, _, text in parts}
        if not isinstance(value, Mapping):
            raise self._error(key, "must be a table of names and values")
        pairs = {
            name: self._read_text(key, str(text) if type(text) is int else text)
            for name, text in value.items()
        }
        if not all(is_field(name, text) for name, text in pairs.items()):
            raise self._error(key, "has a name that HTTP does not allow")
        return pairs

    def _read_headers(self, value: object) -> dict[str, str]:
        pairs = self._read_pairs("headers", [value] if isinstance(value, str) else value, ":")
        for name in pairs:
            if name.lower() in _FRAMING_HEADERS:
                raise self._error("headers", f"may not set {name}")
        return {name.title(): text for name, text in pairs.items()}

    def _read_cookies(self, key: str, value: object) -> dict[str, str]:
        if isinstance(value, str):
            value = [part for part in value.split(";") if part.strip()]
        pairs = self._read_pairs(key, value, "=")
        if any(";" in text for text in pairs.values()):
            raise self._error(key, "has a value with a semicolon")
        return {name: text.encode().decode("latin-1") for name, text in pairs.items()}

    def _read_auth(self, value: object) -> None:
        if not isinstance(value, str) or ":" not in value:
            raise self._error("auth", 'must be "user:password"')
        user, _, password = value.partition(":")
        self._read("user", user)
        self._read("password", password)

    def _read_proxy(self, value: object) -> Proxy | None:
        if value is False or value == "":
            return None
        if proxy := Proxy.parse(self._read_text("proxy", value)):
            return proxy
        raise self._error("proxy", "must be an http, https or socks5 URL, or false")

    def _authorization(self) -> str | None:
        user, password, token = (self._values.get(key) for key in ("user", "password", "token"))
        if password is not None and user is None:
            raise self._error("password", "needs user")
        if user is not None and token is not None:
            raise self._error("token", "cannot be combined with user")
        if "Authorization" in self._headers and (user is not None or token is not None):
            raise self._error("headers", "sets Authorization, and so does user or token")
        if token is not None:
            if not token.strip():
                raise self._error("token", "is empty")
            return f"Bearer {token.strip().removeprefix('Bearer ')}"
        if user is None:
            return None
        if ":" in user:
            raise self._error("user", "may not hold a colon")
        return "Basic " + base64.b64encode(f"{user}:{password or ''}".encode()).decode()

    def _unknown(self, spelling: str, value: object) -> UsageError:
        if nearest := difflib.get_close_matches(_plain(spelling), _SPELLINGS, n=1, cutoff=0.75):
            hint = f"did you mean {_SPELLINGS[nearest[0]]}?"
        elif isinstance(value, Mapping):
            hint = 'a host name with dots needs quotes, as in [hosts."example.org"]'
        else:
            hint = f"the keys are {', '.join(_KEYS)}"
        return UsageError(f'[hosts."{self._name}"]: unknown key {spelling!r}; {hint}')

    def _error(self, key: str, problem: str) -> UsageError:
        return UsageError(f'[hosts."{self._name}"]: {self._spelt.get(key, key)} {problem}')


def _plain(spelling: str) -> str:
    return spelling.lower().replace("-", "_")

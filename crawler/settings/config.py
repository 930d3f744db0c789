"""The TOML file of defaults and per-host settings."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crawler.policy.options import values
from crawler.settings import notify_table, options
from crawler.settings.notify_table import NotifyAddress
from indexer_hooks.search.synonyms_and_pins import FindConfig
from webbase import UsageError

if TYPE_CHECKING:
    from crawler.fetch.host_settings import HostSettings

_SLIPS = {
    r"^\s*```": "remove the ``` lines around it",
    "[\xa0\u202f]": "the line has a no-break space, as text from a web page may; type it again",
    "=[ \\[]*[“”„‘’]": 'use straight quotes: "',
    r"=\s*(?!true\b|false\b)\d*[^\W\d]": "put text in quotes; true and false are lower case",
    r'"[^"]*\\': "put text with a backslash in single quotes",
}


@dataclass(frozen=True)
class Config:
    """What the config file says. Without one, all is left at its default."""

    defaults: Mapping[str, Any] = field(default_factory=dict)
    """For the options that are stored with home pages."""
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The values of the other options."""
    hosts: "HostSettings | None" = None
    addresses: tuple[NotifyAddress, ...] = ()
    """Who is told of changes."""
    advice: FindConfig = field(default_factory=FindConfig)

    def has_credentials(self, url: str) -> bool:
        host = self.hosts.of_url(url) if self.hosts and url.startswith("http") else None
        return host is not None and host.has_credentials

    def obeys_robots(self, url: str) -> bool:
        return self.hosts is None or self.hosts.obeys_robots(url)


def load(named: str | os.PathLike[str] | None = None) -> Config:
    """Read the file named, or that of `$WEBBASE_CONFIG`, or the user's own if there is one."""
    named = named or os.environ.get("WEBBASE_CONFIG")
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    path = Path(os.path.expanduser(named)) if named else folder / "webbase/config.toml"
    if not named and not path.exists():
        return Config()
    table = read_toml(path)
    with values.blaming(str(path)):
        return _parse(table, path.absolute().parent)


def _parse(table: dict[str, Any], folder: Path) -> Config:
    addresses = notify_table.parse(table.pop("notify", []))
    advice = FindConfig.parse(table.pop("find", {}))
    hosts = None
    if "hosts" in table:
        from crawler.settings.host_table import parse_hosts

        hosts = parse_hosts(table.pop("hosts"), folder)
    allowed = [name for name, option in options.OPTIONS.items() if option.in_file]
    checked = options.read_table(table, allowed)
    if "dir" in checked:
        checked["dir"] = str(folder / os.path.expanduser(checked["dir"]))
    settings = {name: checked.pop(name) for name in list(checked) if name not in options.STORED}
    return Config(options.spell_out(checked), settings, hosts, addresses, advice)


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    from crawler.settings.textfiles import read_text

    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}{_hint(text, error)}") from None


def _hint(text: str, error: Exception) -> str:
    """The likely slip. The line itself is not shown, since it may hold a secret."""
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    return next((f"; {hint}" for slip, hint in _SLIPS.items() if re.search(slip, line)), "")

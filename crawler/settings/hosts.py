"""The `[hosts."name"]` and `[hosts."name:port"]` tables of the config file."""

import re
from collections.abc import Mapping
from pathlib import Path

from crawler.fetch.host_settings import HostSettings
from crawler.fetch.network.endpoint import endpoint_of
from crawler.settings.host_table import HostTable
from webbase import UsageError, urls

_NAME = re.compile(r"(\[[^\]]+\]|[^\s:/?#@*\\\[\]]+)(?::([0-9]{1,5}))?")


def parse_hosts(table: Mapping[str, object], folder: Path) -> HostSettings:
    """Read the `hosts` table of a config file in `folder`. Raises UsageError."""
    if not isinstance(table, Mapping):
        raise UsageError('hosts must hold tables, such as [hosts."example.org"]')
    tables: dict[tuple[str, int | None], HostTable] = {}
    for name, values in table.items():
        place = _place(name)
        if place in tables:
            raise UsageError(f'[hosts."{name}"] names the same host as an earlier table')
        tables[place] = HostTable(name, values, folder)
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

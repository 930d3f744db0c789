"""The sites file: home pages and their stored options, in TOML."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli_w

from crawler import admin
from crawler.policy.options import values
from crawler.reports.safe_output import printable
from crawler.settings import options
from crawler.settings.config import read_toml
from crawler.state.home_scopes import Context
from crawler.state.register_homes import Registered, check, register
from crawler.state.session import Session
from webbase import UsageError
from webbase.db.transaction import Tx
from webbase.registry import starts

Sites = Mapping[str, Mapping[str, Any]]
"""The stored options of each home page, by its URL."""


@dataclass(frozen=True)
class Applied:
    """What a sites file did to a base, or would do."""

    stored: list[Registered]
    """The home pages that are new, or whose options changed."""
    others: list[str]
    """The home pages that the file lacks."""
    leaving: list[str] = field(default_factory=list)
    """The pages that leave with `others`, and in a rehearsal those that the options take out."""
    held: list[str] = field(default_factory=list)
    """Why removals were held."""


def read(path: str, context: Context) -> Sites:
    """The whole file, checked. Raises UsageError, which names the site and the key."""
    table = read_toml(Path(path))
    defaults, listed = table.pop("defaults", {}), table.pop("site", [])
    for key in table:
        raise UsageError(f"{path}: {values.quote(key)} stands outside [defaults] and [[site]]")
    if not isinstance(defaults, dict):
        raise UsageError(f"{path}: write [defaults] once, with single brackets")
    if not isinstance(listed, list) or not all(isinstance(site, dict) for site in listed):
        raise UsageError(f"{path}: begin each site with [[site]], with double brackets")
    with values.blaming(f"{path}, [defaults]"):
        shared = options.read_stored(defaults)
    if not listed:
        # With -remove_others, a file that was emptied by mistake would empty the base.
        raise UsageError(f"{path} has no [[site]]")
    sites: dict[str, dict[str, Any]] = {}
    for number, site in enumerate(listed, start=1):
        place, typed = f"{path}, site {number}", site.pop("url", None)
        if not isinstance(typed, str):
            raise UsageError(f'{place}: it needs one url, such as url = "https://example.org/"')
        with values.blaming(f"{place}: url"):
            url = values.home_url(typed)
        if url in sites:
            raise UsageError(f"{place}: {url} is listed twice")
        with values.blaming(f"{path}, site {url}"):
            sites[url] = shared | options.read_stored(site)
            check(context, json.dumps(sites[url]))
    return sites


def name_of(path: str) -> str:
    """What advice calls the file."""
    return "the sites file" if path == "-" else printable(str(Path(path).absolute()))


def apply(session: Session, sites: Sites, remove_others: bool, path: str) -> Applied:
    stored, others = session.db.write(_store, session, sites)
    session.db.write(starts.note_listed, name_of(path), sites)
    # The unchanged ones too, since a killed command may have stored options and not applied them.
    _, held = admin.set_options(session, sites, {}, ())
    # Last, so that a page which passes from an old home page to a new one is never without one.
    leaving = admin.remove(session, others, dry_run=False) if remove_others else []
    return Applied(stored, others, leaving, held)


def rehearse(session: Session, sites: Sites, remove_others: bool) -> Applied:
    """What `apply` would do, if the brake held nothing."""

    def work(tx: Tx) -> Applied:
        stored, others = _store(tx, session, sites)
        unapplied = starts.load(tx, starts.unreviewed(tx, None, session.context.number))
        changed = {each.url for each in stored} | {start.url for start in unapplied.values()}
        leaving = admin.would_leave(session, [url for url in sites if url in changed], {}, ())
        if remove_others:
            leaving += admin.remove(session, others, dry_run=False)
        return Applied(stored, others, sorted(set(leaving)))

    return session.db.rehearse(work)


def _store(tx: Tx, session: Session, sites: Sites) -> tuple[list[Registered], list[str]]:
    before = _sites(tx)
    stored = []
    for url, wanted in sites.items():
        if wanted != before.get(url):
            unset = before.get(url, {}).keys() - wanted.keys()
            stored += register(session, [url], wanted, unset)
    return stored, [url for url in before if url not in sites]


def _sites(tx: Tx) -> Sites:
    return {start.url: json.loads(start.options) for start in starts.everyone(tx)}


def dump(session: Session) -> list[dict[str, Any]]:
    """The `[[site]]` tables of a base, the oldest first."""
    return [
        {"url": url} | {name: options.as_typed(name, value) for name, value in stored.items()}
        for url, stored in session.db.read(_sites).items()
    ]


def lines(tables: list[dict[str, Any]]) -> Iterator[str]:
    # One at a time, since the library would write short tables inline.
    for table in tables:
        yield f"[[site]]\n{tomli_w.dumps(table)}"

"""One crawl in a scratch base, for the fronts that need no set-up."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from crawler.gateway.observer import Observer
from crawler.policy.options.rules import FOR_COPYING
from crawler.run import run
from crawler.schedule.launch import locally
from crawler.settings import options
from crawler.settings.config import Config
from crawler.settings.run_options import RunOptions
from crawler.state.register import register
from crawler.work.plan import Plan
from crawler.workspace import Workspace
from indexer_hooks.feed.catalog import NONE, Catalog
from indexer_hooks.tuning import Tuning
from webbase.base import Base
from webbase.db.address import SQLITE_FILE, locate
from webbase.errors import named_errors
from webbase.records import utcnow

_OPTIONS = {
    "depth": -1,
    "accept": "*/*",
    "robot_delay": 0,
    # Answers then come in order, and on a server that takes one client at a time a stalled
    # request does not make its neighbours time out.
    "connections": 1,
    "drop_params": "",
    "noprobe": True,
    "nositemaps": True,
}


class _Scratch(Workspace):
    @cached_property
    def catalog(self) -> Catalog:
        # There is no index to tune, so the user's mifluz settings are not read.
        return Catalog(self.base, Tuning(), {})


@contextlib.contextmanager
def crawled(
    url: str, stored: Mapping[str, Any], observer: Observer, veto: Callable[[str], bool]
) -> Iterator[Base]:
    """Crawl one home page with these options, and lend the base until it is deleted."""
    given = options.read_stored({**_OPTIONS, **stored})
    with contextlib.ExitStack() as stack:
        with named_errors():
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="webbase-"))
            # Naming both keeps the environment out. The path is set apart, as it may hold a "?".
            address = locate(f"sqlite:///{SQLITE_FILE}", folder)
            address = replace(address, url=address.url.set(database=f"{folder}/{SQLITE_FILE}"))
            workspace = _Scratch(address, Config(FOR_COPYING), veto=veto)
            stack.callback(workspace.close)
            workspace.create(NONE)
            register(workspace.session(), [url], given)
        run(workspace, Plan(utcnow(), RunOptions(no_hook=True)), crawl=locally(observer))
        yield workspace.base

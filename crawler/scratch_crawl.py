"""One crawl in a scratch base, for the fronts that need no set-up."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from crawler.gateway.middleware_base import RequestMiddleware
from crawler.policy.options.stored_options import FOR_COPYING
from crawler.run import run
from crawler.schedule.run_event_loop import locally
from crawler.settings import options
from crawler.settings.config import Config
from crawler.settings.run_options import RunOptions
from crawler.state.register_homes import register
from crawler.work.plan_and_progress import Plan
from crawler.workspace import scratch_workspace
from webbase.base import Base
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


@contextlib.contextmanager
def crawled(
    url: str, stored: Mapping[str, Any], middleware: RequestMiddleware, veto: Callable[[str], bool]
) -> Iterator[Base]:
    """Crawl one home page with these options, and lend the base until it is deleted."""
    given = options.read_stored({**_OPTIONS, **stored})
    with contextlib.ExitStack() as stack:
        with named_errors():
            workspace = stack.enter_context(scratch_workspace(Config(FOR_COPYING), tuning=None))
            workspace.veto = veto
            register(workspace.session(), [url], given)
        run(workspace, Plan(utcnow(), RunOptions(no_hook=True)), crawl=locally(middleware))
        yield workspace.base

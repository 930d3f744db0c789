"""What `-cluster` needs, checked before a run opens."""

import re
from contextlib import closing
from importlib.util import find_spec

from crawler.cluster.dask_connection import connect, start_here
from crawler.cluster.supervisor import Supervisor
from crawler.cluster.vetted_workers import WorkerPool
from crawler.schedule.due_jobs import Queue
from crawler.schedule.run_event_loop import Crawl
from crawler.work.plan_and_progress import ActiveRun, Outcome, Plan
from crawler.workspace import Workspace
from webbase import UsageError, WebbaseError
from webbase.errors import install_advice
from webbase.registry import servers

_MOST_LOCAL = 64
_SCHEDULER = re.compile(r"(?:(?:tcp|tls)://)?(?:\[[0-9A-Fa-f:.]+]|[\w.-]+):([0-9]{1,5})")


def check_usage(workspace: Workspace, address: str, sleepy: bool) -> None:
    _local_size(address)
    if not workspace.address.is_mysql:
        raise UsageError(
            f"-cluster needs a MySQL base that its workers share, not {workspace.address}"
        )
    if sleepy:
        raise UsageError("-sleepy makes one request at a time, so it cannot go with -cluster")
    if find_spec("distributed") is None:
        raise WebbaseError(f"-cluster needs its library; {install_advice('cluster')}")


def on_cluster(workspace: Workspace, address: str, plan: Plan) -> Crawl:
    """Crawl on the cluster at `address`. Raises at once if that cannot work."""
    check_usage(workspace, address, plan.options.sleepy)
    local = _local_size(address)
    workspace.base.cache.check()
    if not local:
        # Nothing is kept open, since a run with nothing due never calls for the crawl.
        workspace.progress.stage = "checking the cluster"
        with (
            connect(address) as client,
            closing(WorkerPool(client, workspace.base, workspace.say)) as pool,
        ):
            pool.wait_for_workers()

    def work(run: ActiveRun) -> Outcome:
        session, plan = run.session, run.plan
        due = set(session.db.read(Queue(session, plan).servers))
        if due <= session.db.read(servers.held_by_others, run.presence):
            return Outcome(busy=due)
        if plan.options.budget is not None:
            workspace.say("-budget is spent on the most useful pages first, by a single worker")
        run.progress.stage = "starting the workers"
        with (
            start_here(local) if local else connect(address) as client,
            closing(WorkerPool(client, session.base, workspace.say)) as pool,
        ):
            return Supervisor(pool, run).run()

    return work


def _local_size(address: str) -> int:
    """The N of `local:N`, or 0 for a scheduler's address."""
    if address.partition(":")[0] == "local":
        match = re.fullmatch(r"local:([0-9]{1,3})", address)
        if match and 1 <= int(match[1]) <= _MOST_LOCAL:
            return int(match[1])
    elif (match := _SCHEDULER.fullmatch(address)) and 0 < int(match[1]) < 65536:
        return 0
    raise UsageError(
        "-cluster takes a scheduler's address, tcp://host:port or tls://host:port,"
        f" or local:N for 1 to {_MOST_LOCAL} workers here"
    )

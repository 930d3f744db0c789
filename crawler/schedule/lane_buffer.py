"""The jobs that a lane has in hand, read from the queue a batch at a time."""

import random
from collections import deque

from crawler.schedule.due_jobs import Queue
from crawler.work.in_process_state import CrawlState
from crawler.work.pending_job import Job
from webbase.pages.frontier import Cursor

_MOST_RANKED = 5000


class Backlog:
    """One server's next jobs. Given `fixed`, it holds those jobs and never any others."""

    def __init__(
        self, server_id: int, fixed: list[Job] | None, queue: Queue, crawl: CrawlState
    ) -> None:
        self._server_id, self._queue, self._writer = server_id, queue, crawl.writer
        self._ranks = crawl.plan.options.max_time is not None
        """A run that may be cut short takes the most useful jobs first."""
        self.jobs = deque(fixed or ())
        self.is_fixed = fixed is not None
        self.may_have_more = not self.is_fixed
        """Whether the base may hold jobs that we have not seen."""
        self.open: set[int] = set()
        """The keys of jobs that are taken and not yet recorded."""
        self._cursor: Cursor | None = None
        self._rule_changes = self._writer.rule_changes

    async def refill(self, size: int) -> None:
        skip, self.may_have_more = frozenset(self.open), False
        read, queue = self._writer.read, self._queue
        if self._ranks:
            self.jobs += await read(queue.most_useful, [self._server_id], _MOST_RANKED, skip)
            return
        batch = await read(queue.take, self._server_id, self._cursor, size, skip)
        self.jobs += batch.jobs
        self._cursor = batch.cursor
        self.may_have_more |= batch.more

    def restart(self) -> None:
        """Drop the jobs in hand, which changed rules may have outdated."""
        if not self.is_fixed:
            self.jobs.clear()
            self._cursor, self.may_have_more = None, True

    def shuffle(self) -> None:
        self.jobs = deque(random.sample(self.jobs, len(self.jobs)))

    async def drop_done(self) -> None:
        """Drop the jobs that another run has done, or another command has excluded."""
        in_hand = list(self.jobs)
        self.jobs = deque(await self._writer.read(self._queue.still_due, self._server_id, in_hand))

    async def is_still_due(self, job: Job) -> bool:
        """Whether a job that has waited for its turn is still wanted."""
        if self._rule_changes == self._writer.rule_changes:
            return True
        self._rule_changes = self._writer.rule_changes
        self.jobs.appendleft(job)
        await self.drop_done()
        if self.jobs and self.jobs[0].key == job.key:
            self.jobs.popleft()
            return True
        return False

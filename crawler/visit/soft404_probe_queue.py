"""Which home pages are yet to be asked for a made-up URL, to learn their not-found page."""

from crawler.work.pending_job import Job


class Probes:
    """A site is probed once in a pass, and only after it has sent a body."""

    def __init__(self, *, is_on: bool) -> None:
        self._is_on = is_on
        self._taken: set[int] = set()
        self._wanted: dict[int, dict[int, Job]] = {}
        """By server and home page: a job that loaded a body there."""

    def note_body(self, job: Job) -> None:
        home, start = job.home, job.home.start
        if not self._is_on or home.id in self._taken or not home.rules.depth or home.rules.noprobe:
            return
        if start.probed_at and start.pass_started_at and start.probed_at >= start.pass_started_at:
            return
        if start.base.startswith("http") and job.owns(start.base):
            self._wanted.setdefault(job.row.server_id, {})[home.id] = job

    def take(self, server_id: int, least_level: int = 1) -> Job | None:
        """A job whose home page is to be probed now."""
        wanted = self._wanted.get(server_id, {})
        job = next((job for job in wanted.values() if job.level >= least_level), None)
        if job:
            self._taken.add(job.home.id)
            del wanted[job.home.id]
        if not wanted:
            self._wanted.pop(server_id, None)
        return job

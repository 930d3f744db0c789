"""Where logging in and rendering plug into a crawl. Each is imported only once it is needed."""

from crawler.gateway.gateway import Gateway
from crawler.gateway.middleware_base import RequestMiddleware
from crawler.visit.soft404_probe_queue import Probes
from crawler.visit.visitor import Visitor
from crawler.work.in_process_state import CrawlState
from crawler.work.pending_job import Job


class Plugins:
    """Chooses the gateway of a crawl, and the visitor of each job."""

    def __init__(self, crawl: CrawlState, middleware: RequestMiddleware) -> None:
        self._crawl = crawl
        self.gateway = _gateway_class(crawl)(crawl, middleware)
        self.probes = Probes(is_on=crawl.plan.only is None)
        self._plain = Visitor(crawl, self.gateway, self.probes)
        self._rendering: Visitor | None = None

    def visitor(self, job: Job) -> Visitor:
        if not job.rules.render_mode:
            return self._plain
        if self._rendering is None:
            from crawler.render.visitor import RenderingVisitor

            self._rendering = RenderingVisitor(self._crawl, self.gateway, self.probes)
        return self._rendering

    async def aclose(self) -> None:
        if self._rendering:
            await self._rendering.close()
        await self.gateway.close()


def _gateway_class(crawl: CrawlState) -> type[Gateway]:
    if not any(host.has_credentials for host in crawl.hosts.by_place.values()):
        return Gateway
    from crawler.login.gateway import LoginGateway

    return LoginGateway

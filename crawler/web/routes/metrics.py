"""The state of the base for Prometheus."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from crawler.web.data_source import DataSource, Served
from crawler.web.routes.api import PROBLEMS
from crawler.web.thread_pools import reporting
from webbase.db.schema import COUNTS
from webbase.records import Status

MOST_HOMES = 500
"""Each has series of its own, and a monitor pays for every series."""
_FORMAT = "text/plain; version=0.0.4; charset=utf-8"

router = APIRouter(responses=PROBLEMS)


def _gauge(name: str, about: str, value: float | None) -> Metric:
    return GaugeMetricFamily(f"webbase_{name}", about, value)


def _gauges(name: str, about: str, label: str, values: Mapping[str, float | None]) -> Metric:
    family = GaugeMetricFamily(f"webbase_{name}", about, labels=[label])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value)
    return family


def _seconds(moment: datetime | None) -> float:
    return moment.replace(tzinfo=UTC).timestamp() if moment else 0


class _Gauges(Collector):
    def __init__(self, source: DataSource) -> None:
        self._source = source

    def collect(self) -> Iterator[Metric]:
        census = self._source.census()
        report, totals, homes = census.report, census.totals, census.report.home_pages
        counts = {status.value: totals.counts.get(status, 0) for status in Status}
        yield _gauges("pages", "Known URLs.", "status", counts)
        yield _gauge("pages_indexed", "Pages that belong in the index.", totals.in_index)
        yield _gauge("pages_due", "URLs that are due.", totals.due)
        yield _gauge("pages_held", "Pages whose removal is held.", totals.held)
        broken = self._source.trends(None).broken
        yield _gauge("pages_broken", "Missing pages that something links to.", broken)
        yield _gauge("freshness_ratio", "Estimated share of current copies.", census.freshness)
        yield _gauge("home_pages", "Home pages.", len(homes))
        yield _gauge("home_pages_failing", "Those that fail.", sum(h.failing for h in homes))
        oldest = min((_seconds(home.crawled_at) for home in homes), default=None)
        yield _gauge("oldest_pass_timestamp_seconds", "The oldest last pass; 0 for none.", oldest)
        yield _gauge("index_lagging", "1 if the index is behind the base.", report.index_lags)
        yield _gauge("index_rebuilding", "1 if a rebuild is unfinished.", report.rebuilding)
        yield _gauge("counted_timestamp_seconds", "When pages were counted.", _seconds(census.at))

        homes = homes[:MOST_HOMES]
        for name, field, about in (
            ("pages_indexed", "in_index", "A home page's pages in the index."),
            ("pages_due", "due", "Its URLs that are due."),
            ("pages_held", "held", "Its pages whose removal is held."),
            ("failing", "failing", "1 if it cannot be loaded."),
            ("freshness_ratio", "freshness", "The estimated share of its copies that are current."),
        ):
            yield _gauges(f"home_{name}", about, "home", {h.url: getattr(h, field) for h in homes})
        passes = {home.url: _seconds(home.crawled_at) for home in homes}
        yield _gauges("home_pass_timestamp_seconds", "Its last pass; 0 for none.", "home", passes)

        runs = self._source.runs(100)
        yield _gauge("runs_running", "Live runs.", sum(r["outcome"] == "running" for r in runs))
        if last := next((run for run in runs if run["finished_at"]), None):
            ended = _seconds(last["finished_at"])
            yield _gauge("last_run_timestamp_seconds", "When the last finished run ended.", ended)
            yield _gauge("last_run_duration_seconds", "How long it took.", last["seconds"])
            yield _gauges("last_run_outcome", "How it ended.", "outcome", {last["outcome"]: 1})
            yield _gauges("last_run_pages", "Its summary.", "what", {n: last[n] for n in COUNTS})


@router.get("/metrics", response_class=PlainTextResponse)
@reporting
def metrics(source: Served) -> Response:
    """Gauges for Prometheus."""
    return Response(generate_latest(_Gauges(source)), media_type=_FORMAT)

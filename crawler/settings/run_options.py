"""The options that shape one run, and are never stored."""

from dataclasses import dataclass

from crawler.policy.options.option_type import declare
from crawler.policy.options.values import seconds, whole

_ASKING = "crawl refresh rebuild"
_PASS = "crawl rebuild"


@dataclass(frozen=True)
class RunOptions:
    """Each field is the option of that name."""

    where_start: str | None = declare(
        "SQL",
        "Only home pages whose row of start matches.",
        jobs=f"{_PASS} set approve status changes inventory export warc",
    )
    noheuristics: bool = declare("", "Everything is due. Requests stay conditional.", jobs=_PASS)
    reload: bool = declare(
        "",
        "Ask for whole pages, with no ETag or date. With a URL, all its pages are due.",
        jobs=_ASKING,
    )
    norobot_exclusion: bool = declare(
        "", "Ignore robots.txt, robots tags and the robot delay.", jobs=_ASKING
    )
    sleepy: bool = declare(
        "", "One request at a time, one server after another.", jobs=_ASKING, in_file=True
    )
    no_hook: bool = declare(
        "",
        "Leave the index alone; a later run catches up.",
        jobs="crawl refresh set apply approve remove",
        in_file=True,
    )
    budget: int | None = declare(
        "N",
        "Stop after this many page requests, the most useful first.",
        whole(0),
        jobs=_PASS,
        in_file=True,
    )
    max_time: float | None = declare(
        "SEC", "Stop after this long, the most useful first.", seconds, jobs=_PASS, in_file=True
    )
    max_connections: int = declare(
        "N",
        "Requests at once in one process; at most a quarter of ulimit -n.",
        whole(1),
        256,
        jobs=_ASKING,
        in_file=True,
    )
    browser: str | None = declare(
        "PATH", "The Chromium for -render, if not one on the PATH.", jobs=_ASKING, in_file=True
    )
    cluster: str | None = declare(
        "ADDRESS", "Crawl on this Dask cluster; local:N starts one here.", jobs=_PASS
    )

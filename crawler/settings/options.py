"""Every option, declared once. This table drives parsing, `-help`, storage and the config file."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from crawler.extract.types import DOCUMENTS, GOPHER_MENU, HTML
from crawler.policy import values
from webbase import UsageError, __version__

DATA, HOMES, RUNS, INDEX, REMOVAL, LOOKING, OUTPUT = TOPICS = (
    "Where the data lives",
    "Stored with a home page",
    "Runs",
    "The index",
    "Removal",
    "Looking",
    "Output",
)


@dataclass(frozen=True)
class Option:
    topic: str
    name: str
    metavar: str
    """Empty for a switch, and in brackets if the value may be left out."""
    help: str
    parse: Callable[[str], Any] = str
    default: Any = None
    repeatable: bool = False

    def read(self, value: object, place: str = "") -> Any:
        """The checked value, from the command line's text or from a TOML or Python value."""
        try:
            if not self.metavar:
                if value not in (True, False):
                    raise values.expected("true or false", str(value))
                return bool(value)
            if isinstance(value, bool) and self.parse is not _bit:
                raise values.expected(f"a value, {self.metavar}", str(value).lower())
            several = list(value) if isinstance(value, list | tuple) else [value]
            if self.repeatable:
                return [self.parse(_text(each)) for each in several]
            return self.parse(("," if self.name == "accept" else " ").join(map(_text, several)))
        except ValueError as error:
            raise UsageError(f"{place}-{self.name}: {error}") from None


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        raise ValueError("expected a plain value, not a table")
    text = str(int(value) if isinstance(value, bool) else value)
    if re.search(r"[\x00\ud800-\udfff]", text):
        raise values.expected("text in UTF-8", text)
    return text


def _whole(minimum: int) -> Callable[[str], int]:
    return lambda text: values.integer(text, minimum)


def _plain(number: float) -> float:
    return int(number) if number == int(number) else number


def _days(text: str) -> float:
    return _plain(values.days(text))


def _between(low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        sign = -1 if low < 0 and text.startswith("-") else 1
        number = sign * values.number(text[1:] if sign < 0 else text)
        if not low <= number <= high:
            raise values.expected(f"a number from {low:g} to {high:g}", text)
        return _plain(number)

    return parse


def _size(text: str) -> int:
    if (size := values.size(text)) < 1:
        raise values.expected("a size above 0", text)
    return size


def _filter(text: str) -> str:
    from crawler.policy.filter import Filter

    Filter(text)
    return text


def _delay(text: str) -> float | str:
    from crawler.policy.politeness import Delay

    delay = Delay.parse(text)
    return text if delay.has_ranges else _plain(delay.default)


def _selector(text: str) -> str:
    from crawler.extract.selector import check

    check(text)
    return text


def _prefixes(text: str) -> str:
    for prefix in text.split():
        if not prefix.startswith("/"):
            raise values.expected("path prefixes that start with /", prefix)
    return " ".join(text.split())


def _line(text: str) -> str:
    if not text.strip() or len(text) > 255 or re.search(r"[\x00-\x1f\x7f]", text):
        raise values.expected("one line of 1 to 255 characters", text)
    return text.strip()


def _bit(text: str) -> bool:
    if text not in ("0", "1"):
        raise values.expected("1 or 0", text)
    return text == "1"


def _accept(text: str) -> str:
    return ",".join(values.mime_types(text))


_ACCEPT = ",".join((*HTML, "text/plain", *DOCUMENTS, GOPHER_MENU))
_DROP = "phpsessid jsessionid aspsessionid* sessionid cfid cftoken utm_*"
_SECONDS = _between(0.001, 10**7)
_URL = values.home_url

CHANNELS = {
    "verbose": ("main", "the main program"),
    "verbose_webbase": ("webbase", "the database"),
    "verbose_webtools": ("webtools", "the network"),
    "verbose_hook": ("hook", "the binding to the index"),
    "verbose_hooks": ("hooks", "the progress of indexing"),
    "verbose_robots": ("robots", "robots.txt"),
    "verbose_cookies": ("cookies", "cookies, by name"),
    "verbose_crawl": ("crawl", "the crawl's decisions"),
    "verbose_dirsel": ("dirsel", "the exclusion of URLs"),
}
"""The logger below `webbase.` that each option opens, and what it tells of."""

# fmt: off
_TABLE: dict[str, list[tuple[Any, ...]]] = {
    DATA: [
        ("create", "", "Create the base or upgrade it. Never drops data."),
        ("base", "NAME", "The MySQL base (webbase). This and the next five select MySQL."),
        ("host", "HOST", "The MySQL server."),
        ("port", "PORT", "Its port.", _whole(1)),
        ("socket", "PATH", "Its socket."),
        ("user", "NAME", "The MySQL account."),
        ("password", "TEXT", "Its password. Safer in [client] of ~/.my.cnf."),
        ("db", "URL", "A SQLAlchemy URL instead ($WEBBASE_DB). With neither: SQLite."),
        ("dir", "PATH", "The data directory, which holds cache/ and index/ ($WEBBASE_DIR)."),
        ("net_buffer", "SIZE", "The largest batch sent to the database.", _size, 1 << 20),
        ("cache", "URL", "With -create: keep the cache in s3://bucket/prefix."),
    ],
    HOMES: [
        ("depth", "N", "The most documents kept. 0 is the URL alone, -1 no limit.", _whole(-1), 0),
        ("level", "N", "The most link levels. The home page is level 1.", _whole(1)),
        ("filter", "EXPR", "Load only URLs that match, such as '/docs/ && !/old/i'.", _filter),
        ("allow", "LIST", "Path prefixes to load, also outside the base.", _prefixes, ""),
        ("disallow", "LIST", "Path prefixes to leave out. The longest match wins.", _prefixes, ""),
        ("include", "URL", "A further URL prefix, on any server.", _URL, (), True),
        ("exclude", "URL", "A URL prefix to leave out, whatever else admits it.", _URL, (), True),
        ("embeds", "", "Also load images, styles and scripts, if -accept takes them.", str, False),
        ("accept", "TYPES", "The MIME types kept (HTML, text, PDF, Office, Gopher menus).",
         _accept, _ACCEPT),
        ("size_limit", "BYTES", "Exclude larger bodies.", _size, 32 << 20),
        ("timeout", "SEC", "For connecting and for silence; five times that in all.", _SECONDS, 30),
        ("loaded_delay", "DAYS", "Until a loaded or redirected URL is due again.", _days, 7),
        ("modified_delay", "DAYS", "The same for not_modified (-not_modified_delay).", _days, 30),
        ("every", "DAYS", "Set those two together.", _days),
        ("not_found_delay", "DAYS", "The same for not_found, and wrong type or size.", _days, 60),
        ("timeout_delay", "DAYS", "The same for timeout, denied and held pages.", _days, 3),
        ("robot_delay", "SEC", "Between requests to one server. By its time of day:"
         " 60,0800-1800=120,0200-0300=wait.", _delay, 60),
        ("delay_offset", "HOURS", "The server's time is ours plus this.", _between(-24, 24)),
        ("connections", "N", "Requests at once to a server whose delay is 0.", _whole(1), 8),
        ("agent", "NAME", "The User-Agent, and the name looked up in robots.txt.", _line,
         f"webbase/{__version__}"),
        ("robots_agent", "NAME", "Another name to look up in robots.txt and robots tags.", _line),
        ("unescape", "", "Decode escapes in the queries of found links.", str, False),
        ("drop_params", "LIST", "Parameters removed from found links.", str, _DROP),
        ("sitemap", "URL", "A further sitemap or feed.", _URL, (), True),
        ("nositemaps", "", "Read no sitemap.", str, False),
        ("noprobe", "", "Do not ask for a made-up URL to learn the not-found page.", str, False),
        ("sitemap_delay", "DAYS", "How often sitemaps are read.", _days, 1),
        ("ignore_css", "SELECTOR", "Leave these elements out of a page's text.", _selector),
        ("keep_versions", "", "Keep the bytes of every changed version for good.", str, False),
        ("keep_orphans", "", "Keep and refresh pages that nothing links to.", str, False),
        ("max_removal", "PERCENT", "Hold removals above this share. 100 turns the brake off.",
         _between(0, 100), 20),
        ("give_up_delay", "DAYS", "Remove a page that has failed for this long.", _days, 90),
        ("adaptive", "", "Schedule each page by its rate of change.", str, False),
        ("min_delay", "DAYS", "The shortest delay of -adaptive.", _days, 0.04),
        ("max_delay", "DAYS", "The longest delay of -adaptive.", _days, 60),
        ("tag", "TEXT", "A label for -where_start and for search.", _line),
    ],
    RUNS: [
        ("update", "", "Refresh what is due. Without it an interrupted pass is resumed."),
        ("urls", "FILE", "Read home pages from a file, one a line; - is standard input."),
        ("set", "", "Store options and request nothing."),
        ("unset", "NAME", "Reset a stored option.", str, None, True),
        ("where_start", "SQL", "Only home pages whose row of start matches."),
        ("noheuristics", "", "Everything is due. Requests stay conditional."),
        ("norobot_exclusion", "", "Ignore robots.txt, robots tags and the robot delay."),
        ("sleepy", "", "One request at a time, one server after another."),
        ("no_hook", "", "Leave the index alone; a later run catches up."),
        ("budget", "N", "Stop after this many page requests, the most useful first.", _whole(0)),
        ("max_time", "SEC", "Stop after this long, the most useful first.", _SECONDS),
        ("max_connections", "N", "Requests at once in one process; at most a quarter of ulimit -n.",
         _whole(1), 256),
        ("cluster", "ADDRESS", "Crawl on this Dask cluster; local:N starts one here."),
        ("refresh", "", "Request the known pages named, and no others."),
        ("config", "FILE", "Defaults and per-host settings, in TOML ($WEBBASE_CONFIG)."),
    ],
    INDEX: [
        ("search", "QUERY", 'Search: words, "a phrase", -word, OR, title:, site:, tag:, type:.'),
        ("limit", "N", "The most hits shown.", _whole(0), 10),
        ("offset", "N", "The hits skipped.", _whole(0), 0),
        ("rehook", "", "Compare database, cache and index, and mend them."),
        ("rebuild", "", "Refresh (unless $ECILA_NO_CRAWL is set), then index every page anew."),
        ("rebuild_resume", "", "Carry on with an interrupted rebuild."),
        ("index", "NAME", "With -create or -rebuild: whoosh, tantivy,"
         " opensearch+http://host:port/name or none."),
        ("hook", "NAME", "With -create: add a hook, as module:Class or an entry point.", str, None,
         True),
        ("unhook", "NAME", "With -create: drop one.", str, None, True),
        ("hook_cache_size", "BYTES", "The engine's memory for writing (10000000).", _size),
        ("hook_page_size", "BYTES", "The engine's block size (4096).", _size),
        ("hook_compress", "{1,0}", "Whether the engine compresses (1).", _bit),
    ],
    REMOVAL: [
        ("approve", "", "Apply held removals."),
        ("remove", "", "Forget the home pages named, and the pages that only they kept."),
        ("move", "", "Give the home page OLD the URL NEW."),
        ("takedown", "", "Erase the pages named, with twins and duplicates, and keep them out."),
        ("restore", "", "End the takedown of the pages named."),
        ("prune", "[DAYS]", "Delete older history (365) and unused cache files.", _days, 365),
        ("dry_run", "", "With -set, -approve, -remove or -rehook: report and change nothing."),
    ],
    LOOKING: [
        ("status", "", "Each home page's options, counts, freshness and last pass."),
        ("max_age", "DAYS", "With -status: exit 3 if one has completed no pass since.", _days),
        ("explain", "URL", "Why a URL is or is not in the index."),
        ("cat", "URL", "Print the cached body.", _URL),
        ("text", "URL", "Print the extracted text.", _URL),
        ("diff", "URL", "Compare a page's last two texts.", _URL),
        ("at", "TIME", "With those three: as of this time.", values.moment),
        ("changes", "[DAYS]", "What was added, changed, moved or removed of late (7).", _days, 7),
        ("sql", "QUERY", "Run one read-only query, and print CSV."),
        ("inventory", "", "Each home page's servers, cookies, forms, off-site links and errors."),
        ("export", "DIR", "Write the cached bodies as a folder tree."),
        ("warc", "FILE", "Write them as a WARC file."),
        ("serve", "ADDRESS", "Serve the search page, dashboard and API on [HOST:]PORT."),
        ("search_only", "", "With -serve: the search alone, for the public."),
    ],
    OUTPUT: [
        ("json", "", "Print the result as one JSON value."),
        ("quiet", "", "Print nothing unless something is wrong."),
        *((name, "", f"Log {subject}.") for name, (_, subject) in CHANNELS.items()),
        ("babil_crawl", "", "Log all of these."),
        ("help", "", "Print this."),
        ("version", "", "Print the version."),
    ],
}
# fmt: on

OPTIONS = {row[0]: Option(topic, *row) for topic, rows in _TABLE.items() for row in rows}
ALIASES = {"not_modified_delay": "modified_delay"}
STORED = [name for name, option in OPTIONS.items() if option.topic == HOMES]
DEFAULTS = {name: OPTIONS[name].default for name in STORED if name != "every"}
ONE_RUN = {name for name in STORED if name.endswith("_delay")} | {
    *("every", "timeout", "connections", "agent", "adaptive", "max_removal", "delay_offset")
}


def find(name: str, among: Iterable[str] = OPTIONS, place: str = "") -> Option:
    """The option of this name, or an error that suggests the nearest."""
    names = list(among)
    if (real := ALIASES.get(name, name)) in names:
        return OPTIONS[real]
    if real in OPTIONS:
        raise UsageError(f"{place}-{name} cannot be used here")
    from difflib import get_close_matches

    plain = name.lower().replace("-", "_")
    near = get_close_matches(plain, names, 1) or [n for n in names if n.startswith(plain)]
    hint = f"did you mean -{near[0]}?" if near else "-help lists them all"
    raise UsageError(f"{place}unknown option {values.quote('-' + name)[1:-1]}: {hint}")


def read_stored(given: Mapping[str, object], among: Iterable[str] = STORED) -> dict[str, Any]:
    """Checked values for options of home pages, with `every` spelt out."""
    found = {find(name, among): value for name, value in given.items() if value is not None}
    return spell_out({option.name: option.read(value) for option, value in found.items()})


def spell_out(checked: dict[str, Any]) -> dict[str, Any]:
    if "every" not in checked:
        return checked
    both = dict.fromkeys(("loaded_delay", "modified_delay"), checked["every"])
    return both | {name: value for name, value in checked.items() if name != "every"}

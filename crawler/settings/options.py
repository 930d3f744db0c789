"""The table of all options, in the order of `-help`.

Those that are stored with a home page are declared in `Rules`, and those of a run in `RunOptions`.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from crawler.policy.options import values
from crawler.policy.options.option_type import Option, declared_in
from crawler.policy.options.stored_options import Rules
from crawler.policy.options.values import days, home_url, page_url, positive_size, whole
from crawler.settings.run_options import RunOptions
from webbase import UsageError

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

_general = partial(Option, jobs=None, in_file=True)
_tuning = partial(Option, jobs="crawl refresh rehook rebuild rebuild_resume", in_file=True)

# fmt: off
_DATABASE = [
    _general("base", "NAME", "The MySQL base (webbase). This and the next five select MySQL."),
    _general("host", "HOST", "The MySQL server."),
    _general("port", "PORT", "Its port.", whole(1)),
    _general("socket", "PATH", "Its socket."),
    _general("user", "NAME", "The MySQL account."),
    _general("password", "TEXT", "Its password. Safer in [client] of ~/.my.cnf."),
    _general("db", "URL", "A SQLAlchemy URL instead ($WEBBASE_DB). With neither: SQLite."),
    _general("dir", "PATH", "The data directory, which holds cache/ and index/ ($WEBBASE_DIR)."),
    _general("net_buffer", "SIZE", "The largest batch sent to the database.", positive_size,
             1 << 20),
]
_TUNING = [
    _tuning("hook_cache_size", "BYTES", "The engine's memory for writing (10000000).",
            positive_size),
    _tuning("hook_page_size", "BYTES", "The engine's block size (4096).", positive_size),
    _tuning("hook_compress", "{1,0}", "Whether the engine compresses (1).", values.bit),
]
_EVERY = Option("every", "DAYS", "Set -loaded_delay and -modified_delay together.", days,
                jobs="crawl set rebuild", in_file=True)

TOPICS: dict[str, list[Option]] = {
    "Where the data lives": [
        Option("create", "", "Create the base or upgrade it. Never drops data.",
               command="index"),
        *_DATABASE,
        Option("cache", "URL", "With -create: keep the cache in s3://bucket/prefix.",
               jobs="create"),
    ],
    "Stored with a home page": [*declared_in(Rules), _EVERY],
    "Runs": [
        Option("update", "", "Refresh what is due. Without it an interrupted pass is resumed.",
               jobs="crawl rebuild"),
        Option("forever", "", "With -update: stay, and update whenever something is due. It takes"
               " -apply, whose file is read again when it changes, and -serve.", command="forever"),
        Option("urls", "FILE", "Read URLs from a list or a CSV file; - is standard input.",
               repeatable=True, jobs="crawl set remove takedown restore refresh"),
        Option("set", "", "Store options and request nothing.", command="change",
               takes_urls=True),
        Option("unset", "NAME", "Reset a stored option.", repeatable=True, jobs="crawl set"),
        Option("apply", "FILE", "Make the home pages and their options what this sites file says.",
               command="sitefile"),
        Option("remove_others", "", "With -apply: forget the home pages that the file lacks.",
               jobs="apply"),
        Option("dump", "", "Print the sites file of this base.", command="sitefile"),
        *declared_in(RunOptions),
        Option("refresh", "", "Request the known pages named, and no others.", command="crawl",
               takes_urls=True),
        Option("config", "FILE", "Defaults and per-host settings, in TOML ($WEBBASE_CONFIG).",
               jobs=None),
        Option("notify_test", "", "Send a trial message to each [[notify]] of the config file.",
               command="notify_test"),
    ],
    "The index": [
        Option("find", "QUERY", "The best pages for what a visitor types: word forms, questions,"
               " typos.", command="search"),
        Option("search", "QUERY", 'Exactly these words, "a phrase", -word, OR, title:, site:, tag:,'
               " type:, lang:.", command="search"),
        Option("limit", "N", "The most hits shown.", whole(0), 10, jobs="search find",
               in_file=True),
        Option("offset", "N", "The hits skipped.", whole(0), 0, jobs="search find"),
        Option("rehook", "", "Compare database, cache and index, and mend them.",
               command="index"),
        Option("rebuild", "", "Refresh (unless $ECILA_NO_CRAWL is set), then index every page"
               " anew.", command="index"),
        Option("rebuild_resume", "", "Carry on with an interrupted rebuild.", command="index"),
        Option("index", "NAME", "With -create or -rebuild: whoosh, tantivy,"
               " opensearch+http://host:port/name or none.", jobs="create rebuild"),
        Option("meaning", "MODEL", "With -create: -find also goes by meaning. MODEL is default, a"
               " name on Hugging Face, a folder with an ONNX model, or none.", jobs="create"),
        Option("hook", "NAME", "With -create: add a hook: markdown+file:///DIR,"
               " webhook+https://host/path, module:Class or an entry point.",
               repeatable=True, jobs="create"),
        Option("unhook", "NAME", "With -create: drop one.", repeatable=True, jobs="create"),
        *_TUNING,
    ],
    "Removal": [
        Option("approve", "", "Apply held removals, and accept held notices as text.",
               command="change"),
        Option("remove", "", "Forget the home pages named, and the pages that only they kept.",
               command="change", takes_urls=True),
        Option("move", "", "Give the home page OLD the URL NEW.", command="change",
               takes_urls=True),
        Option("takedown", "", "Erase the pages named, with every copy of their text, and keep"
               " them out.", command="change", takes_urls=True),
        Option("restore", "", "End the takedown of the pages named.", command="change",
               takes_urls=True),
        Option("prune", "[DAYS]", "Delete older history (365), pages that left, and unused files.",
               days, 365, command="change"),
        Option("dry_run", "", "With -set, -apply, -approve, -remove or -rehook: report and change"
               " nothing.", jobs="rehook set apply approve remove"),
    ],
    "Looking": [
        Option("status", "", "Each home page's options, counts, freshness and last pass.",
               command="inspect"),
        Option("max_age", "DAYS", "With -status: exit 3 if one has completed no pass since.", days,
               jobs="status"),
        Option("explain", "URL", "Why a URL is or is not in the index.", command="inspect"),
        Option("markdown", "URL", "Print a page's content as Markdown.", page_url,
               command="inspect"),
        Option("cat", "URL", "Print the cached body.", page_url, command="inspect"),
        Option("text", "URL", "Print the extracted text.", page_url, command="inspect"),
        Option("diff", "URL", "Compare a page's last two texts.", page_url, command="inspect"),
        Option("at", "TIME", "With those three: as of this time.", values.moment,
               jobs="cat text diff"),
        Option("changes", "[DAYS]", "What was added, changed, moved or removed of late (7).", days,
               7, command="inspect"),
        Option("sql", "QUERY", "Run one read-only query, and print CSV.", command="inspect"),
        Option("inventory", "", "Each home page's servers, cookies, forms, off-site links and"
               " errors.", command="inspect"),
        Option("export", "DIR", "Write the cached bodies as a folder tree.", command="export"),
        Option("warc", "FILE", "Write them as a WARC file.", command="export"),
        Option("serve", "ADDRESS", "Serve the search page, dashboard and API on [HOST:]PORT.",
               command="serve"),
        Option("search_only", "", "With -serve: the search alone, for the public.", jobs="serve"),
        Option("scope", "QUERY", "For a public search: filters, such as tag:public, on all routes.",
               jobs="serve"),
        Option("allow_origin", "ORIGIN", "With -serve: a site whose pages may embed the search.",
               values.origin, repeatable=True, jobs="serve"),
        Option("site_name", "TEXT", "With -serve: the name on the search page.", values.line,
               jobs="serve"),
        Option("stylesheet", "FILE", "With -serve: CSS for the search page.", jobs="serve"),
        Option("log_searches", "", "With -serve: count the queries, and keep nothing of who asked.",
               jobs="serve"),
    ],
    "Output": [
        Option("json", "", "Print the result as one JSON value.", jobs=None),
        _general("quiet", "", "Print nothing unless something is wrong."),
        *(_general(name, "", f"Log {subject}.") for name, (_, subject) in CHANNELS.items()),
        _general("babil_crawl", "", "Log all of these."),
        Option("h", "", "Print one screen of examples."),
        Option("help", "[NAME]", "List all options, or explain one in full."),
        Option("version", "", "Print the version."),
    ],
}
# fmt: on

OPTIONS = {option.name: option for listed in TOPICS.values() for option in listed}
ALIASES = {"not_modified_delay": "modified_delay"}
DATABASE = [option.name for option in _DATABASE]
TUNING = [option.name for option in _TUNING]
RUN = [option.name for option in declared_in(RunOptions)]
DEFAULTS = {option.name: option.default for option in declared_in(Rules)}
STORED = [*DEFAULTS, _EVERY.name]
ONE_RUN = {name for name in STORED if OPTIONS[name].goes_with("rebuild")}
"""The stored options that may also be given for one run."""


def find(name: str, among: Iterable[str] = OPTIONS) -> Option:
    """The option of this name, or an error that suggests the nearest."""
    names = list(among)
    if (real := ALIASES.get(name, name)) in names:
        return OPTIONS[real]
    if real in OPTIONS:
        raise UsageError(f"-{name} cannot be used here")
    from difflib import get_close_matches

    plain = name.lower().replace("-", "_")
    near = get_close_matches(plain, names, 1) or [n for n in names if n.startswith(plain)]
    hint = f"did you mean -{near[0]}?" if near else "-help lists them all"
    raise UsageError(f"unknown option {values.quote('-' + name)[1:-1]}: {hint}")


def read_stored(given: Mapping[str, object], among: Iterable[str] = STORED) -> dict[str, Any]:
    """Checked values for options of home pages, with `every` spelt out."""
    return spell_out(read_table(given, among))


def read_table(given: Mapping[str, object], among: Iterable[str]) -> dict[str, Any]:
    """Checked values for the keys of a TOML table, or for keyword arguments."""
    checked = {}
    for name, value in given.items():
        if value is not None:
            option = find(name, among)
            if option.name in checked:
                raise UsageError(f"-{option.name} is given under both of its names")
            checked[option.name] = option.read(value)
    return checked


def spell_out(checked: dict[str, Any]) -> dict[str, Any]:
    """The form that is stored: `every` is its two delays, and a single tag is no list."""
    if len(checked.get("tag") or ()) == 1:
        checked = checked | {"tag": checked["tag"][0]}
    if "every" not in checked:
        return checked
    both = dict.fromkeys(("loaded_delay", "modified_delay"), checked["every"])
    return both | {name: value for name, value in checked.items() if name != "every"}


def as_typed(name: str, value: Any) -> Any:
    """A stored value as a person would write it: 30m, and not 0.020833333333333332 days."""
    if OPTIONS[name].parse is not days or value == round(value, 2):
        return value
    minutes = round(value * 24 * 60)
    text = f"{minutes}m" if minutes % 60 else f"{minutes // 60}h"
    return text if days(text) == value else value


def checked_urls(
    addresses: str | Iterable[str], parse: Callable[[str], str] = home_url
) -> list[str]:
    try:
        several = [addresses] if isinstance(addresses, str) else addresses
        return list(dict.fromkeys(map(parse, several)))
    except ValueError as error:
        raise UsageError(str(error)) from None

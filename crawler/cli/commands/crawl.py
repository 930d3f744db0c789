"""The jobs that request pages."""

from collections.abc import Iterator
from typing import Any

from crawler import admin, run
from crawler.cli.console import DONE, LOOK, Console
from crawler.cli.invocation import Invocation, held_notice
from crawler.policy.options.names_in_advice import advised, toml_line
from crawler.reports.safe_output import counted, duration
from crawler.reports.status import as_option
from crawler.settings import options
from crawler.state.register_homes import Registered
from crawler.summary import Summary
from webbase import UsageError
from webbase.db.schema import EFFECTS
from webbase.pages import pages
from webbase.registry import starts

MOST_SHOWN = 20
_BRISK_SECONDS = 2


def for_this_run(call: Invocation) -> dict[str, Any]:
    return options.spell_out(call.arguments.pick({*options.RUN, *options.ONE_RUN}))


def check_cluster(call: Invocation) -> None:
    """Refuse a `-cluster` that cannot work, before the job stores anything."""
    if "cluster" in call.given:
        from crawler.cluster.check_and_start import check_usage

        check_usage(call.workspace, call.given["cluster"], "sleepy" in call.given)


def refuse_stored(call: Invocation) -> None:
    """Refuse the options that must be stored, since this run names no home page for them."""
    for name in call.given.keys() & {*options.STORED, "unset"} - options.ONE_RUN:
        raise UsageError(
            f"-{name} is stored with a home page: give its URL, use -set with -where_start,"
            " or put it in the sites file"
        )


def do_crawl(call: Invocation) -> int:
    if addresses := call.urls():
        return _crawl_named(call, addresses)
    refuse_stored(call)
    if "update" in call.given:
        return _run(call, for_this_run(call), call.workspace.select(call.given.get("where_start")))
    db = call.workspace.base.db
    if open_passes := db.read(starts.exploring, call.selection()):
        return _run(call, for_this_run(call), frozenset(open_passes), resume=True)
    call.console.say("no pass is open, so there is nothing to resume; -update starts one")
    with call.showing_progress():
        call.sync()
    held = db.read(pages.count_held)
    call.console.result(Summary(held=held).as_json(), [])
    if held:
        call.console.warn(held_notice(held))
    return LOOK if held else DONE


def _crawl_named(call: Invocation, addresses: list[str]) -> int:
    if "where_start" in call.given:
        raise UsageError("-where_start and URLs both choose the home pages; give one of them")
    check_cluster(call)
    registered = admin.add_homes(call.workspace, addresses, *call.stored())
    announce(call.console, registered, "norobot_exclusion" in call.given)
    how, selection = call.arguments.pick(options.RUN), frozenset(r.id for r in registered)
    if "reload" in how or "noheuristics" in how:
        # With a URL, either asks for all its pages, also those that a limited run has tried.
        how["noheuristics"] = True
        call.workspace.base.db.write(starts.restart_paused, selection)
    return _run(call, how, selection, resume="update" not in call.given, named=True)


def do_refresh(call: Invocation) -> int:
    addresses = call.pages("-refresh")
    ids, homes = admin.known_pages(call.workspace.session(), addresses)
    return _run(call, for_this_run(call), frozenset(homes), only=ids)


def _run(
    call: Invocation, how: dict[str, Any], selection: frozenset[int] | None, **mode: Any
) -> int:
    with call.showing_progress():
        summary = run.update(call.workspace, how, selection, **mode)
    return report(call.console, summary)


def announce(console: Console, registered: list[Registered], impolite: bool = False) -> None:
    news = [each for each in registered if each.is_new or each.changes]
    for each in news[:MOST_SHOWN]:
        for line in _notices(each, impolite):
            console.say(line)
    if len(news) > MOST_SHOWN:
        console.say(f"and {len(news) - MOST_SHOWN:,} more home pages; -status lists them all")


def _notices(each: Registered, impolite: bool) -> Iterator[str]:
    rules = each.rules
    if each.is_new:
        limits = {0: "this URL alone", -1: "all documents"}.get(rules.depth)
        limits = f"{limits or f'up to {rules.depth:,} documents'} (-depth {rules.depth})"
        limits += f", {rules.level} levels" if rules.level else ""
        yield f"registered {each.url} with the base URL {each.base_url}: {limits}"
    else:
        for name, pair in each.changes.items():
            old, new = (f"no -{name}" if v is None else as_option(name, v) for v in pair)
            yield f"{each.url}: {new} replaces {old}"
    if each.sites_file:
        edits = (
            f"take out `{name}`"
            if new is None
            else f"write `{toml_line(name, options.as_typed(name, new))}`"
            for name, (_, new) in each.changes.items()
        )
        yield f"the next -apply undoes this; to keep it, {' and '.join(edits)} in {each.sites_file}"
    yield from consequences(each, each.sites_file, impolite)
    yield from cautions(each)


def consequences(each: Registered, sites_file: str | None, impolite: bool = False) -> Iterator[str]:
    """How long the crawl takes, and how long an edit may go unseen, where either is news."""
    rules, delay = each.rules, each.rules.delay.default

    def is_news(*names: str) -> bool:
        return each.is_new or not each.changes.keys().isdisjoint(names)

    if is_news("depth", "robot_delay") and delay and not impolite:
        line = f"{delay:g} s between requests"
        if rules.depth not in (0, 1):
            count = rules.depth if rules.depth > 0 else 1000
            line += f", so {count:,} pages take at least {duration((count - 1) * delay)}"
        if delay > _BRISK_SECONDS:
            faster = advised(sites_file, "robot_delay", _BRISK_SECONDS)
            yield f"{line}; for a server of your own, {faster} is faster"
        else:
            yield f"{line} ({'robot_delay' if sites_file else '-robot_delay'})"
    days = rules.max_delay if rules.adaptive else max(rules.loaded_delay, rules.modified_delay)
    if is_news("depth", "loaded_delay", "modified_delay", "adaptive", "max_delay") and days > 1:
        daily = advised(sites_file, "max_delay" if rules.adaptive else "every", "1d")
        yield f"an edit may go unseen for {days:g} days; {daily} looks every day"


def cautions(each: Registered) -> Iterator[str]:
    """Warnings of options that may not do what the user meant them to."""
    rules = each.rules
    given = {name for name, (_, new) in each.changes.items() if new}
    for name, why in rules.without_effect().items():
        if name in given:
            yield f"-{name} has no effect {why}"
    if "tag" in given and any("," in tag for tag in rules.tag):
        yield "a comma is part of a tag; for several, repeat -tag"
    is_page = each.url.startswith("http") and each.url.endswith(("/", ".html", ".htm"))
    if is_page and not rules.accepts("text/html"):
        yield "-accept lacks text/html, which rules out this home page and all that it links to"


def report(console: Console, summary: Summary) -> int:
    if summary.needs_a_look or not console.quiet:
        for problem in summary.problems[:MOST_SHOWN]:
            console.warn(problem)
    if len(summary.problems) > MOST_SHOWN:
        console.warn(f"and {len(summary.problems) - MOST_SHOWN:,} more; -status lists them all")
    if summary.held and summary.needs_a_look:
        console.warn(held_notice(summary.held))
    console.summary(summary.as_json(), "; ".join([_counts(summary), *summary.notes]))
    for note in summary.notes if console.json else ():
        console.say(note)
    return LOOK if summary.needs_a_look else DONE


def _counts(summary: Summary) -> str:
    """The run's counts in one line, without those that are zero."""
    counts = summary.as_json()
    requests, seconds = counts.pop("requests"), counts.pop("seconds")
    effects = {name: counts.pop(name) for name in ("rendered", *EFFECTS, "held")}
    line = f"{counted(requests, 'request') if requests else 'no requests'} in {seconds:.1f} s"
    for mark, group in ((":", counts), (";", effects)):
        if shown := [f"{count:,} {name}" for name, count in group.items() if count]:
            line += f"{mark} {', '.join(shown)}"
    return line

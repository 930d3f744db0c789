"""The jobs that change what a base keeps."""

from crawler import admin
from crawler.cli.commands.crawl import announce
from crawler.cli.console import DONE, LOOK
from crawler.cli.invocation import Invocation
from crawler.reports.safe_output import counted
from crawler.state.doubt import report_and_approve
from crawler.state.removal import removals, takedown
from crawler.state.session import Session
from webbase import UsageError, WebbaseError
from webbase.registry import starts


def _session(call: Invocation) -> Session:
    # A wrong directory or tuning file must be found before anything is changed.
    call.workspace.check_directory()
    call.workspace.check_hooks()
    return call.workspace.session()


def _listed(call: Invocation, addresses: list[str], verb: str) -> None:
    """Update the index, and list the pages. The change stands even if a hook fails."""
    dry_run = "dry_run" in call.given
    try:
        if not dry_run:
            call.sync()
    finally:
        call.console.result(addresses, addresses if dry_run or not call.console.quiet else ())
        done = f"would be {verb}" if dry_run else verb
        call.console.say(f"{counted(len(addresses), 'page')} {done}")


def do_set(call: Invocation) -> int:
    addresses, (given, unset) = call.urls(), call.stored()
    if bool(addresses) == ("where_start" in call.given):
        raise UsageError("-set needs either URLs or -where_start")
    if not addresses:
        chosen = call.workspace.base.db.read(starts.load, call.selection() or ())
        addresses = [start.url for start in chosen.values()]
    elif "dry_run" not in call.given:
        admin.create_for(call.workspace, given, unset)
    session = _session(call)
    if "dry_run" in call.given:
        _listed(call, admin.would_leave(session, addresses, given, unset), "removed")
        return DONE
    registered, causes = admin.set_options(session, addresses, given, unset)
    announce(call.console, registered)
    call.sync()
    call.console.result([each.url for each in registered], ())
    return call.report_held(causes)


def do_approve(call: Invocation) -> None:
    session, selection, dry_run = _session(call), call.selection(), "dry_run" in call.given
    removed = set(removals.approve(session, selection, dry_run))
    accepted = set(report_and_approve.approve(session, selection, dry_run))
    _listed(call, sorted(removed | accepted), "approved" if accepted else "removed")


def do_remove(call: Invocation) -> None:
    addresses = call.urls("-remove")
    _listed(call, admin.remove(_session(call), addresses, "dry_run" in call.given), "forgotten")


def do_move(call: Invocation) -> None:
    if len(addresses := call.urls()) != 2:
        raise UsageError("-move takes two URLs: the home page's old one and its new one")
    old, new = addresses
    admin.move(_session(call), old, new)
    line = f"{old} is now {new}; its pages follow with the next -update"
    call.console.summary({"old": old, "new": new}, line)


def do_takedown(call: Invocation) -> int:
    addresses, session = call.pages("-takedown"), _session(call)

    def replace_index() -> None:
        if "no_hook" not in call.given:
            call.workspace.upgrade_index(wait=True)

    try:
        outcome = takedown.take_down(session, addresses)
        for url in outcome.unknown:
            call.console.warn(f"{url} is no known page, so check its spelling; it is now kept out")
        for url, target in outcome.spared.items():
            call.console.warn(
                f"{url} redirects to {target}, which was left alone, since it is a home page or"
                " other pages lead there too; name it to take it down"
            )
        _listed(call, sorted(outcome.erased), "erased and kept out")
    except WebbaseError:
        # A cache or a hook that fails must not keep the words in the index.
        replace_index()
        raise
    replace_index()
    return LOOK if outcome.unknown else DONE


def do_restore(call: Invocation) -> None:
    addresses = call.pages("-restore")
    lifted = takedown.restore(_session(call), addresses)
    _listed(call, lifted, "let back in for the next run")


def do_prune(call: Invocation) -> None:
    counts = admin.prune(_session(call), call.given["prune"])
    line = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
    call.console.summary(counts, f"deleted {line}")

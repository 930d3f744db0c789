"""The jobs that read and write a sites file."""

from collections.abc import Iterator

from crawler import sitefile
from crawler.cli.commands.crawl import MOST_SHOWN, cautions, consequences
from crawler.cli.console import DONE
from crawler.cli.invocation import Invocation
from crawler.policy.options.names_in_advice import advised
from crawler.reports.safe_output import counted
from crawler.reports.status import as_option
from crawler.sitefile import Applied, Sites
from crawler.state.home_scopes import Context
from crawler.state.register_homes import Registered
from crawler.workspace import Workspace, scratch_workspace


def do_dump(call: Invocation) -> None:
    tables = sitefile.dump(call.workspace.session())
    call.console.result({"site": tables}, sitefile.lines(tables))


def do_apply(call: Invocation) -> int:
    workspace, console = call.workspace, call.console
    sites = sitefile.read(call.given["apply"], Context(workspace.config))
    remove_others = "remove_others" in call.given
    if "dry_run" in call.given:
        applied = _rehearse(workspace, sites, remove_others)
        leaving = [f"would leave: {url}" for url in applied.leaving]
        console.result(_as_json(applied), [*_lines(applied, remove_others), *leaving])
        _explain(call, sites, applied)
        console.say(f"nothing was changed; {counted(len(leaving), 'page')} would leave")
        return DONE
    workspace.create_if_embedded()
    applied = sitefile.apply(workspace.session(), sites, remove_others, call.given["apply"])
    try:
        # Under -forever the next update feeds the hooks, so one that is down holds up no crawl.
        if "forever" not in call.given:
            call.sync()
    finally:
        # The file is applied even if a hook fails.
        console.result(_as_json(applied), () if console.quiet else _lines(applied, remove_others))
    _explain(call, sites, applied)
    console.say(_summary(applied, len(sites)))
    return call.report_held(applied.held)


def _explain(call: Invocation, sites: Sites, applied: Applied) -> None:
    """Say what the options of the new and changed sites mean, and what they may not do."""
    file = sitefile.name_of(call.given["apply"])
    for number, each in enumerate(applied.stored):
        lines = list(cautions(each))
        if number < MOST_SHOWN:
            lines += consequences(each, file)
            is_news = each.is_new or "depth" in each.changes
            if is_news and each.rules.depth == 0 and "depth" not in sites[each.url]:
                remedy = advised(file, "depth", -1)
                lines.insert(
                    0, f"it has no depth, so it is one page; {remedy} takes the whole site"
                )
        for line in lines:
            call.console.say(f"{each.url}: {line}")


def _rehearse(workspace: Workspace, sites: Sites, remove_others: bool) -> Applied:
    if workspace.address.is_mysql or workspace.exists():
        return sitefile.rehearse(workspace.session(), sites, remove_others)
    # A dry run makes no base, so an empty one stands in for it.
    with scratch_workspace(workspace.config, workspace.tuning) as empty:
        return sitefile.rehearse(empty.session(), sites, remove_others)


def _as_json(applied: Applied) -> dict[str, object]:
    return {
        "added": [each.url for each in applied.stored if each.is_new],
        "changed": [each.url for each in applied.stored if not each.is_new],
        "others": applied.others,
        "leaving": applied.leaving,
    }


def _lines(applied: Applied, remove_others: bool) -> Iterator[str]:
    for each in applied.stored:
        yield f"{'add' if each.is_new else 'change'} {each.url}: {_changes(each)}"
    for url in applied.others:
        yield f"forget {url}" if remove_others else f"not in the file: {url}"


def _changes(home: Registered) -> str:
    parts = []
    for name, (old, new) in home.changes.items():
        now = f"no -{name}" if new is None else as_option(name, new)
        parts.append(now if old is None else f"{now} (was {as_option(name, old)})")
    return ", ".join(parts) or "no options"


def _summary(applied: Applied, listed: int) -> str:
    line = f"{counted(listed, 'home page')} in the file, {len(applied.stored):,} new or changed"
    if applied.leaving:
        return f"{line}; {counted(len(applied.leaving), 'page')} forgotten"
    return line

"""The jobs that only look. Each imports what it needs, so that all start quickly."""

import sys
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from crawler.cli.console import DONE, LOOK
from crawler.cli.invocation import Invocation
from crawler.reports import status
from crawler.reports.safe_output import cell, printable
from webbase import UsageError
from webbase.db import user_sql
from webbase.pages import page_events, texts
from webbase.records import utcnow

_CHANGE_COLUMNS = ("url", "kind", "reason", "happened_at", "run_id")


def _selection(call: Invocation) -> list[int] | None:
    condition = call.given.get("where_start")
    return None if condition is None else user_sql.where_start(call.workspace.base.db, condition)


def do_status(call: Invocation) -> int:
    report = status.status(call.workspace.base, _selection(call), call.workspace.session().context)
    call.console.result(report, () if call.console.quiet else status.lines(report))
    if "max_age" not in call.given:
        return DONE
    overdue = report.overdue(call.given["max_age"], utcnow())
    for home in overdue:
        last = status.when(home.crawled_at)
        call.console.warn(f"{home.url} has completed no pass within -max_age; the last: {last}")
    if not report.home_pages:
        call.console.warn("there is no home page to watch")
    return LOOK if overdue or not report.home_pages else DONE


def do_explain(call: Invocation) -> None:
    from crawler.reports.explain import explain, lines

    found = explain(call.workspace.session(), call.given["explain"])
    call.console.result(found, lines(found))


def do_inventory(call: Invocation) -> None:
    from crawler.reports.survey_lists import inventories, lines

    found = inventories(call.workspace.base, call.selection())
    if call.console.json:
        call.console.result({"home_pages": list(found)}, ())
        return
    count = 0
    for count, inventory in enumerate(found, 1):
        call.console.result(None, [""] * (count > 1) + list(lines(inventory)))
    if not count:
        call.console.say("the base has no home page")


def do_cat(call: Invocation) -> None:
    from crawler.reports import versions

    if call.console.json:
        raise UsageError("-cat prints bytes, so it cannot be combined with -json")
    body = versions.body(call.workspace.base, call.given["cat"], call.given.get("at"))
    if sys.stdout.isatty():
        body = printable(body.decode(errors="replace").replace("\r\n", "\n")).encode()
    sys.stdout.buffer.write(body)


def do_text(call: Invocation) -> None:
    from crawler.reports import versions

    found = versions.text(call.workspace.base, call.given["text"], call.given.get("at"))
    text = texts.content(found)
    call.console.result({"title": found.title, "text": text, "at": found.at}, [text])


def do_markdown(call: Invocation) -> None:
    from crawler.reports.page_markdown import markdown

    found = markdown(call.workspace, call.given["markdown"])
    call.console.result({"markdown": found}, [found])


def do_diff(call: Invocation) -> None:
    from crawler.reports import versions

    lines = versions.diff(call.workspace.base, call.given["diff"], call.given.get("at"))
    call.console.result(lines, lines)
    if not lines:
        call.console.say("only one text of this page is known, or the last two are the same")


def _changes(call: Invocation) -> Iterator[dict[str, Any]]:
    """Rows of the view `changes`, the newest first, read as they are printed."""
    since, selection = utcnow() - timedelta(days=call.given["changes"]), _selection(call)
    last = None
    while True:
        rows, last = call.workspace.base.db.read(page_events.recent, since, selection, last)
        yield from ({name: getattr(row, name) for name in _CHANGE_COLUMNS} for row in rows)
        if last is None:
            return


def do_changes(call: Invocation) -> None:
    def line(row: dict[str, Any]) -> str:
        reason = f"  ({row['reason']})" if row["reason"] else ""
        return f"{row['happened_at']:%Y-%m-%d %H:%M:%S}  {row['kind']:8}  {row['url']}{reason}"

    call.console.listing(_changes(call), line)


def _distinct(names: list[str]) -> list[str]:
    """A join may give a name twice, and an object can hold it only once."""
    keys: list[str] = []
    for name in names:
        key, number = name, 1
        while key in keys or (number > 1 and key in names):
            number += 1
            key = f"{name}_{number}"
        keys.append(key)
    return keys


def do_sql(call: Invocation) -> None:
    import csv

    with user_sql.select(call.workspace.base.db, call.given["sql"]) as (names, rows):
        if call.console.json:
            keys = _distinct(names)
            call.console.result([dict(zip(keys, row, strict=True)) for row in rows], ())
        else:
            writer = csv.writer(sys.stdout, lineterminator="\n")
            writer.writerow(map(cell, names))
            writer.writerows(map(cell, row) for row in rows)

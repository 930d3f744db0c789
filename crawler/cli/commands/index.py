"""The jobs that make a base, and that make or mend its index."""

import os
from contextlib import nullcontext

from crawler import repair_and_rebuild, run
from crawler.cli.commands.crawl import check_cluster, for_this_run, report
from crawler.cli.console import DONE, LOOK
from crawler.cli.invocation import Invocation
from crawler.reports.safe_output import counted
from crawler.summary import Summary
from indexer_hooks.feed import rebuild
from webbase.registry import indexes, starts


def do_create(call: Invocation) -> None:
    chosen = call.arguments.pick(("index", "cache", "hook", "unhook", "meaning"))
    # The display takes time to load, and only making vectors is slow enough to need it.
    with call.showing_progress() if "meaning" in chosen else nullcontext():
        call.workspace.create(**chosen)
    base = call.workspace.base
    made = {
        "database": str(base.address),
        "directory": str(base.directory),
        "index": rebuild.current_name(base),
    }
    line = "{database} is ready, with the data directory {directory} and the index {index}"
    call.console.summary(made, line.format(**made))


def do_rehook(call: Invocation) -> int:
    dry_run = "dry_run" in call.given
    with call.showing_progress():
        counts = repair_and_rebuild.rehook(call.workspace, dry_run)
    line = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    if not any(counts.values()):
        call.console.summary(counts, "the database, the cache and the index agree")
        return DONE
    if dry_run:
        call.console.result(counts, [f"found {line}; -rehook mends that"])
        return LOOK
    call.console.summary(counts, f"mended {line}")
    return DONE


def do_rebuild(call: Invocation) -> int:
    how = for_this_run(call)
    offline = "ECILA_NO_CRAWL" in os.environ
    if offline and how:
        call.console.say(f"$ECILA_NO_CRAWL is set, so -{min(how)} has no effect")
    else:
        check_cluster(call)
    selection = call.selection()

    def refresh() -> Summary | None:
        if offline or not call.workspace.base.db.read(starts.exist):
            return None
        return run.update(call.workspace, how, selection, engine=False)

    with call.showing_progress():
        summary = repair_and_rebuild.build_anew(call.workspace, call.given.get("index"), refresh)
    count, line = _built(call)
    if summary is None:
        call.console.summary({"documents": count}, line)
        return DONE
    call.console.say(line)
    return report(call.console, summary)


def do_rebuild_resume(call: Invocation) -> None:
    with call.showing_progress(), rebuild.exclusively(call.workspace.base):
        finished = repair_and_rebuild.finish_building(call.workspace)
    count, line = _built(call) if finished else (None, "there is no interrupted rebuild")
    call.console.summary({"documents": count}, line)


def _built(call: Invocation) -> tuple[int, str]:
    """How many documents the new index has, and the line that says so."""
    base = call.workspace.base
    count, name = base.db.read(indexes.count_indexed), rebuild.current_name(base)
    if name == "none":
        return 0, "the base has no index now"
    return count, f"the new {name} index is live, with {counted(count, 'document')}"

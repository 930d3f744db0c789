"""The jobs that search: `-find` for people, and `-search` for exact words."""

import shlex
from collections.abc import Iterator
from contextlib import suppress

from crawler.cli.invocation import Invocation
from crawler.reports.safe_output import counted
from crawler.settings import options
from indexer_hooks import SearchResult
from indexer_hooks.engines import query
from indexer_hooks.engines.base import TooMuchWork


def do_find(call: Invocation) -> None:
    text, (limit, offset) = call.given["find"], _paging(call)
    result = call.workspace.searcher.find(text, limit, offset)
    _show(call, result, f" for {result.searched_for}" if result.searched_for != text else "")
    if not result.total and not call.console.json and (minus := query.exclusions(text)):
        otherwise = shlex.quote(minus.otherwise)
        call.console.say(f"a minus excludes a word; -find {otherwise} looks for it")


def do_search(call: Invocation) -> None:
    text, (limit, offset) = call.given["search"], _paging(call)
    result = call.workspace.searcher.search(text, limit, offset)
    _show(call, result, f"; did you mean {result.suggestion}?" if result.suggestion else "")
    if not result.total and not call.console.quiet:
        with suppress(TooMuchWork):
            if found := call.workspace.searcher.find(text, 0, rationed=True).total:
                call.console.say(f"-find {shlex.quote(text)} has {counted(found, 'hit')}")


def _paging(call: Invocation) -> list[int]:
    return [call.given.get(name, options.OPTIONS[name].default) for name in ("limit", "offset")]


def _show(call: Invocation, result: SearchResult, remark: str) -> None:
    call.console.result(result.as_json(), _lines(result))
    if not call.console.json:
        _, offset = _paging(call)
        shown = f"{offset + 1} to {offset + len(result.hits)} of " if result.hits else ""
        call.console.say(shown + counted(result.total, "hit") + remark)


def _lines(result: SearchResult) -> Iterator[str]:
    for hit in result.hits:
        yield hit.link
        heading = hit.title
        if hit.section and hit.section not in hit.title:
            heading = f"{hit.title} › {hit.section}"
        yield from (f"  {text}" for text in (heading, hit.snippet) if text)
        yield ""

"""Running `crawler` in a fork of a process that has already imported it.

Imports are most of a short command's time, and the tests run thousands. The command is still a
process of its own, entered at `main`. `Shell.run` and `Shell.start` use the installed script.
"""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "crawler.cli.crawler",
        *(f"crawler.cli.commands.{name}" for name in ("change", "index", "inspect")),
        *(
            "crawler.run",
            "crawler.schedule.scheduler",
            "crawler.fetch.http.client",
            "indexer_hooks.search.searcher",
        ),
        *("sqlalchemy.dialects.mysql", "sqlalchemy.dialects.sqlite", "pymysql", "pytest"),
        *("indexer_hooks.engines.whoosh.engine", "whoosh.lang.stopwords"),
        *("anyio._backends._asyncio", "crawler.cli.estimates_in_logs", "webbase.cache.local"),
        *("crawler.extract.ages", "rapidfuzz.distance"),
        *("crawler.extract.html.page", "crawler.extract.site.sitemap", "zstandard"),
    ]
)


def _enter(words, env, cwd, folder):
    from crawler.cli.crawler import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = words
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    for descriptor in (1, 2):
        os.dup2(os.open(f"{folder}/{descriptor}", os.O_WRONLY | os.O_CREAT), descriptor)
    main()


def run(words, env, cwd, seconds):
    """The exit code, the output and the messages."""
    with tempfile.TemporaryDirectory() as folder:
        process = _CONTEXT.Process(target=_enter, args=(list(map(str, words)), env, cwd, folder))
        process.start()
        process.join(seconds)
        if process.exitcode is None:
            process.kill()
            raise TimeoutError(f"{words} took over {seconds} s")
        return process.exitcode, *(Path(folder, name).read_bytes() for name in "12")

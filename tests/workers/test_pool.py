"""A body is blamed for the end of its reader only if that happens twice."""

import asyncio
import signal
import subprocess
from types import SimpleNamespace

import pytest

from crawler.extract.documents import read_document
from crawler.extract.types import PDF
from crawler.policy.recipe import Recipe
from crawler.workers.pool import Workers
from crawler.workers.tasks import Task
from tests.support.documents import pdf
from webbase import children

RECIPE = Recipe(None, "webbase", "", False)


def signalling(start, signals):
    """Like `start`, but the first processes get one of the signals each."""
    left = list(signals)

    def started(*args, **kwargs):
        process = start(*args, **kwargs)
        if left:
            process.send_signal(left.pop())
        return process

    return started


@pytest.mark.parametrize(
    ("signals", "problem"),
    [
        ([signal.SIGTERM], None),
        ([signal.SIGKILL], None),
        ([signal.SIGKILL, signal.SIGKILL], "unreadable"),
        ([signal.SIGALRM], "too_slow"),
    ],
)
def test_a_page_outlives_one_worker(tmp_path, monkeypatch, signals, problem):
    monkeypatch.setattr(children, "start", signalling(children.start, signals))

    async def read():
        workers = Workers(SimpleNamespace(named_directory=tmp_path, cache_url=None))
        try:
            return await workers.perform(Task("http://h/", "text/html", None, RECIPE, b"words"))
        finally:
            await workers.close()

    assert asyncio.run(read()).problem == problem


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_document_outlives_one_process(monkeypatch, number):
    monkeypatch.setattr(subprocess, "Popen", signalling(subprocess.Popen, [number]))
    assert read_document(pdf("words"), PDF).text == "words"

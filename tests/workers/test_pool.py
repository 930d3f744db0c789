"""A body is blamed for the end of its reader only if that happens twice."""

import asyncio
import signal
import subprocess
from types import SimpleNamespace

import pytest

from crawler.extract.detect.mime_types import PDF
from crawler.policy.options.extraction_recipe import Recipe
from crawler.workers.pool import Workers
from crawler.workers.tasks import ReadBody, ReaderFailure
from tests.support.documents import pdf
from webbase import page_content, subprocesses

RECIPE = Recipe(None, "webbase", "", False)


def read(folder, content_type, body, **limits):
    task = ReadBody(
        url="http://h/", content_type=content_type, charset=None, recipe=RECIPE, body=body
    )

    async def work():
        workers = Workers(SimpleNamespace(named_directory=folder, cache_url=None), **limits)
        try:
            return await workers.perform(task)
        finally:
            await workers.close()

    return asyncio.run(work())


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
    monkeypatch.setattr(subprocesses, "start", signalling(subprocesses.start, signals))

    assert read(tmp_path, "text/html", b"words").problem == problem


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_document_outlives_one_process(tmp_path, monkeypatch, number):
    monkeypatch.setattr(subprocesses, "start", signalling(subprocesses.start, [number]))
    assert page_content.unpack(read(tmp_path, PDF, pdf("words")).content).text == "words"


def test_a_body_that_needs_too_much_memory_is_too_big(tmp_path):
    assert read(tmp_path, "text/plain", b"ab\n" * 8_000_000, memory=200 << 20).problem == "too_big"


def test_a_body_that_takes_too_long_is_too_slow(tmp_path, monkeypatch):
    # This library hangs the first time that it is used.
    (tmp_path / "pypdfium2.py").write_text("import os, time; os.remove(__file__); time.sleep(99)")
    monkeypatch.syspath_prepend(tmp_path)
    assert read(tmp_path, PDF, pdf("words"), seconds=1).problem == "too_slow"


@pytest.mark.parametrize(
    ("library", "said"),
    [
        ("raise ImportError('half an upgrade')", "half an upgrade"),
        ("import os; os.write(2, b'illegal instruction'); os.abort()", "illegal instruction"),
    ],
)
def test_a_broken_library_is_not_the_documents_fault(tmp_path, monkeypatch, library, said):
    (tmp_path / "pypdfium2.py").write_text(library)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ReaderFailure, match=said):
        read(tmp_path, PDF, pdf("words"))


def test_a_worker_ends_with_its_parent():
    worker = subprocesses.start("crawler.workers.worker_main", stdin=subprocess.PIPE)
    worker.stdin.close()
    assert worker.wait(30) == 0

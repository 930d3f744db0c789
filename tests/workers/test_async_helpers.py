"""Whatever ends the work in the background reaches its caller."""

import asyncio

import pytest

from crawler.async_helpers import in_background


@pytest.mark.parametrize("error", [ValueError, SystemExit, asyncio.CancelledError])
def test_the_works_error_is_raised_in_the_caller(error):
    async def work():
        raise error

    with pytest.raises(error):
        in_background(work())


def test_an_exit_in_any_task_reaches_the_caller_with_its_code():
    async def callback():
        raise SystemExit(3)

    async def work():
        await asyncio.wait([asyncio.create_task(callback())])

    with pytest.raises(SystemExit, match="3"):
        in_background(work())


def test_work_is_cancelled_and_awaited_when_the_tick_raises():
    ended = []

    async def work():
        try:
            await asyncio.sleep(60)
        finally:
            ended.append(True)

    with pytest.raises(ZeroDivisionError):
        in_background(work(), tick=lambda: 1 / 0)
    assert ended

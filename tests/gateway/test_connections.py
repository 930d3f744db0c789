import asyncio
import os

from crawler.gateway.connection_slots import Slots
from tests.support.servers import Reply, Site, hub


def test_every_waiter_for_a_shared_address_gets_its_turn():
    async def request(slots, served):
        await slots.take("127.0.0.1", 1)
        await asyncio.sleep(0)
        served.append(True)
        slots.give_back("127.0.0.1")

    async def run():
        slots, served = Slots(8), []
        async with asyncio.timeout(10):
            await asyncio.gather(*(request(slots, served) for _ in range(5)))
        return served

    assert len(asyncio.run(run())) == 5


def test_a_waiter_that_is_cancelled_takes_no_slot_along():
    async def run():
        slots = Slots(1)
        await slots.take("a", 1)
        waiters = [asyncio.create_task(slots.take(address, 1)) for address in "aab"]
        await asyncio.sleep(0)
        waiters[0].cancel()
        waiters[2].cancel()
        slots.give_back("a")
        async with asyncio.timeout(10):
            await waiters[1]
            slots.give_back("a")
            await slots.take("b", 1)
        return [waiter.cancelled() for waiter in waiters]

    assert asyncio.run(run()) == [True, False, True]


def test_sites_on_one_address_finish_refresh_after_refresh(crawler):
    """WEBBASE_PROOF_REFRESHES says how many."""
    slow = {path: Reply(body, pause=0.002) for path, body in hub(2).items()}
    sites = [Site(slow, "127.0.0.1") for _ in range(30)]
    try:
        urls = [site.url() for site in sites]
        crawler.run("-robot_delay", 0, "-depth", -1, "-connections", 1, *urls)
        for _ in range(int(os.environ.get("WEBBASE_PROOF_REFRESHES", 2))):
            assert crawler.refresh()["not_modified"] == 90
    finally:
        for site in sites:
            site.stop()

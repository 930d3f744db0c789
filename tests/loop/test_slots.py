import asyncio

from crawler.loop.connections import Slots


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

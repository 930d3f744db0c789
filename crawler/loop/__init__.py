"""The crawl loop, on asyncio: whose turn it is."""

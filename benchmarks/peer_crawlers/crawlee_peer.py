"""The Crawlee peer: `python crawlee_peer.py FOLDER CONNECTIONS URL...`"""

import asyncio
import re
import sys

from crawlee import ConcurrencySettings, service_locator
from crawlee.configuration import Configuration
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient


async def crawl(folder, connections, urls):
    service_locator.set_configuration(Configuration(storage_dir=folder))
    crawler = ParselCrawler(
        configure_logging=False,
        # Its fastest queue. The default one writes a file for each request.
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(
            min_concurrency=connections,
            desired_concurrency=connections,
            max_concurrency=connections,
        ),
        max_request_retries=0,
        retry_on_blocked=False,
    )
    inside = [re.compile(re.escape(url.rpartition("/")[0] + "/")) for url in urls]

    @crawler.router.default_handler
    async def follow(context):
        if "html" in context.http_response.headers.get("content-type", ""):
            await context.enqueue_links(include=inside)

    await crawler.run(urls)


if __name__ == "__main__":
    folder, connections, *urls = sys.argv[1:]
    asyncio.run(crawl(folder, int(connections), urls))

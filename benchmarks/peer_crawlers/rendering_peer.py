"""The Crawlee peer: `python rendering_peer.py CHROMIUM URL`. Prints each page's text as JSON."""

import asyncio
import json
import sys

from crawlee.crawlers import PlaywrightCrawler


async def crawl(chromium, url):
    texts = {}
    crawler = PlaywrightCrawler(
        browser_launch_options={"executable_path": chromium, "chromium_sandbox": False},
        configure_logging=False,
    )

    @crawler.router.default_handler
    async def read(context):
        # It is told when a page is ready, which webbase has to find out.
        await context.page.wait_for_selector("h1")
        texts[context.request.url] = await context.page.inner_text("body")
        await context.enqueue_links()

    await crawler.run([url])
    return texts


if __name__ == "__main__":
    print(json.dumps(asyncio.run(crawl(*sys.argv[1:]))))

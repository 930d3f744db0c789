"""The Scrapy peer: `python scrapy_peer.py CACHE_FOLDER CONNECTIONS URL...`"""

import re
import sys

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor


class Docs(scrapy.Spider):
    name = "docs"

    def __init__(self, urls):
        super().__init__()
        self.start_urls = urls
        self.links = LinkExtractor(
            allow=["^" + re.escape(url.rpartition("/")[0]) for url in urls],
            # By default it builds a request for each fragment of a page, only to drop it.
            process_value=lambda url: url.partition("#")[0],
        )

    def parse(self, response):
        if isinstance(response, HtmlResponse):
            for link in self.links.extract_links(response):
                yield scrapy.Request(link.url)


if __name__ == "__main__":
    cache, connections, *urls = sys.argv[1:]
    process = CrawlerProcess(
        {
            "LOG_ENABLED": False,
            "TELNETCONSOLE_ENABLED": False,
            "ROBOTSTXT_OBEY": False,
            "DOWNLOAD_DELAY": 0,
            "CONCURRENT_REQUESTS": int(connections),
            "CONCURRENT_REQUESTS_PER_DOMAIN": int(connections),
            "HTTPCACHE_ENABLED": True,
            "HTTPCACHE_DIR": cache,
            "HTTPCACHE_POLICY": "scrapy.extensions.httpcache.RFC2616Policy",
        }
    )
    process.crawl(Docs, urls)
    process.start()

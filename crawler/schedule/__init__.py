"""The crawl loop: whose turn it is. Start at `scheduler.crawl`."""

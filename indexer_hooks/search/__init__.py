"""From a query to its hits. Start at `searcher.Searcher`."""

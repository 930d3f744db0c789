"""One exchange with a server, over HTTP or Gopher. Start at `fetcher.Fetcher`."""

"""HTTP/1.1 and HTTP/2, over httpx's transport. Start at `client.HttpClient`."""

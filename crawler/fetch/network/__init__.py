"""Reaching a server: names, addresses, proxies and TLS."""

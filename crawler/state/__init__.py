"""Transactions on a base. No network and no asyncio."""

"""The subprocesses that cache and read bodies."""

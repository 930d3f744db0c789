"""Telling people what changed: gather the `news`, write the `message`, and do the `sending`."""

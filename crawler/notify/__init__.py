"""Telling people what changed: gather a `digest`, write a `message`, and `dispatch` it."""

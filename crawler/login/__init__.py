"""Logging in through a form, and making sure that the session lasts. Start at `session`."""

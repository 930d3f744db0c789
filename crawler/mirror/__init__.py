"""Cached pages as a folder tree or a WARC file, and the work behind `gromit`."""

"""The options, and the files that they come from."""

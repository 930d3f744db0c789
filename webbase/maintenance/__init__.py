"""The upkeep of a whole base: deleting what is old, and mending times from a wrong clock."""

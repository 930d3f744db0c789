"""From the base to its index and hooks: feeding, repairing and rebuilding them."""

"""Answers that are in doubt: finding them, keeping them beside their pages, and taking them in."""

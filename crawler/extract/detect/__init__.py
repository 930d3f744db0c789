"""Detecting a body's type, character encoding and language."""

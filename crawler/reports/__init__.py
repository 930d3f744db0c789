"""Answers to questions about a base, shared by the command line and the web pages."""

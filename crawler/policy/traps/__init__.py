"""URLs that bring nothing new: those without end, with a token, or of another view."""

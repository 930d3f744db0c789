"""Pages that leave the index, move to another URL, or are held."""

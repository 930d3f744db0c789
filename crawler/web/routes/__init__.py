"""The URLs of `-serve`, and what each one answers."""

"""The forgiving search: from what a visitor types to the best pages and passages."""

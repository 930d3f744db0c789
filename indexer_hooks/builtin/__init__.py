"""The hooks that need no code of the user's: a folder of Markdown, and a webhook."""

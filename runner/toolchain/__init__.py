"""Finding the tools, and telling one build of them from another."""

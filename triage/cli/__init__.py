"""Thin commands over the core. Import anything slow inside the command that needs it."""

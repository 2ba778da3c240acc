"""Sizes and times over the runs, and the shifts in them."""

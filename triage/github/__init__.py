"""Keeping GitHub issues true: render (pure), plan (pure), then apply. Start at `service`."""

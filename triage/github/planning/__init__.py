"""Deciding what to change. All but `filing` and `sync`, which read GitHub, are pure."""

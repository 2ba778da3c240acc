"""What the keys do. One that does not apply raises `TriageError` with the reason."""

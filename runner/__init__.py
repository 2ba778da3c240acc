"""Cases in, results out. Knows nothing of buckets."""

"""The application: snapshots, buckets, history, GitHub, and their front ends."""

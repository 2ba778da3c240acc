"""What changed between snapshots, and over all of them."""

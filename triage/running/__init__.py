"""From what a person asked for to a finished snapshot."""

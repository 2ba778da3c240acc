"""Each owner's news since their last digest, and sending it."""

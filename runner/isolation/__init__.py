"""Child processes that can crash, hang or flood their output without harming the run."""

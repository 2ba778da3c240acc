"""Which cases are most likely to show a regression, for their cost."""

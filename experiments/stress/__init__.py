"""`windward stress`: hostile policies against each filter."""

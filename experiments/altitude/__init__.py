"""The altitude paper: its test flights, its claims and its report."""

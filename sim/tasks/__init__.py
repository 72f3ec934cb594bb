"""The two tasks: their settings, observations and rewards."""

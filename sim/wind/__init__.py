"""Wind: its settings, its compiled model, and records of real wind."""

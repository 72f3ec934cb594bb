"""Controllers, their tuning and training, and policy files."""

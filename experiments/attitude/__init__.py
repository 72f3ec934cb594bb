"""Position hold in wind: its test flights, the claims on it and the sweep's report."""

"""AirSim, the altitude paper's simulator: flying, evaluating and training in it."""

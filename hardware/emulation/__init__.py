"""What all emulators share: the loop around the physics, faults, and the log of the truth."""

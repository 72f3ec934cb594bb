"""The flight supervisor, and an adapter and an emulator for each target."""

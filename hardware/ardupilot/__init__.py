"""ArduCopter over MAVLink: the adapter, an emulator, and the physics for its simulator."""

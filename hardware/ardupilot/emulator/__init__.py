"""An emulated ArduCopter. It shares no conversion with the adapter, whose mistakes it must show."""

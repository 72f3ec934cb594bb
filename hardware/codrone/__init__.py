"""CoDrone Pro, Lite and EDU, flown through their makers' libraries."""

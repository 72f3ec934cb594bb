"""Errors whose message is meant for the user, and which the command line shows as one line."""


class WindwardError(Exception):
    """Something that the user can act on went wrong."""


class InputError(WindwardError, ValueError):
    """A value, file or option cannot be used. The message names it."""

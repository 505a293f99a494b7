"""The one exception that callers need to catch."""


class RadiotreadError(Exception):
    """Input that cannot be used. The message is one line that names the cause."""

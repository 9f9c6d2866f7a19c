"""The one exception that refuses bad input."""


class InputError(ValueError):
    """Bad input. The message names the place, the value and the fix."""

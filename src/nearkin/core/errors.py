"""The one exception that refuses bad input."""

from nearkin.core.addresses import hide_passwords
from nearkin.core.advice import Option, options_in, spelt


class InputError(ValueError):
    """Bad input. The message names the place, the value and the fix."""

    def __init__(self, message: str) -> None:
        message = hide_passwords(message)
        super().__init__(spelt(message))
        self.message = message  # with its options not yet spelt

    def __str__(self) -> str:
        return spelt(self.message)

    @property
    def options(self) -> tuple[Option, ...]:
        """The options that the message names, each with a `name` and perhaps a `value`."""
        return options_in(self.message)

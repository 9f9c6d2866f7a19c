"""When to load Numba. Importing this does not."""

import sys

PATIENCE_SECONDS = 0.1  # Loading Numba and a cached kernel takes about a sixth of a second.

_seconds_spent = 0.0


def is_worth_loading(seconds: float, module: str = "nearkin.jit.compiling") -> bool:
    """Whether to use compiled code for a job that takes NumPy so long.

    It is once the module is loaded, or once the process's jobs add up to a noticeable wait.
    """
    global _seconds_spent
    if module in sys.modules:
        return True
    _seconds_spent += seconds
    return _seconds_spent >= PATIENCE_SECONDS

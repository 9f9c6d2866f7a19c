"""Heavy libraries that are installed only on request."""

import importlib
from typing import Any

from nearkin.core.errors import InputError


def import_extra(module: str, extra: str, needed_for: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"{needed_for} needs {module}, from nearkin's `{extra}` extra. "
            f'In a clone of nearkin, run: pip install ".[{extra}]"'
        ) from None

"""Addresses such as postgresql://user:password@host/name, whose passwords must never be shown."""

import re
from urllib.parse import unquote

_SCHEME = r"[a-z][a-z0-9+]+://"  # two letters or more, since C:// is a drive
_PARAMETER = re.compile(r"(?<=[?&])(\w*password)=([^&]*)&?", re.IGNORECASE)
# People leave @ and / in a password unescaped, so it runs to the last @. A port is no password.
_AFTER_USER = re.compile(rf"({_SCHEME}[^:/]*):(?!\d+/[^@]*\?)(.*)@", re.IGNORECASE | re.DOTALL)


def is_address(name: str) -> bool:
    return re.match(_SCHEME, name, re.IGNORECASE) is not None


def split_passwords(address: str) -> tuple[str, dict[str, str]]:
    """The address without its passwords, and those by the names that libpq gives them."""
    passwords = {name.lower(): unquote(text) for name, text in _PARAMETER.findall(address)}
    address = _PARAMETER.sub("", address).rstrip("?&")
    if found := _AFTER_USER.search(address):
        passwords.setdefault("password", unquote(found[2]))
    return _AFTER_USER.sub(r"\1@", address), passwords


def shown(argument: str) -> str:
    """A source or any other argument, as a message may name it."""
    return split_passwords(argument)[0] if "://" in argument else argument


def hide_passwords(message: str) -> str:
    """For a message that may quote an address given in the wrong place, such as for an output."""
    message = re.sub(r"(\w\w:/+[^:/\s]*):\S*@", r"\1@", message)
    return re.sub(r"([?& ]\w*password=)[^&\s]*", r"\1...", message, flags=re.IGNORECASE)

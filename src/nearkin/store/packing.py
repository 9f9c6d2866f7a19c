"""Parts to JSON and arrays and back, led by their fields' declared types and never by the file."""

import math
from collections.abc import Mapping
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np
import polars as pl

from nearkin.core.options import checked
from nearkin.core.parts import PARTS, DamageError, Part, require
from nearkin.store.series import StoredSeries

NOT_FINITE = ("inf", "-inf", "nan")  # JSON has no numbers for these


class NewerError(Exception):
    """The file holds a part or a field that a later release has added."""


def pack(value: Any, arrays: list[np.ndarray]) -> Any:
    """The value as JSON. Its arrays are added to the list, and referred to by their places."""
    match value:
        case np.generic():
            return pack(value.item(), arrays)
        case float() if not math.isfinite(value):
            return str(value)
        case tuple():
            return [pack(item, arrays) for item in value]
        case Mapping():
            return {key: pack(item, arrays) for key, item in value.items()}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case pl.Series():
            return pack(StoredSeries.of(value), arrays)
        case Part():
            return {"part": value.tag, **pack(value.to_state(), arrays)}
    return value


def with_arrays(stored: Any, arrays: dict[int, np.ndarray]) -> Any:
    """The JSON with its arrays in their places. Each is taken out of `arrays`, to serve once."""
    match stored:
        case {"array": int(index)} if index in arrays:
            return arrays.pop(index)
        case dict():
            return {key: with_arrays(item, arrays) for key, item in stored.items()}
        case list():
            return [with_arrays(item, arrays) for item in stored]
    return stored


def unpack(stored: Any, declared: Any, place: str = "model") -> Any:
    """A value of the declared type."""
    choices = get_args(declared) if get_origin(declared) in (Union, UnionType) else (declared,)
    for choice in choices:
        form, inner = get_origin(choice) or choice, get_args(choice)
        match stored:
            case None | bool() | int() | str() if form is type(stored):
                require(_is_plain(stored), f"{place} is out of range")
                return stored
            case int() | float() | str() if form is float:
                number = type(stored) is not str and _is_plain(stored)
                require(number or stored in NOT_FINITE, f"{place} is not a number")
                return float(stored)
            case list() if form is tuple:
                return tuple(unpack(item, inner[0], place) for item in stored)
            case np.ndarray() if form is np.ndarray:
                wanted = get_args(inner[1]) if inner else [stored.dtype]
                require(stored.dtype in wanted, f"{place} is mistyped")
                return stored
            case dict() if is_typeddict(form):
                return _options(stored, form, place)
            case dict() if form is pl.Series:
                return unpack(stored, StoredSeries, place).series()
            case {"part": str(tag), **state} if issubclass(form, Part):
                if tag not in PARTS:
                    raise NewerError(place)
                if issubclass(PARTS[tag], form):
                    return _part(PARTS[tag], state, place)
    raise DamageError(f"{place} holds the wrong kind of value")


def _part(part: Any, state: dict[Any, Any], place: str) -> Part:
    if state.keys() - part.stored_fields():
        raise NewerError(place)
    hints = _hints(part)
    return part.from_state({n: unpack(item, hints[n], f"{place}.{n}") for n, item in state.items()})


@cache
def _hints(part: Any) -> dict[str, Any]:
    """A part may name another that its module imports only for the type checker."""
    return get_type_hints(part, localns={one.__name__: one for one in PARTS.values()})


def _options(stored: dict[str, Any], group: Any, place: str) -> Any:
    """Options only record how the parts were fitted, so one that is not known is passed over."""
    try:
        return checked(group, stored)
    except (TypeError, ValueError, OverflowError):
        raise DamageError(f"{place} holds a value that is not allowed") from None


def _is_plain(value: Any) -> bool:
    """JSON allows whole numbers of any size and halves of Unicode characters; arrays do not."""
    if isinstance(value, str):
        return value.isascii() or value.encode(errors="replace").decode() == value
    return not isinstance(value, int) or abs(value) < 2**63

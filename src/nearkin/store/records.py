"""Records to JSON and arrays and back, led by their fields' declared types and never the file."""

import math
from collections.abc import Mapping
from types import UnionType
from typing import Any, Union, get_args, get_origin

import numpy as np
import polars as pl

from nearkin.store.container import ARRAY_TYPES, DamageError, require
from nearkin.store.schema import RECORD_NAMES, RECORDS, stored_fields
from nearkin.store.series import SeriesRecord, series_record

NOT_FINITE = ("inf", "-inf", "nan")  # JSON has no numbers for these


def pack(value: Any, arrays: list[np.ndarray]) -> Any:
    """The value as JSON. Its arrays are added to the list, and referred to by their places."""
    match value:
        case np.generic():
            return pack(value.item(), arrays)
        case float() if not math.isfinite(value):
            return str(value)
        case None | int() | float() | str():
            return value
        case tuple():
            return [pack(item, arrays) for item in value]
        case Mapping():
            return {key: pack(item, arrays) for key, item in value.items()}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case pl.Series():
            return pack(series_record(value), arrays)
    record: type = type(value)
    packed = {name: pack(getattr(value, name), arrays) for name in stored_fields(record)}
    return {"record": RECORD_NAMES[record], **packed}


def unpack(stored: Any, declared: Any, arrays: dict[int, np.ndarray], place: str) -> Any:
    """A value of the declared type. Each array is taken out of `arrays`, so it serves only once."""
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
                return tuple(unpack(item, inner[0], arrays, place) for item in stored)
            case dict() if form is Mapping:
                return {key: unpack(item, inner[1], arrays, place) for key, item in stored.items()}
            case {"array": int(index)} if form is np.ndarray and index in arrays:
                array = arrays.pop(index)
                require(array_type(choice) in (None, array.dtype.name), f"{place} is mistyped")
                return array
            case dict() if form is pl.Series:
                return unpack(stored, SeriesRecord, arrays, place).series()
            case {"record": str(name), **given} if name in RECORDS:
                if issubclass(RECORDS[name], form):
                    return _record(RECORDS[name], given, arrays, place)
    raise DamageError(f"{place} holds the wrong kind of value")


def array_type(declared: Any) -> str | None:
    """The type of number that an annotation such as `Floats` asks for, if it asks for one."""
    scalars = get_args(get_args(declared)[1]) if get_args(declared) else ()
    return next((name for name in ARRAY_TYPES if np.dtype(name).type in scalars), None)


def _record(record: type, given: dict[Any, Any], arrays: dict[int, np.ndarray], place: str) -> Any:
    declared = stored_fields(record)
    require(set(given) == set(declared), f"{place} has the wrong fields")
    values = {
        name: unpack(given[name], hint, arrays, f"{place}.{name}")
        for name, hint in declared.items()
    }
    try:
        return record(**values)
    except ValueError:  # the options check their own values
        raise DamageError(f"{place} holds a value that is not allowed") from None


def _is_plain(value: Any) -> bool:
    """JSON allows whole numbers of any size and halves of Unicode characters; arrays do not."""
    if isinstance(value, str):
        return value.isascii() or value.encode(errors="replace").decode() == value
    return not isinstance(value, int) or abs(value) < 2**63

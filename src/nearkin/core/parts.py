"""Parts of a model that store themselves, and the checks that they run on what a file holds."""

from dataclasses import MISSING, field, fields
from typing import Any, ClassVar, Self

import numpy as np

LARGEST = float(np.finfo(np.float64).max)
PARTS: dict[str, type["Part"]] = {}


class DamageError(Exception):
    """What is wrong with a model file."""


class Part:
    """A dataclass that a model file may hold. The file knows it by its tag, not by its class.

    A field added later needs a default, which is what older files then get.
    """

    tag: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, tag: str = "") -> None:
        if tag:
            cls.tag, PARTS[tag] = tag, cls

    @classmethod
    def stored_fields(cls) -> dict[str, Any]:
        """Each one's default, or MISSING."""
        return {one.name: one.default for one in fields(cls) if one.metadata.get("stored", True)}

    def to_state(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        state = {}
        for name, default in self.stored_fields().items():
            value = getattr(self, name)
            if type(value) is not type(default) or value != default:
                state[name] = value
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        for name, default in cls.stored_fields().items():
            require(name in state or default is not MISSING, f"its {cls.tag} has no {name}")
        part = cls(**state)
        part.check()
        return part

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds only the fields. What was worked out from them is worked out again."""
        return {one.name: getattr(self, one.name) for one in fields(self)}

    def check(self) -> None:
        """Raise `DamageError` unless the fields agree. Compiled code does not check its indices."""


def not_stored() -> Any:
    """A field that belongs to one process, and is None in a model that has just been opened."""
    return field(default=None, metadata={"stored": False})


def require(condition: Any, what: str) -> None:
    if not condition:
        raise DamageError(what)


def require_within(numbers: Any, name: str, low: float = -LARGEST, high: float = LARGEST) -> None:
    """NaN is within no range."""
    inside = not np.size(numbers) or low <= np.min(numbers) <= np.max(numbers) <= high
    require(inside, f"its {name} are out of range")


def require_array(
    array: np.ndarray,
    name: str,
    shape: tuple[int, ...],
    low: float = -LARGEST,
    high: float = LARGEST,
) -> None:
    require(array.shape == shape, f"its {name} have the wrong shape")
    require_within(array, name, low, high)


def require_ascending(array: np.ndarray, name: str) -> None:
    require_array(array, name, (max(array.size, 1),))
    require((array[1:] > array[:-1]).all(), f"its {name} are out of order")

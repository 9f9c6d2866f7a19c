"""A latitude and a longitude as one place on the globe."""

import math
import re
from collections.abc import Iterable

import numpy as np

from nearkin.core.numeric import Floats
from nearkin.core.patterns import regex
from nearkin.core.text import header_words

EARTH_RADIUS = 6371.0088  # km: the mean radius
MOST_DEGREES = (90, 360)  # some tables count longitudes from 0 to 360
_ROUNDING = 1e-14  # of a unit vector, so that 180° east is at 180° west: under a micrometre
_NAMES = (
    regex(r"latitude?|breitengrad|(?<![a-z])lat(?![a-z])"),
    regex(r"longitude?|längengrad|(?<![a-z])(?:lon|lng|long)(?![a-z])"),
)


def place_named(header: str, headers: Iterable[str]) -> tuple[str, str] | None:
    """The latitude and longitude of which this is one.

    A pair's headers are otherwise alike, unless only one of each is left over.
    """
    latitudes, longitudes = (
        {
            name.sub("", words).replace(" ", ""): other
            for other in sorted(headers)
            if name.search(words := header_words(other))
        }
        for name in _NAMES
    )
    alike = latitudes.keys() & longitudes.keys()
    pairs = [(latitudes.pop(rest), longitudes.pop(rest)) for rest in sorted(alike)]
    others = [other for other in longitudes.values() if is_coordinate(other)]
    if len(latitudes) == len(others) == 1 and others[0] not in latitudes.values():
        pairs.append((latitudes.popitem()[1], others[0]))
    return next((pair for pair in pairs if header in pair), None)


def is_coordinate(header: str) -> bool:
    """By its own header. "Long" needs a latitude to vouch for it, being an everyday word."""
    words = re.sub(r"\blong\b", "", header_words(header))
    return any(name.search(words) for name in _NAMES)


def unit_vectors(latitudes: Floats, longitudes: Floats) -> Floats:
    """Rows × 3. In this form the date line and the poles are like anywhere else."""
    north, east = np.radians(latitudes), np.radians(longitudes)
    return np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]


def unwrapped(longitudes: Floats) -> Floats:
    """The same meridians, counted so that the break falls where the fewest places lie."""
    ordered = np.sort(longitudes)
    gaps = np.diff(ordered, prepend=ordered[-1] - 360)
    return np.where(longitudes < ordered[gaps.argmax()], longitudes + 360, longitudes)


def chord(km: float) -> float:
    """The distance between the unit vectors of places that lie so far apart over the ground."""
    return 2 * math.sin(min(km / EARTH_RADIUS, math.pi) / 2) + _ROUNDING

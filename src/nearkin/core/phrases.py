"""Shares and lists as a sentence has them."""

from collections.abc import Sequence


def percent(share: float) -> str:
    """Never rounds a doubt up to certainty, or a chance down to nothing."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1 - 1e-12:
        return ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def in_a_list(texts: Sequence[str], most: int) -> str:
    """As in "a, b and c", or past the most that may be named, "a, b and 7 more"."""
    named = [*texts[:most], f"{len(texts) - most:,} more"] if len(texts) > most + 1 else texts
    return " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))

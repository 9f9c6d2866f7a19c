"""One refusal for all that is wrong with a table's columns, so that one round mends it."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from nearkin.core.advice import Option
from nearkin.core.errors import InputError

T = TypeVar("T")
R = TypeVar("R")
_MOST_LISTED = 20  # about a screenful


class Refusals(InputError):
    def __init__(self, errors: list[InputError]) -> None:
        self.errors = errors
        lines = [f"- {line}" for error in errors for line in error.message.split("\n")]
        count = len(lines)
        if count > _MOST_LISTED:
            lines[_MOST_LISTED:] = [f"- And {count - _MOST_LISTED:,} more."]
        kinds = [next((o.value for o in e.options if o.name == "kind"), None) for e in errors]
        merged = {column: kind for given in kinds if given for column, kind in given.items()}
        if len(merged) > 1:
            lines.append(f"For {len(merged):,} of them at once, pass {Option('kind', merged)}")
        super().__init__("\n".join([f"{count:,} things must be settled first:", *lines]))

    def __reduce__(self) -> tuple[type, tuple[list[InputError]]]:
        return Refusals, (self.errors,)


def refuse_all(errors: Iterable[InputError]) -> None:
    """Raise these as one, if there are any."""
    each = (error.errors if isinstance(error, Refusals) else [error] for error in errors)
    # A bad option is the same fault in every column.
    distinct = list({error.message: error for some in each for error in some}.values())
    if distinct:
        raise distinct[0] if len(distinct) == 1 else Refusals(distinct)


def map_all(
    function: Callable[[T], R], items: Iterable[T], mapper: Callable[..., Iterator] = map
) -> list[R]:
    """Map over every item, even after one is refused, and then refuse them all together."""

    def attempt(item: T) -> R | InputError:
        try:
            return function(item)
        except InputError as error:
            return error

    outcomes = list(mapper(attempt, items))
    refuse_all(outcome for outcome in outcomes if isinstance(outcome, InputError))
    return outcomes

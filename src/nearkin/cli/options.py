"""Command-line options, made from their declarations in `settings`."""

from collections.abc import Callable
from dataclasses import MISSING, Field, fields, replace
from typing import Any, TypeVar

import click

from nearkin.errors import InputError
from nearkin.settings import Options, Reading, flag_of

Group = TypeVar("Group", bound=Options)
Decorator = Callable[[Any], Any]


def declared(*groups: type[Options]) -> Decorator:
    """Give a command the options of these groups."""
    return _together([_option(option) for group in groups for option in fields(group)])


def second_file_options() -> Decorator:
    """--new-sheet and so on. The help of the verb mentions them once, rather than each again."""
    return _together([_option(option, "new_", hidden=True) for option in fields(Reading)])


def chosen(group: type[Group], given: dict[str, Any]) -> Group:
    return group(**given_to(given, group))


def second_file_reading(first: Reading, given: dict[str, Any]) -> Reading:
    return replace(first, **given_to(given, Reading, prefix="new_"))


def given_to(given: dict[str, Any], *groups: type[Options], prefix: str = "") -> dict[str, Any]:
    """The options of these groups that the user typed, as Python's keywords."""
    typed = {}
    for option in (option for group in groups for option in fields(group)):
        value = given.get(prefix + option.name)
        if value is not None and value is not False and value != ():
            is_pairs = option.metadata["form"] == "pairs"
            typed[option.name] = pairs(flag_of(option.name), value) if is_pairs else value
    return typed


def pairs(flag: str, texts: tuple[str, ...]) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f'{flag} takes COLUMN=VALUE, but "{text}" has no = sign.')
        if found.setdefault(name, value) != value:
            raise InputError(f'{flag} gives column "{name}" two values.')
    return found


def _option(option: Field[Any], prefix: str = "", hidden: bool = False) -> Decorator:
    details, form = option.metadata, option.metadata["form"]
    choices = details.get("choices")
    default = "" if option.default in (None, False, (), MISSING) else f" [{option.default}]"
    several = form in ("list", "pairs")
    return click.option(
        flag_of(prefix + option.name),
        prefix + option.name,
        help=details["help"] + (" May be repeated." if several else "") + default,
        metavar="|".join(choices) if choices else details.get("metavar", "N"),
        type={"count": int, "amount": float, "flag": bool}.get(form, str),
        multiple=several,
        is_flag=form == "flag",
        hidden=hidden,
    )


def _together(decorators: list[Decorator]) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate

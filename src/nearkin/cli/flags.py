"""Command-line options, made from their declarations in `core`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

import click

from nearkin.cli.terminal import stop
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.options import Declaration, checked, declarations, meanings
from nearkin.core.reading import Reading
from nearkin.core.restricting import Restricting
from nearkin.core.settings import Settings

Decorator = Callable[[Any], Any]
SECTIONS = {
    "Which rows may be neighbours": Restricting,
    "Columns and the model": Settings,
    "Reading the files": Reading,
}
TWO_FILES = (
    "The options for reading apply to both files; --new-sheet, --new-decimal and so on apply to "
    "the second alone."
)


class Verb(click.Command):
    """A command whose help has its own options first, and then those that many verbs share."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        titles = {name: title for title, group in SECTIONS.items() for name in declarations(group)}
        records: dict[str, list[tuple[str, str]]] = {title: [] for title in ["Options", *SECTIONS]}
        for option in sorted(self.get_params(ctx), key=lambda one: one.name != "target"):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                records[titles.get(str(option.name), "Options")].append(record)
        for title in filter(records.get, records):
            with formatter.section(title):
                formatter.write_dl(records[title])


def declared(*groups: Any) -> Decorator:
    """Give a command the options of these groups. Of two with one name, the later counts."""
    return _together(
        {
            name: _option(one, meanings(group)[name])
            for group in groups
            for name, one in declarations(group).items()
        }
    )


def second_file_options() -> Decorator:
    """--new-sheet and so on. The help of the verb mentions them once, rather than each again."""
    return _together(
        {name: _option(one, "", "new_") for name, one in declarations(Reading).items()}
    )


def second_file_reading(given: Mapping[str, Any]) -> Reading:
    options = {name: given[f"new_{name}"] or given[name] for name in declarations(Reading)}
    if given["new_table"] or given["new_query"]:  # either replaces whichever the first source has
        options |= {"table": given["new_table"], "query": given["new_query"]}
    return checked(Reading, options)


def pairs(flag: str, texts: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f'{flag} takes COLUMN=VALUE, but "{text}" has no = sign.')
        if found.setdefault(name, value) != value:
            raise InputError(f'{flag} gives column "{name}" two values.')
    return found


def _option(one: Declaration, meaning: str, prefix: str = "") -> Decorator:
    flag, several = Option(prefix + one.name).as_flag(), one.form in (Sequence, Mapping)
    choices = [choice for choice in get_args(one.hint) if isinstance(choice, str)]
    default = f" [{one.details.default}]" if one.details.default else ""
    return click.option(
        flag,
        prefix + one.name,
        help=meaning + (" May be repeated." if several else "") + default,
        metavar="|".join(choices) or one.details.metavar,
        type=one.form if one.form in (int, float, bool) else str,
        multiple=several,
        is_flag=one.form is bool or None,  # with False, Click would let the value be left out
        hidden=bool(prefix),
        callback=lambda context, option, value: _as_keyword(flag, one, value),
    )


def _as_keyword(flag: str, one: Declaration, value: Any) -> Any:
    """The value as Python would pass it, and None if the option was not typed."""
    if value is False or value == ():
        return None
    try:
        return pairs(flag, value) if one.form is Mapping else value
    except InputError as error:
        stop(str(error), 2)


def _together(decorators: dict[str, Decorator]) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators.values()):
            command = decorator(command)
        return command

    return decorate

"""Finds the verb of a command line, and makes the checks that Click does not."""

from collections import Counter
from importlib import import_module
from typing import Any

import click

from nearkin.cli.terminal import stop
from nearkin.core.addresses import hide_passwords

# Each verb's module, in the order of the help.
MODULES = {verb: verb for verb in ("predict", "evaluate", "inspect", "fit")}
MODULES |= dict.fromkeys(("similar", "unusual", "lookalikes", "fill"), "asking")


class Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Only the verb that is named is loaded. After a slip all are, for Click to suggest one."""
        for verb in [cmd_name] if cmd_name in MODULES else MODULES:
            self.add_command(getattr(import_module(f"nearkin.cli.{MODULES[verb]}"), verb))
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:  # it may quote an address that was put in a wrong place
            if (hidden := hide_passwords(error.format_message())) != error.format_message():
                raise click.UsageError(hidden, error.ctx) from None
            raise

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            context = click.Context(command, parent=ctx, info_name=name)
            _refuse_repeats(command.make_parser(context).parse_args(list(rest))[2])
        return name, command, rest


def _refuse_repeats(typed: list[click.Parameter]) -> None:
    """Click would keep the last value and drop the others without a word.

    That is harmless for a count, where nobody can have meant both.
    """
    for option, count in Counter(typed).items():
        if (
            count > 1
            and isinstance(option, click.Option)
            and not (option.multiple or option.is_flag or option.type is click.INT)
        ):
            flag = max(option.opts, key=len)
            advice = "Leave out all but one."
            if option.name in ("table", "query", "sheet"):
                advice = f"For the second source, pass --new-{option.name}."
            stop(f"{flag} takes one value, and is given {count} times. {advice}", 2)

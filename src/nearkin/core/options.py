"""Options are declared once, as the keys of a TypedDict. This reads and checks the declarations.

A key's type gives its form and choices, and the string below it gives its meaning. Editors, the
command's help and `help(nearkin.fit)` all show that string.
"""

import ast
import inspect
import math
import numbers
import sys
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

from nearkin.core.advice import Option
from nearkin.core.errors import InputError

Group = TypeVar("Group")
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Details:
    """What an option's type does not say. It goes in `Annotated`."""

    metavar: str = "N"
    default: Any = None
    check: Callable[[Any], None] | None = None  # given the whole group, if this option is set


@dataclass(frozen=True)
class Declaration:
    name: str
    hint: Any  # the type, without None
    details: Details

    @property
    def form(self) -> Any:
        """One of str, int, float, bool, Literal, Sequence and Mapping."""
        return get_origin(self.hint) or self.hint

    @property
    def default(self) -> Any:
        return {Sequence: (), Mapping: {}, bool: False}.get(self.form, self.details.default)


@cache
def declarations(group: Any) -> dict[str, Declaration]:
    found = {}
    for name, annotation in group.__annotations__.items():
        is_annotated = get_origin(annotation) is Annotated
        hint, details = get_args(annotation) if is_annotated else (annotation, Details())
        if get_origin(hint) in (Union, UnionType):
            hint = get_args(hint)[0]  # values are converted to the first type
        found[name] = Declaration(name, hint, details)
    return found


@cache
def meanings(group: Any) -> dict[str, str]:
    """The string below each key. Python discards these, so they are read from the source."""
    module, found = sys.modules[group.__module__], dict[str, str]()
    definition = _classes_in(module)[group.__name__]
    for base in definition.bases:
        if (name := ast.unparse(base)) != "TypedDict":
            found |= meanings(getattr(module, name))
    for key, below in pairwise(definition.body):
        match key, below:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(meaning))):
                found[name] = " ".join(meaning.split())
    return found


@cache
def _classes_in(module: Any) -> dict[str, ast.ClassDef]:
    statements = ast.parse(inspect.getsource(module)).body
    return {one.name: one for one in statements if isinstance(one, ast.ClassDef)}


def checked(group: type[Group], given: Mapping[str, Any] | None = None) -> Group:
    """Every option of the group, as given or else its default. Other keys are passed over."""
    options, declared = dict[str, Any](), declarations(cast(Any, group)).values()
    for one in declared:
        value = (given or {}).get(one.name)
        options[one.name] = one.default if value is None else _value(one.name, one.hint, value)
    for one in declared:
        if one.details.check and options[one.name] != one.default:
            one.details.check(options)
    return cast(Group, options)


def refuse_unknown(keywords: Mapping[str, Any], group: Any) -> None:
    for keyword in keywords:
        if keyword not in declarations(group):
            known = ", ".join(declarations(group))
            raise InputError(f"There is no option {keyword}. Here they are: {known}.")


def _value(name: str, hint: Any, value: Any, column: str | None = None) -> Any:
    """The value in the declared type, whatever the caller passed."""
    form, inner = get_origin(hint) or hint, get_args(hint)

    def refusal(wanted: str) -> InputError:
        given = Option(name, value if column is None else {column: value})
        return InputError(f"{given} is not {wanted}.")

    if form is int:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < 1:
            raise refusal("a whole number from 1 up")
    elif form is float:
        try:
            amount = float(value)
        except (TypeError, ValueError):
            amount = math.nan
        if not 0 <= amount < math.inf:
            raise refusal("a number from 0 up, with no unit")
    elif form is Literal:
        if value not in inner:
            raise refusal(f"one of {', '.join(inner)}")
        return str(value)
    elif form is Sequence:
        return tuple(map(str, [value] if isinstance(value, str | numbers.Number) else value))
    elif form is Mapping:
        if not isinstance(value, Mapping):
            raise refusal("a dict of columns and their values")
        return {str(key): _value(name, inner[1], item, str(key)) for key, item in value.items()}
    return form(value)


def documented(group: Any) -> Callable[[Function], Function]:
    """Spell out a function's `**options` for `help`, which cannot see into a TypedDict."""

    def decorate(function: Any) -> Any:
        signature = inspect.signature(function)
        *named, _ = signature.parameters.values()
        lines = [inspect.getdoc(function) or "", "", "Options:"]
        for name, one in declarations(group).items():
            keyword = inspect.Parameter.KEYWORD_ONLY
            named.append(inspect.Parameter(name, keyword, default=one.default, annotation=one.hint))
            entry = f"{name}: {meanings(group)[name]}"
            lines += textwrap.wrap(entry, 88, initial_indent=" " * 4, subsequent_indent=" " * 8)
        function.__signature__ = signature.replace(parameters=named)
        function.__doc__ = "\n".join(lines)
        return function

    return decorate

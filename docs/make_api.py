"""Write docs/api.md from the docstrings: python docs/make_api.py"""

import inspect
import re
from collections import defaultdict
from pathlib import Path
from typing import get_args

import nearkin
import nearkin.estimators
from nearkin.core.options import declarations, meanings

PAGE = Path(__file__).with_name("api.md")
OPENING = """# Python API

<!-- Made from the docstrings by docs/make_api.py. Edit those, and run it again. -->

[The Python guide](python.md) shows these in use, and [the reference](reference.md) has the results'
columns. A table is a path, a database address, a polars or pandas frame, an Arrow stream, a dict
or a list of dicts."""
SECTIONS = {
    "Predicting": "fit load Model Explanation RowExplanation Voter Report Plot",
    "Testing": "evaluate Evaluation Measure",
    "Jobs with no target": "similar unusual lookalikes fill",
    "Search": "Index Rule Ball",
    "Errors": "InputError",
    "scikit-learn": "estimators.Classifier estimators.Regressor estimators.NeighboursTransformer",
}
WITH_FIELDS = ("RowExplanation", "Voter", "Measure", "Ball")
CALLED_BY_USERS = ("Index", "Rule", "Ball", "estimators.")  # the other classes are only returned
FIELD = re.compile(r"^    (\w+): (.+?)(?: = .+?)?(?:  # (.*))?$", re.MULTILINE)


def page():
    takers = defaultdict(list)  # the functions that take each option
    parts = [OPENING]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}")
        for name in names.split():
            thing = nearkin
            for step in name.split("."):
                thing = getattr(thing, step)
            parts += describe(name, thing, takers)
    return "\n\n".join([*parts, *option_tables(takers)]) + "\n"


def describe(name, thing, takers):
    if not inspect.isclass(thing):
        return [f"### `{name}{parameters(thing)}`", *function_text(name, thing, takers)]
    call = parameters(thing) if name.startswith(CALLED_BY_USERS) else ""
    parts = [f"### `{name}{call}`", inspect.cleandoc(thing.__doc__)]
    if name in WITH_FIELDS:
        fields = FIELD.findall(inspect.getsource(thing))
        parts.append(
            table(["field", "type", "meaning"], [(f"`{n}`", f"`{t}`", m) for n, t, m in fields])
        )
    members = {}
    for base in reversed(thing.__mro__):
        if base.__module__.startswith("nearkin"):
            members |= {n: one for n, one in vars(base).items() if not n.startswith("_")}
    for own, member in members.items():
        whole = f"{name.rpartition('.')[2]}.{own}"
        if isinstance(member, property) and member.__doc__:
            parts += [f"#### `{whole}`", inspect.cleandoc(member.__doc__)]
        elif (
            inspect.isfunction(member)
            and member.__doc__
            and member.__module__.startswith("nearkin")
        ):
            parts += [f"#### `{whole}{parameters(member)}`", *function_text(whole, member, takers)]
    return parts


def option_group(function):
    options = getattr(function, "__annotations__", {}).get("options")
    return next(iter(get_args(options)), None)


def parameters(function):
    """Without types, which Python's versions print differently. Options go by their own name."""
    group = option_group(function)
    kept = [
        one.replace(annotation=one.empty)
        for one in inspect.signature(function).parameters.values()
        if one.name != "self" and not (group and one.name in declarations(group))
    ]
    options = [inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD)] if group else []
    return str(inspect.Signature(kept + options))


def function_text(name, function, takers):
    text = inspect.getdoc(function).partition("\n\nOptions:")[0]
    if not (group := option_group(function)):
        return [text]
    for option in declarations(group):
        takers[option, meanings(group)[option]].append(name)
    names = ", ".join(f"`{option}`" for option in declarations(group))
    return [text, f"[Options](#options): {names}."]


def option_tables(takers):
    """Each option stands once, under the functions that take it."""
    shared = defaultdict(list)
    for (option, meaning), names in takers.items():
        shared[tuple(names)].append((f"`{option}`", meaning))
    parts = [
        "## Options",
        "A flag that may be repeated is a list here, and one with an `=` is a dict: "
        '`ignore=["Notes"]`, `weight={"Age": 2}`. [The reference](reference.md) has the choices '
        "and the defaults.",
    ]
    for names, rows in shared.items():
        parts += ["Of " + ", ".join(f"`{name}`" for name in names) + ":"]
        parts.append(table(["option", "meaning"], rows))
    return parts


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", r"\|") for c in line) + " |" for line in lines
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

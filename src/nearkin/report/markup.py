"""HTML from the templates, in which every value is bounded, harmless text."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from nearkin.core.phrases import in_a_list, percent
from nearkin.core.text import count_of

# These limits keep a page's size in bounds, and are too long to cut an ordinary text.
LONGEST_TEXT = 10_000  # some three pages of print
LONGEST_NAME = 400  # of a column, a row or a class; the longest questions of surveys fit
MOST_NAMED = 20  # columns in one sentence; a reader skips a longer list
# Controls, the marks that reverse the text after them, and halves of characters.
_UNSAFE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def shortened(text: str, length: int = LONGEST_NAME) -> str:
    """Without its middle, since texts that begin alike differ at their ends."""
    return text if len(text) <= length else text[: length * 2 // 3] + "…" + text[1 - length // 3 :]


def _harmless(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def _as_text(value: Any) -> Any:
    return _harmless(shortened(value, LONGEST_TEXT)) if type(value) is str else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("nearkin.report"),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "short": shortened,
        "whole": lambda text: Markup.escape(_harmless(text)),
        "names": lambda names: in_a_list(list(map(shortened, names)), MOST_NAMED),
        "percent": percent,
        "count": count_of,
        "signs": lambda text: text.replace("+/-", "±"),
    }
    return environment


def render(template: str, **values: Any) -> Markup:
    return Markup(_environment().get_template(template).render(values))

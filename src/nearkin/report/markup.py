"""HTML from the templates, in which every value is bounded, harmless text."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from nearkin.core.text import count_of
from nearkin.report.layout import percent

LONGEST_TEXT = 700
LONGEST_CELL = 48
# Controls, the marks that reverse the text after them, and halves of characters.
_UNSAFE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def shortened(text: str, length: int = LONGEST_CELL) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _as_text(value: Any) -> Any:
    if type(value) is not str:
        return value
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], shortened(value, LONGEST_TEXT))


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
        "percent": percent,
        "count": count_of,
        "signs": lambda text: text.replace("+/-", "±"),
    }
    return environment


def render(template: str, **values: Any) -> Markup:
    return Markup(_environment().get_template(template).render(values))

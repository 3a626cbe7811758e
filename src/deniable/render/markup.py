"""The HTML templates. Whatever is put into one is escaped."""

from typing import Any

import jinja2
from markupsafe import Markup

from deniable.render.labels import one_line


def _visible(value: Any) -> Any:
    """Text on one line, with control characters spelled out. A macro's markup stays as it is."""
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return one_line(value) if is_text else value


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_visible,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def filled(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)

"""Rendering templates so that users' text stays text and a misspelt name fails."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from evalstrata.core.console import printable
from evalstrata.core.version import __version__


def render(template: str, **values: Any) -> str:
    """Fill a template from pages/templates/. Only `Markup` values are left unescaped."""
    return printable(_environment().get_template(template).render(values))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("evalstrata.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["tool_version"] = __version__
    return environment

"""Filling in the templates of this folder. Whatever goes in is escaped, and so stays text."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from handful._util.markup import printable


def _as_shown(value: Any) -> Any:
    return printable(value) if type(value) is str else value


def render(template: str, **content: Any) -> str:
    environment = Environment(
        loader=PackageLoader("handful.reports", "."),
        autoescape=True,
        finalize=_as_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share, digits=1: f"{share:.{digits}%}"
    environment.filters["thousands"] = "{:,}".format
    return environment.get_template(template).render(content)

"""HTML pages that need nothing beside them."""

import base64
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

import rsma_gym
from rsma_agents.experiments.saved.files import atomic

_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.filters["embedded"] = lambda path: f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}"


def write_page(path: Path, template: str, **content: object) -> None:
    """Fill a file of `templates/`. All text is escaped, and the filter `embedded` inlines a PNG file."""
    page = _TEMPLATES.get_template(template).render(version=rsma_gym.__version__, **content)
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8")

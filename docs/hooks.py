"""Hooks for `mkdocs build`. The site needs no network: its mathematics becomes MathML, which browsers draw."""

import html
import logging
import re
from pathlib import Path

from math_core import LatexError, LatexToMathML
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
FROM_THE_ROOT = {"index.md": "README.md", "changelog.md": "CHANGELOG.md"}
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
LOG = logging.getLogger("mkdocs.hooks")


def on_files(files, config):
    """The README and the changelog are pages too."""
    for name, source in FROM_THE_ROOT.items():
        text = (
            (ROOT / source).read_text(encoding="utf-8").replace("](docs/", "](").replace("](CHANGELOG", "](changelog")
        )
        files.append(File.generated(config, name, content=text))
    return files


def on_page_content(content, page, **_):
    def mathml(match):
        tag, latex = match[1], html.unescape(match[2])
        try:
            formula = LatexToMathML().convert_with_local_state(latex, displaystyle=tag == "div")
        except LatexError as error:
            LOG.warning("%s: %s", page.file.src_uri, error)
            return match[0]
        return f'<{tag} class="formula">{formula}</{tag}>'

    return FORMULA.sub(mathml, content)

"""A Markdown extension for the site. It turns the formulas into MathML, which browsers draw with no script."""

import html
import re

from markdown.extensions import Extension
from markdown.postprocessors import Postprocessor
from math_core import LatexToMathML

FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def as_mathml(match):
    """A formula that cannot be drawn raises an error, which fails the build."""
    tag, latex = match[1], html.unescape(match[2])
    formula = LatexToMathML().convert_with_local_state(latex, displaystyle=tag == "div")
    return f'<{tag} class="formula">{formula}</{tag}>'


class Formulas(Postprocessor):
    def run(self, text):
        return FORMULA.sub(as_mathml, text)


class MathML(Extension):
    def extendMarkdown(self, md):
        md.postprocessors.register(Formulas(md), "mathml", priority=0)

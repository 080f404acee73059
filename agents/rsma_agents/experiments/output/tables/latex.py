"""Tables as LaTeX that needs no package, and is all ASCII, so that any template and engine compile it."""

import unicodedata

from rsma_agents.experiments.output.tables.model import OVER_BUDGET, Cell, Table

_PAGE_WIDTH = 130  # characters of footnote size across both columns of a journal's page
_SPECIAL = {each: "\\" + each for each in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"{}`{}",  # after ! or ? it would make a ligature
    "[": "{[}",  # at the start of a row, these two would be read as options of the line break
    "*": "{*}",
    "±": r"$\pm$",
    "−": "$-$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "°": r"$^\circ$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "–": "--",
    "—": "---",
    "…": r"\dots{}",
    "’": "'",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "µ": r"$\mu$",
    "²": "$^2$",
}
_GREEK_LETTERS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_SPECIAL |= {letter: f"$\\{name}$" for letter, name in zip(_GREEK_LETTERS, _GREEK_NAMES.split(), strict=True)}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u0327", "`'^~=u.\"rvc", strict=True))


def as_latex(table: Table) -> str:
    """A `table*` float, which spans both columns of a two-column paper."""
    lines = [r"\begin{table*}", rf"\caption{{{_escaped(table.title)}}}", r"\smallskip\centering\footnotesize"]
    for block in table.blocks(_PAGE_WIDTH):
        heading = " & ".join(map(_escaped, block.headings))
        rows = (" & ".join(map(_cell, row)) + r" \\" for row in block.rows)
        lines += [rf"\begin{{tabular}}{{{'l' * len(block.labels)}{'r' * len(block.numbers)}}}", r"\hline"]
        lines += [heading + r" \\", r"\hline", *rows, r"\hline", r"\end{tabular}\par\smallskip"]
    lines += [rf"\raggedright {_escaped(' '.join(table.notes_with('Bold')))}\par", r"\end{table*}"]
    return "\n".join(lines) + "\n"


def _cell(cell: Cell) -> str:
    text = _escaped(cell.text)
    return (rf"\textbf{{\boldmath {text}}}" if cell.best else text) + rf"\rlap{{\,{OVER_BUDGET}}}" * cell.over_budget


def _escaped(text: str) -> str:
    return "".join(map(_character, " ".join(unicodedata.normalize("NFC", text).split())))


def _character(character: str) -> str:
    """One that LaTeX's own fonts lack is shown by its code point."""
    if character in _SPECIAL:
        return _SPECIAL[character]
    if character.isascii() and character.isprintable():
        return character
    parts = unicodedata.normalize("NFD", character)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and accent in _ACCENTS:
        return rf"\{_ACCENTS[accent]}{{{letter}}}"
    return f"(U+{ord(character):04X})"

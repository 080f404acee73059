"""Rewrites the argument tables of the manual from the docstrings under the settings' fields.

    python docs/arguments.py [PAGE...]

A table stands between the lines `<!-- arguments: module:Class -->` and `<!-- end -->`. With `own` after the class's
name, the table leaves out the inherited fields.
"""

import ast
import dataclasses
import inspect
import itertools
import pkgutil
import re
import sys
from pathlib import Path

BLOCK = re.compile(r"(<!-- arguments: (\S+)( own)? -->\n).*?(<!-- end -->)", re.DOTALL)


def field_docstrings(cls):
    """The text under each field that `cls` itself declares."""
    statements = ast.parse(inspect.getsource(cls)).body[0].body
    return {
        field.target.id: " ".join(after.value.value.split())
        for field, after in itertools.pairwise(statements)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
    }


def table(cls, own):
    """The class's own fields come first, then those of each base."""
    defaults = {field.name: field.default for field in dataclasses.fields(cls)}
    meanings = {}
    for base in [cls] if own else filter(dataclasses.is_dataclass, cls.__mro__):
        for name, text in field_docstrings(base).items():
            meanings.setdefault(name, text)
    declared = inspect.get_annotations(cls) if own else defaults
    if missing := [name for name in declared if name in defaults and name not in meanings]:
        raise ValueError(f"{cls.__name__} has no docstring under {', '.join(missing)}")
    rows = ["| Argument | Default | Meaning |", "| --- | --- | --- |"]
    for name in filter(defaults.__contains__, meanings):
        default, meaning = repr(defaults[name]).replace("'", '"'), meanings[name].replace("|", r"\|")
        rows.append(f"| `{name}` | `{default}` | {meaning} |")
    return "\n".join(rows)


def refreshed(text):
    """A page with its tables as the code has them now."""
    return BLOCK.sub(lambda at: f"{at[1]}\n{table(pkgutil.resolve_name(at[2]), bool(at[3]))}\n\n{at[4]}", text)


if __name__ == "__main__":
    for page in [Path(name) for name in sys.argv[1:]] or Path(__file__).parent.glob("*.md"):
        page.write_text(refreshed(page.read_text(encoding="utf-8")), encoding="utf-8")

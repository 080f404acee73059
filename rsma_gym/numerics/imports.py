"""Which modules a piece of source code imports."""

import ast
from collections.abc import Iterable


def imported_names(nodes: Iterable[ast.AST], package: str) -> list[str]:
    """Every name in the import statements among `nodes` that may be a module. Relative ones start from `package`."""
    names = []
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            module = ".".join(filter(None, [above, node.module]))
            names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return names

"""What Python source does, with comments, docstrings, layout and the order of neighbouring imports set aside."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from typing import Any

from benchmarks.files import digest_of

Sources = dict[str, bytes]
"""Files' contents, by their relative paths."""


@cache
def code_digest(source: bytes) -> str:
    """Return a digest that is the same under every version of Python. What does not parse counts by its bytes."""
    try:
        body = [statement for statement in ast.parse(source).body if not _does_nothing(statement)]
    except (SyntaxError, ValueError):
        return hashlib.sha256(source).hexdigest()[:16]
    runs = groupby(body, is_import)
    return digest_of([dict(bindings(run)) if are_imports else plain_tree(list(run)) for are_imports, run in runs])[:16]


def is_import(statement: ast.stmt) -> bool:
    return any(bindings([statement]))


def bindings(statements: Iterable[ast.stmt]) -> Iterator[tuple[str, str]]:
    """Yield the names that imports make, and what each stands for."""
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from ((alias.asname or alias.name, alias.name) for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.names[0].name != "*":
            module = "." * statement.level + (statement.module or "")
            yield from ((alias.asname or alias.name, f"{module}.{alias.name}") for alias in statement.names)


def plain_tree(node: Any) -> Any:
    """Empty fields are left out, since each version of Python adds some."""
    if isinstance(node, list):
        return [plain_tree(item) for item in node if not _does_nothing(item)]
    if isinstance(node, ast.Constant):
        return repr(node.value).encode("ascii", "backslashreplace").decode()
    if isinstance(node, ast.JoinedStr):
        return ["f", plain_tree([part for part in node.values if getattr(part, "value", None) != ""])]
    if isinstance(node, ast.AST):
        fields = ((name, plain_tree(value)) for name, value in ast.iter_fields(node))
        return [type(node).__name__, {name: value for name, value in fields if value not in (None, [])}]
    return node


def _does_nothing(node: Any) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))

"""What Python source does, with comments, docstrings, layout and the spelling of imports set aside."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from typing import Any

from benchmarks.files import digest_of

Sources = dict[str, bytes]
"""Files' contents, by their relative paths."""


def text_digest(sources: Sources) -> str | None:
    """Of the text itself, but for its line ends."""
    texts = {name: source.replace(b"\r\n", b"\n") for name, source in sources.items()}
    return digest_of({name: hashlib.sha256(text).hexdigest() for name, text in texts.items()}) if texts else None


def sources_code(sources: Sources) -> str | None:
    return digest_of({name: code_digest(source) for name, source in sources.items()}) if sources else None


@cache
def code_digest(source: bytes) -> str:
    """It is the same under every version of Python. What does not parse counts by its bytes."""
    try:
        body = ast.parse(source).body
    except (SyntaxError, ValueError):
        return hashlib.sha256(source).hexdigest()[:16]
    imported = {name: origin for statement in body for name, origin in _bindings(statement)}
    rest = [statement for statement in body if not any(_bindings(statement))]
    return digest_of([imported, _plain(rest)])[:16]


def _bindings(statement: ast.stmt) -> Iterator[tuple[str, str]]:
    """The names that an import makes, and what each stands for. `methods` offers a name from several modules."""
    if isinstance(statement, ast.Import):
        yield from ((alias.asname or alias.name, alias.name) for alias in statement.names)
    elif isinstance(statement, ast.ImportFrom) and statement.names[0].name != "*":
        module = "." * statement.level + (statement.module or "")
        module = "methods" if module.startswith("methods.") else module
        yield from ((alias.asname or alias.name, f"{module}.{alias.name}") for alias in statement.names)


def _plain(node: Any) -> Any:
    """Empty fields are left out, since each version of Python adds some."""
    if isinstance(node, list):
        return [_plain(item) for item in node if not _does_nothing(item)]
    if isinstance(node, ast.Constant):
        return repr(node.value).encode("ascii", "backslashreplace").decode()
    if isinstance(node, ast.JoinedStr):
        return ["f", _plain([part for part in node.values if getattr(part, "value", None) != ""])]
    if isinstance(node, ast.AST):
        fields = ((name, _plain(value)) for name, value in ast.iter_fields(node))
        return [type(node).__name__, {name: value for name, value in fields if value not in (None, [])}]
    return node


def _does_nothing(node: Any) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))

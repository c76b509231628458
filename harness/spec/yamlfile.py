"""Reads YAML with every scalar left as text, for `values.convert` to type."""

import io
import re
from pathlib import Path
from typing import Any, TypeVar

import yaml

from harness.errors import UsageError
from harness.spec.text import read_text
from harness.spec.values import convert

T = TypeVar("T")
SUFFIXES = (".yaml", ".yml")
MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000
MAX_CHARACTERS = 10_000_000
_MERGE = "tag:yaml.org,2002:merge"


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag in (_MERGE, "tag:yaml.org,2002:null")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    _depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise yaml.YAMLError(f"it is nested deeper than the limit of {MAX_DEPTH}")
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


def read_yaml(path: Path, kind: type[T]) -> T:
    return convert(read_plain(path), kind, str(path))


def read_plain(path: Path) -> Any:
    text = read_text(path, MAX_BYTES)
    try:
        loader = _Loader(io.StringIO(text))
        loader.name = path.name
        if (root := loader.get_single_node()) is None:
            return None
        _check(root)
        return loader.construct_document(root)
    except (yaml.YAMLError, ValueError) as error:
        hint = ". A value that starts with { or * needs quotes" if re.search(r": +(\*|\{\w+\})", text) else ""
        raise UsageError(f"{path}: {' '.join(str(error).split())}{hint}") from None


def _check(root: yaml.Node) -> None:
    """Refuse repeated keys, and aliases that expand past the limits."""
    pending, count, characters = [(root, 1)], 0, 0
    while pending:
        node, depth = pending.pop()
        count += 1
        if count > MAX_VALUES or depth > MAX_DEPTH:
            raise yaml.YAMLError(f"its aliases expand past the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        if isinstance(node, yaml.ScalarNode):
            characters += len(node.value)
            if characters > MAX_CHARACTERS:
                raise yaml.YAMLError(f"its aliases expand past the limit of {MAX_CHARACTERS:,} characters")
        elif isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                line = key.start_mark.line + 1
                if not isinstance(key, yaml.ScalarNode):
                    raise yaml.YAMLError(f"the key on line {line} is not text; put it in quotes")
                if key.value in seen:
                    raise yaml.YAMLError(f"the key {key.value!r} is repeated on line {line}")
                seen.add(key.value)
                pending.append((key, depth))
                if key.tag != _MERGE:
                    key.tag = "tag:yaml.org,2002:str"
                pending.append((value, depth + 1))

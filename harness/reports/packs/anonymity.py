"""Keeps paths and the user's name out of a pack."""

import getpass
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

_PATH = r"""(?<![\w./:~!-])(?:~|\.\.)?(?:/[^\s/\\"',;:()\[\]{}]+){2,}"""
_NOBODY = ("root", "user", "ubuntu", "runner")


class Scrubber:
    """Cuts each path in plain data down to `.../NAME`. Different paths stay different."""

    def __init__(self) -> None:
        self._paths: dict[str, list[str]] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self(key): self(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self(item) for item in value]
        if not isinstance(value, str):
            return value
        text = value.replace(f"{Path.home()}/", "~/")
        return (
            self._short(text) if re.match(r"(~|\.\.)?/\S", text) else re.sub(_PATH, lambda m: self._short(m[0]), text)
        )

    def _short(self, path: str) -> str:
        alike = self._paths.setdefault(name := Path(path).name, [])
        if path not in alike:
            alike.append(path)
        return f".../{name}" + "'" * alike.index(path)


def leaks(texts: dict[str, bytes]) -> list[str]:
    """What is left where a change would alter a run's name, as in a method's code."""
    patterns = [_PATH]
    with suppress(KeyError, OSError):  # an account may have no name
        if (user := getpass.getuser()) not in _NOBODY:
            patterns.append(rf"(?<![a-z0-9]){re.escape(user)}(?![a-z0-9])")
    search = re.compile("|".join(patterns), re.IGNORECASE).search
    found = {name: search(f"{name}\n{content.decode(errors='replace')}") for name, content in texts.items()}
    return list({match[0]: f"{name} holds {match[0]}" for name, match in found.items() if match}.values())

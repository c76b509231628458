"""Keeps paths and the user's name out of a pack."""

import builtins
import getpass
import io
import re
import tokenize
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.spec.options import Options

_PART = r"""/[^\s/\\"',;:()\[\]{}]+"""
_START = r"(?<![\w./:~!)\]-])"
_PATH = rf"{_START}(?:~|\.\.)?(?:{_PART}){{2,}}"
_NOBODY = ("root", "user", "ubuntu", "runner")
_OPTION_NAMES = re.compile("|".join(name for name in Options.__struct_fields__ if "_" in name))


class Scrubber:
    """Cuts each path in plain data down to `.../NAME`. Different paths stay different."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        """`known` are paths that are in use. No pattern would find the relative ones, or those with a space."""
        self._paths: dict[str, list[str]] = {}
        starts = {path.rstrip("/") for path in known if "/" in path.rstrip("/")}
        for path in [Path(start) for start in starts if start.startswith("/")]:
            starts.update(str(folder) for folder in path.parents[:-1])
        starts |= {self._from_home(start) for start in starts}
        longest_first = sorted(starts, key=len, reverse=True)
        patterns = [rf"{_START}{re.escape(start)}(?![\w-])(?:{_PART})*" for start in longest_first]
        self._pattern = re.compile("|".join([*patterns, _PATH]))

    def __call__(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self(key): self(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self(item) for item in value]
        if not isinstance(value, str):
            return value
        text = self._from_home(value)
        if re.match(r"(~|\.\.)?/\S", text):
            return self._short(text)
        return self._pattern.sub(lambda found: self._short(found[0]), text)

    @staticmethod
    def _from_home(text: str) -> str:
        return text.replace(f"{Path.home()}/", "~/")

    def _short(self, path: str) -> str:
        """Return the short form. A second path of one name gets a further dot, so that its suffix stays as it is."""
        name = Path(path).name
        alike = self._paths.setdefault(name, [])
        if path not in alike:
            alike.append(path)
        return f"...{'.' * alike.index(path)}/{name}"


def is_scrubbed(name: str) -> bool:
    return name.startswith("...")


def leaks(texts: dict[str, bytes]) -> list[str]:
    """Return what is left in files that cannot be changed without renaming a run, such as a method's code."""
    login = None
    with suppress(KeyError, OSError):  # an account may have no name
        login = getpass.getuser()
    found: dict[str, str] = {}
    for name, content in texts.items():
        text = content.decode(errors="replace")
        # The login "max" is no leak in the option max_per_class, or where code calls max().
        text = _OPTION_NAMES.sub("", _strings_and_comments(text) if name.endswith(".py") else text)
        match = re.search(_PATH, text)
        if not match and login and login not in _NOBODY:
            match = re.search(rf"(?<![a-z0-9]){re.escape(login)}(?![a-z0-9])", f"{name}\n{text}", re.IGNORECASE)
        if match:
            found.setdefault(match[0], f"{name} holds {match[0]}")
    return list(found.values())


def _strings_and_comments(code: str) -> str:
    """Return code without its operators and Python's own names, since a slash among those is a division."""
    tokens = tokenize.generate_tokens(io.StringIO(code).readline)
    kept = [token.string for token in tokens if token.type != tokenize.OP]
    return "\n".join(text for text in kept if not hasattr(builtins, text))

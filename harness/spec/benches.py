"""From `--bench` to a benchmark: a shipped name, a YAML file, or images on disk."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from benchmarks.files import as_text, resolved
from benchmarks.sources.packed import DIGITS
from benchmarks.spec import SPECS_DIR, Spec, spelling
from harness.errors import UsageError
from harness.spec.matching import unknown
from harness.spec.yamlfile import SUFFIXES, read_yaml


@dataclass(frozen=True)
class Bench:
    spec: Spec
    kind: Literal["shipped", "file", "images"]
    reference: str
    """What names it in a command."""

    @property
    def title(self) -> str:
        return self.spec.title or self.spec.name

    def over(self, domains: tuple[str, ...]) -> "Bench":
        """Read by these domains, if there are any."""
        return Bench(replace(self.spec, domains=domains), self.kind, self.reference) if domains else self


@cache
def shipped_specs() -> dict[str, Spec]:
    specs = (read_yaml(path, Spec) for path in sorted(SPECS_DIR.glob("[!.]*.yaml")))
    return {spec.name: spec for spec in specs}


def shipped_spec(name: str) -> Spec | None:
    if "/" in name:
        return None
    return next((spec for spec in shipped_specs().values() if spelling(name) in spec.spellings), None)


def find_bench(reference: str) -> Bench:
    """A shipped name wins over a folder of that name, which is reached as ./name."""
    if spec := shipped_spec(reference):
        return Bench(spec, "shipped", spec.name)
    path = Path(reference).expanduser()
    if not reference.strip() or not path.exists():
        if "/" in reference or path.suffix:
            raise UsageError(f"the benchmark {reference} does not exist")
        raise unknown("benchmark", reference, list(shipped_specs()), "A folder, an archive or a YAML file works too.")
    if path.suffix.lower() in SUFFIXES:
        return Bench(_users_spec(path), "file", reference)
    name = path.resolve().name if path.name in ("", "..") else path.name
    name = name if path.is_dir() else re.sub(r"(\.tar)?\.\w+$", "", name, flags=re.IGNORECASE)
    return Bench(Spec(name=as_text(name), path=str(resolved(path))), "images", reference)


def _users_spec(path: Path) -> Spec:
    with suppress(OSError), path.open("rb") as file:
        if re.match(rb"(---\s+)?(data|targets):\s+- ", file.read(100)):
            raise UsageError(
                f"{path} lists images. Give the folder that holds it and the images, "
                "or name it after `train:` in a benchmark file"
            )
    spec = replace(read_yaml(path, Spec), file=str(path.resolve()))
    if shipped_spec(spec.name):
        raise UsageError(f"{path}: the name {spec.name!r} belongs to a shipped benchmark; choose another")

    def from_its_folder(place: str | None) -> str | None:
        return str(resolved(path.parent / Path(place).expanduser())) if place and place != DIGITS else place

    return replace(
        spec,
        path=from_its_folder(spec.path),
        class_order=from_its_folder(spec.class_order),
        sessions=from_its_folder(spec.sessions),
        names=from_its_folder(spec.names) if isinstance(spec.names, str) else spec.names,
    )

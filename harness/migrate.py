"""All that knows of an earlier release. Stored files are brought up to date here as they are read, and never rewritten.

Reports import this file, so whatever needs torch is imported inside its function.
"""

import ast
import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace as replace_fields
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from benchmarks.files import digest_of, file_digest
from benchmarks.findings import ONLY_COUNTS_MATCH, Kind
from benchmarks.spec import spelling
from harness.spec import code, seal
from harness.spec.code import Sources
from harness.spec.identity import Identity
from harness.spec.method_copies import method_digest
from harness.spec.options import Options

if TYPE_CHECKING:
    from harness.spec.job import Job
    from methods.weights.checkpoints import SavedViT
    from methods.weights.sources import WeightFiles

Fields = dict[str, Any]

# Records, manifests and packs of format 1, which releases 0.1 to 0.3 wrote.

_FINDINGS_AMONG_NOTES = {
    "also training images": Kind.LEAK,
    "is held out for testing": Kind.DRAWN_SPLIT,
    "not the published split": Kind.OTHER_SPLIT,
    "are not used": Kind.LEFT_OUT,
    "not read as images": Kind.LEFT_OUT,
    "not followed": Kind.LEFT_OUT,
    "need a benchmark file": Kind.LEFT_OUT,
    "no image to score": Kind.FEW_IMAGES,
    "fewer training images than": Kind.FEW_IMAGES,
    "are absent, so": Kind.FEW_IMAGES,
    "test images here, and had": Kind.OTHER_SPLIT,
}


def upgraded_record(fields: Fields) -> Fields:
    """Return a record in format 2, which keeps findings apart from notes and states a setting's origin once."""
    if fields["format"] > 1:
        return fields
    notes: list[str] = []
    findings: list[Any] = []
    for note in fields["data_notes"]:
        kinds = [kind for words, kind in _FINDINGS_AMONG_NOTES.items() if words in note]
        if kinds:
            findings.append({"kind": kinds[0], "text": note})
        else:
            notes.append(note)
    if fields["published_split"] == "counts":
        findings.append(msgspec.to_builtins(ONLY_COUNTS_MATCH))
    return fields | {"format": 2, "data_notes": notes, "data_findings": findings, "origin": _origin(fields)}


def _origin(labels: Fields) -> Fields:
    """Return the origin of the settings, which release 0.1 gave only in words."""
    origin = labels.get("origin")
    if origin is None:
        origin = {"base": f"the {labels['recipe']} recipe" if labels["recipe"] else "default settings"}
        for note in labels["recipe_notes"]:
            if note.startswith("nearest"):
                origin["nearest"] = note.removeprefix("nearest recipe: ")
            elif " profile: " in note:
                origin["profile"] = note
    standing = labels.get("standing") or _standing_in_first_release(labels, origin)
    return origin | {"standing": standing, "recipe": labels["recipe"], "tuning": labels.get("tuning")}


def _standing_in_first_release(record: Fields, origin: Fields) -> str:
    if not record["settings"]:
        return "no settings"
    if record["untuned"]:
        return "borrowed" if record["recipe"] else "untuned"
    if origin.get("nearest"):
        return "nearest"
    return "published" if record["published_split"] else "own"


def upgraded_manifest(fields: Fields) -> Fields:
    """Return a manifest in format 2. Up to release 0.2 it has no cells, so its report needs the grid's file."""
    if fields["format"] > 1:
        return fields
    runs: dict[str, Fields] = {}
    for entry in fields.get("entries", []):
        stated = entry.get("identity") or {"method_digest": entry.get("method_code")}
        runs.pop(entry["definition"], None)  # the newest goes last
        runs[entry["definition"]] = {
            "hash": entry["hash"],
            "origin": _origin(entry["labels"]) if entry["labels"].get("standing") else None,
            "restated": {name: stated[name] for name in RESTATED_FIELDS if stated.get(name)},
            "method_files": entry.get("files", []),
            "users_files": entry.get("their_files"),
            "harness": entry.get("our_files"),
        }
    cells, backbones = [], {entry["definition"]: entry["labels"]["backbone"] for entry in fields.get("entries", [])}
    for cell in fields.get("cells", []):
        order_seed, seed = re.findall(r", order (\d+), seed (\d+)", cell["slot"])[-1]
        names = {"order_seed": int(order_seed), "seed": int(seed), "request": cell["definition"]}
        cells.append(cell | names | {"backbone": backbones.get(cell["definition"], "")})
    return fields | {"format": 2, "cells": cells, "runs": runs}


def former_request(typed: Options) -> str:
    """Return a cell's key in a manifest of format 1, in which `compile` and `cuda_graphs` counted."""
    switches = {name: True for name in ("compile", "cuda_graphs") if getattr(typed, name)}
    return digest_of(typed.with_effect | switches)[:16]


def upgraded_pack_index(fields: Fields) -> Fields:
    """Return a pack's index in format 2. In format 1, a cell's name ended in a digest of the launch's flags."""
    if fields["format"] > 1:
        return fields
    options = {re.sub(r"(, seed \d+) \w+$", r"\1", name): each for name, each in fields["options"].items()}
    return fields | {"format": 2, "options": options}


# The names that earlier releases gave to runs which still stand.

RESTATED_FIELDS = ("method_digest", "edits", "weights_digest")
"""The fields of an identity that an earlier release may have stated in another way."""

# The two profiles' weights keep the digests that they were released under, in whatever file they come.
KEPT_WEIGHTS_DIGESTS = {
    "5067abea97cf1e3790e67b81c48f44057dc766d15c4d6159095e01aca53e3a27": (
        "c2093d70b0867eaa34f871fc5d5279ca14d8a79bf37af7392b114005ee3260d6"
    ),
    "9c7ee228e08f04420ee859aa712dc7020e02dc7328036ee0b4a23a69e5e527d6": (
        "5903a77c9fab2d8d7523569e8d51d15c186b0ae956116ea408a88039a0d78b01"
    ),
}


def hashes_of(identity: Identity) -> list[str]:
    """Return each hash that is right for a record with this identity. Up to release 0.2, every field was hashed."""
    hashes = [identity.hash]
    for compiled, graphed in product((False, True), repeat=2):
        hashes.append(digest_of(msgspec.to_builtins(replace(identity, compile=compiled, cuda_graphs=graphed))))
    return list(dict.fromkeys(hashes))


def ways_to_state(
    identity: Identity, method_texts: Sequence[Sources], former_weights: Sequence[str]
) -> Iterator[tuple[Identity, Sources | None]]:
    """Yield the identity as it is stated now, and then as a release may have stated it.

    Each comes with the text of the user's method that it stands for, where that is not today's text.
    """
    methods: list[tuple[Fields, Sources | None]] = [({}, None), *_former_methods(identity, method_texts)]
    edits = [identity.edits, former_edits(identity.edits)] if identity.edits else [identity.edits]
    for (method, text), edited, weights in product(methods, edits, [identity.weights_digest, *former_weights]):
        yield replace(identity, **method, edits=edited, weights_digest=weights), text


def _former_methods(identity: Identity, texts: Sequence[Sources]) -> Iterator[tuple[Fields, Sources]]:
    """Yield how each stored text that has this method's code was named."""
    for text in texts:
        for name in (path.removesuffix(".py") for path in text if "/" not in path):
            as_stored = method_digest(name, text)
            if identity.method_digest in (as_stored, method_digest(name, _without_work(text))):
                yield {"method": name, "method_digest": _text_digest(text)}, text
                yield {"method": name, "method_digest": as_stored}, text


def is_made_of(identity: Identity, sources: Sources) -> bool:
    """Return whether these files are the method that a record names."""
    return identity.method_digest in (method_digest(identity.method, sources), _text_digest(sources))


def _text_digest(sources: Sources) -> str | None:
    """Return a method's digest up to release 0.2, which was of its paths and its text."""
    texts = {name: source.replace(b"\r\n", b"\n") for name, source in sources.items()}
    return digest_of({name: hashlib.sha256(text).hexdigest() for name, text in texts.items()}) if texts else None


def former_edits(edits: dict[str, str]) -> dict[str, str]:
    """Return the edits as release 0.2 stated them. Only a method's file can be the same as it was then."""
    methods = [name for name in edits if seal.is_a_method(name)]
    return edits | {name: _former_code_digest((seal.ROOT / name).read_bytes()) for name in methods}


def _former_code_digest(source: bytes) -> str:
    body = ast.parse(source).body
    imported = {name: re.sub(r"^methods\..*\.", "methods.", origin) for name, origin in code.bindings(body)}
    others = [statement for statement in body if not code.is_import(statement)]
    return digest_of([imported, code.plain_tree(others)])[:16]


def former_weights_digests(saved: "SavedViT", files: "WeightFiles", paths: list[Path], cache_dir: Path) -> list[str]:
    """Return the digests of these equal checkpoints up to release 0.2, which were of a file's bytes."""
    if min(saved.prefixes, key=_former_rank) != saved.prefixes[0]:
        return []  # that release took another ViT from the file
    config = _former_config(saved, files)
    return [digest_of([file_digest(path, "sha256", cache_dir), config]) for path in paths]


def _former_rank(prefix: str) -> tuple[Any, ...]:
    places, words = ("state_dict.", "model.", ""), ("teacher", "base_encoder", "target_encoder", "state_dict", "model")
    avoided = bool(re.search(r"student|momentum|(\b|_)ema(\b|_)", prefix))
    return *(prefix != place for place in places), avoided, [word not in prefix for word in words], prefix


def _former_config(saved: "SavedViT", files: "WeightFiles") -> Fields:
    """Return the config without what we now ask for or correct, if that release built the same ViT from it."""
    from methods.weights.loading import empty_vit

    patches = saved.tensors.get("patch_embed.proj.weight")
    if patches is None:
        return files.config
    if files.config == {"num_heads": len(patches) // 64}:
        return {}
    bare = {key: value for key, value in files.config.items() if key != "activation"}
    is_right = bare != files.config and "Tanh" in repr(empty_vit(bare, patches.shape[-1]).blocks[0].mlp.act)
    return bare if is_right else files.config


# `work()` described a method's cost up to release 0.2, with two names that the interface no longer has.

_WORK_NAMES = ("Work", "prompt_work")


class _WorkRemover(ast.NodeTransformer):
    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        return ast.Pass() if node.name == "work" else node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        if node.module == "methods":
            node.names = [alias for alias in node.names if alias.name not in _WORK_NAMES]
        return node if node.names else ast.Pass()


def _without_work(sources: Sources) -> Sources:
    """Return a stored method as it is once its author has deleted `work()`, which changes no result."""
    cleaned = dict(sources)
    for name, source in sources.items():
        if name.endswith(".py") and re.search(rb"\b(Work|prompt_work|def work)\b", source):
            cleaned[name] = ast.unparse(_WorkRemover().visit(ast.parse(source))).encode()
    return cleaned


@contextmanager
def names_for_stored_methods() -> Iterator[None]:
    """Let a run's copy of a method import the names that the interface had when the run was made."""
    import methods

    vars(methods).update(dict.fromkeys(_WORK_NAMES, object))
    methods.__all__.extend(_WORK_NAMES)
    try:
        yield
    finally:
        for name in _WORK_NAMES:
            del vars(methods)[name]
            methods.__all__.remove(name)


# Tuning.


def former_tuning_differences(tuned_under: dict[str, str], job: "Job") -> list[str] | None:
    """Return how a job differs from what release 0.3 tuned a recipe under, or None if the recipe is not of it."""
    if "weights or pixels" not in tuned_under:
        return None
    run, scenario = job.identity, replace_fields(job.plan.scenario, first_tasks=None)
    split, domains = scenario.split(len(job.table.class_names)), sorted(map(spelling, job.plan.bench.spec.domains))
    conditions = {
        "code": [run.method_digest, run.method_version, run.protocol_version, run.edits],
        "weights or pixels": [run.weights_digest, run.image_size, run.normalise],
        "tasks": [split, domains, run.domain_labels, run.shots, run.imbalance],
        "settings": run.settings,
        "names or templates": run.wording,
    }
    now = {name: digest_of(msgspec.to_builtins(values))[:12] for name, values in conditions.items()}
    differing = [name for name, digest in tuned_under.items() if now.get(name) != digest]
    return differing + ["chosen_view"] * bool(run.chosen_view) + list(run.options)


def former_search_axes(count: int, points_log2: int) -> list[list[float]]:
    """Return the shares that release 0.2 drew for each searched setting, in the order of their names."""
    from scipy.stats import qmc

    return qmc.Sobol(count, seed=0).random_base2(points_log2).T.tolist()

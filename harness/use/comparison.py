"""`harness diff`: what differs between two records."""

from typing import Any

from harness.records import Record
from harness.spec.identity import Identity

_SECTIONS = {
    "method": ["method", "method_version", "method_digest", "edits", "recipe", "standing"],
    "settings": ["settings"],
    "data": ["bench", "train_images", "test_images", "published_split", "data_notes", "split", "order_seed"],
    "weights": ["backbone", "weights_digest", "image_size", "view", "chosen_view", "normalise"],
    "text": ["wording"],
    "run": ["seed", "precision", "device", "compile", "cuda_graphs", "hardware"],
    "versions": ["protocol_version", "source_digest", "versions"],
    "results": [
        *("average_accuracy", "last_accuracy", "forgetting", "accuracy", "seconds", "peak_memory_bytes"),
        *("trained_parameters", "kept_bytes", "exemplars", "passes_per_test_image", "findings"),
    ],
}
"""Where each field is shown. A field of the identity that is not named here is shown under `data`."""


def compare_records(first: Record, second: Record) -> dict[str, dict[str, tuple[Any, Any]]]:
    placed = [field for fields in _SECTIONS.values() for field in fields]
    others = [field for field in Identity.__struct_fields__ if field not in placed]
    differences = {}
    for section, fields in (_SECTIONS | {"data": _SECTIONS["data"] + others}).items():
        left, right = _flattened(first, fields), _flattened(second, fields)
        if changed := [key for key in left | right if left.get(key) != right.get(key)]:
            differences[section] = {key: (left.get(key), right.get(key)) for key in changed}
    return differences


def _flattened(record: Record, fields: list[str]) -> dict[str, Any]:
    whole: dict[str, Any] = record.to_dict() | {"findings": [finding.text for finding in record.findings]}
    flat: dict[str, Any] = {}
    for field in fields:
        flat |= whole[field] if isinstance(whole[field], dict) else {field: whole[field]}
    return flat

"""`harness diff`: what differs between two records."""

from typing import Any

from harness.records import Identity, Record

_SECTIONS = {
    "method": ["method", "method_version", "method_digest", "edits", "recipe", "standing"],
    "settings": ["settings"],
    "data": ["bench", "train_images", "test_images", "published_split", "data_notes", "split", "order_seed"],
    "weights": ["backbone", "weights_digest", "image_size", "view", "normalise"],
    "text": ["wording"],
    "run": ["seed", "precision", "device", "compile", "cuda_graphs", "hardware"],
    "versions": ["protocol_version", "source_digest", "versions"],
    "results": [
        *("average_accuracy", "last_accuracy", "forgetting", "accuracy", "seconds", "peak_memory_bytes"),
        *("trained_parameters", "kept_bytes", "exemplars", "passes_per_test_image"),
    ],
}
# So that no field that names a run is ever left out.
_SECTIONS["data"] += [name for name in Identity.__struct_fields__ if all(name not in s for s in _SECTIONS.values())]


def compare_records(first: Record, second: Record) -> dict[str, dict[str, tuple[Any, Any]]]:
    differences, records = {}, (first.to_dict(), second.to_dict())
    for section, fields in _SECTIONS.items():
        left, right = (_flattened(record, fields) for record in records)
        if changed := {key: (left.get(key), right.get(key)) for key in left | right if left.get(key) != right.get(key)}:
            differences[section] = changed
    return differences


def _flattened(record: dict[str, Any], fields: list[str]) -> dict[str, Any]:
    parts = (record[field] if isinstance(record[field], dict) else {field: record[field]} for field in fields)
    return {key: value for part in parts for key, value in part.items()}

"""Migrate the JSON headers of artifacts and models. `artifact.load` calls this."""

from typing import Any


def migrate_header(header: dict[str, Any]) -> dict[str, Any]:
    """Return a header of an earlier format with the keys that later formats added."""
    if "model" in header:
        defaults: dict[str, Any] = {"calibration": None, "prevalence": None, "findings": []}
        return defaults | header | {"schema": migrate_schema(header["schema"])}
    if "schema" in header:
        # Before format 4, resampled sets were stored without missing indicator columns.
        return {"missing_indicators": False} | header
    return header


def migrate_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a model's `Schema`, with a complete description of the training file."""
    source = schema["source"]
    layout = source.get("layout", {})
    defaults: dict[str, Any] = {
        "classes": [],
        "positive": [],
        "excluded": [],
        "class_codes": None,
        "id": None,
        "units": {},
        "repeated": {},
        # Format 1 stored only an explicit `group`, as the user wrote it.
        "group": str(source["group"]) if "group" in source else None,
    }
    if "classes" not in layout and "positive" in source:
        # For a one-vs-rest problem, format 1 did not store the labels of the negative class.
        negative, positive = schema["labels"]
        defaults["has_unlisted_negatives"] = negative == f"not {positive}"
    return schema | {"source": source | {"layout": defaults | layout}}

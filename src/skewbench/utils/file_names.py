"""Build file names from user-supplied names and from hashes."""

import json
import re
import unicodedata
from hashlib import sha256
from typing import Any


def sanitize_name(text: str) -> str:
    """Reduce `text` to characters that are safe in paths and shells. The result may be empty."""
    ascii_text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9_]+", ascii_text))[:40]


def make_slug(text: str) -> str:
    return sanitize_name(text) or "x"


def compute_short_hash(*parts: Any) -> str:
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:10]


def build_model_path(study: str, dataset: str, method: str) -> str:
    path_parts = (
        name if make_slug(name) == name else f"{make_slug(name)}--{compute_short_hash(name)}"
        for name in (dataset, method)
    )
    return f"results/{study}/models/{'/'.join(path_parts)}.model"

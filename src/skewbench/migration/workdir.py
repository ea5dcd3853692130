"""Migrate the profiles and configs that releases before stored format 4 wrote."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from skewbench.utils.files import write_text_atomically

# These options also affected user rules. The generated comment identifies skewbench's lines.
_PROFILE_REPLACEMENTS = {
    "rerun-triggers": (r"# Names (and seals )?already cover .*\nrerun-triggers: \[mtime\]\n", ""),
    "ignore-incomplete": (
        r"# After a crash, simply run again\..*\n# lock that .*\nignore-incomplete: true",
        "# After a crash, simply run again. The workflow takes a lock that dies with the process.\n"
        "rerun-incomplete: true",
    ),
    "keep-incomplete": (r"# Keep what a failed submission .*\nkeep-incomplete: true\n", ""),
    "quiet": (r"# A summary's reason lists .*\nquiet: \[host, reason\]", "quiet: [host]"),
}
_FILE_KEYS = ("path", "labels", "test")
_CONFIG_FILES = ("config/config.yaml", "config/.written-by-run.yaml")


def migrate_profiles(*, write: bool) -> set[str]:
    """Remove obsolete options from the profiles, and return their names.

    Snakemake has already read them for this run. With `write=False`, no file is modified.
    """
    removed_options = set()
    for file in (
        *Path().glob("profiles/*/config.yaml"),
        *Path().glob("workflow/profiles/*/*.yaml"),
    ):
        with suppress(OSError, UnicodeError):
            text = original_text = file.read_text(encoding="utf-8")
            for option, (pattern, replacement) in _PROFILE_REPLACEMENTS.items():
                text, replacement_count = re.subn(pattern, replacement, text)
                if replacement_count:
                    removed_options.add(option)
            if write and text != original_text:
                write_text_atomically(file.resolve(), text)
    return removed_options


def migrate_data_paths(config: dict[str, Any]) -> None:
    """In `config`, replace the absolute data paths that `skewbench run` wrote by relative ones."""
    replacements = _find_relative_paths()
    with suppress(AttributeError, KeyError, TypeError):  # Schema validation reports a bad config.
        for entry in config["datasets"].values():
            for key in entry.keys() & _FILE_KEYS:
                entry[key] = replacements.get(entry[key], entry[key])


def rewrite_data_paths() -> None:
    """Apply the replacements of `migrate_data_paths` to the config files."""
    for absolute_path, relative_path in _find_relative_paths().items():
        for file in filter(Path.is_file, map(Path, _CONFIG_FILES)):
            _replace_scalar(file, absolute_path, relative_path)


def _find_relative_paths() -> dict[str, str]:
    """Map absolute data paths to relative ones.

    In a copied or moved project, only provenance.json has the paths from the working directory.
    """
    replacements = {}
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, yaml.YAMLError):
        for name, entry in yaml.safe_load(Path(_CONFIG_FILES[1]).read_bytes())["datasets"].items():
            for key in _FILE_KEYS:
                if (absolute_path := Path(entry.get(key, ""))).is_absolute():
                    provenance = json.loads(Path("results/main/provenance.json").read_bytes())
                    relative_path = Path(provenance["study"]["datasets"][name]["source"][key])
                    if relative_path.name == absolute_path.name and relative_path.is_file():
                        replacements[entry[key]] = str(relative_path)
    return replacements


def _replace_scalar(file: Path, old_value: str, new_value: str) -> None:
    """Replace a YAML scalar in `file`, preserving comments and formatting."""
    text = file.read_text(encoding="utf-8")
    tokens = [token for token in yaml.scan(text) if getattr(token, "value", None) == old_value]
    for token in reversed(tokens):
        quoted_value = json.dumps(new_value, ensure_ascii=False)
        text = text[: token.start_mark.index] + quoted_value + text[token.end_mark.index :]
    write_text_atomically(file, text)

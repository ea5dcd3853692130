"""Format options, names and counts for error messages, notes and the report."""

import csv
import io
import json
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence


def format_option(key: str, value: object = None) -> str:
    """Format a config key, and optionally its value, with the equivalent command-line option."""
    flag = f"--{key.replace('_', '-')}"
    if value is None:
        return f"`{key}` ({flag})"
    if isinstance(value, Mapping):
        argument = _join_items(f"{name}={item}" for name, items in value.items() for item in items)
    else:
        argument = _join_items(value) if isinstance(value, list) else str(value)
    separator = "=" if argument.startswith("-") else " "
    return f"`{key}: {_format_yaml(value)}` ({flag}{separator}{shlex.quote(argument)})"


def _join_items(items: Iterable[str]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="").writerow(items)
    return buffer.getvalue()


def _format_yaml(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{_format_yaml(k)}: {_format_yaml(v)}' for k, v in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_format_yaml, value))}]"
    text = str(value)
    is_plain = re.fullmatch(r"[^\W\d][\w.-]*|-?[1-9]\d*(\.\d+)?|0", text)
    is_keyword = text.lower() in ("yes", "no", "true", "false", "on", "off", "null")
    return text if is_plain and not is_keyword else json.dumps(text, ensure_ascii=False)


def quote_text(text: str) -> str:
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"


def format_truncated_list(items: Sequence[str], max_items: int = 8) -> str:
    suffix = f" and {len(items) - max_items:,} more" if len(items) > max_items else ""
    return ", ".join(items[:max_items]) + suffix


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_column_names(names: Sequence[str]) -> str:
    noun = "column" if len(names) == 1 else "columns"
    return f"{noun} {format_truncated_list([quote_text(name) for name in names])}"

"""Parse the text of one cell as a missing value, a number or a string."""

import math
import re
import string
import unicodedata
from collections.abc import Iterable

# Case matters: "Na" is sodium. "None" and "-" are often real categories, so they are not here.
MISSING_MARKERS = frozenset(
    {"", "?", ".", "NA", "na", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "<null>"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
    | {f".{letter}" for letter in string.ascii_lowercase}  # Stata's codes.
)
DECIMAL_MARK_SWAP = str.maketrans(",.", ".,")

_PLAIN_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))")
_GROUPED_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}([, '’])\d{3}(?:\1\d{3})*(?:\.\d*)?")
_INVISIBLE_CHARACTERS = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x9f\u200b\ufeff]")


def clean_text(text: str) -> str:
    """Remove invisible characters, apply Unicode NFC and collapse whitespace."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE_CHARACTERS.sub("", text)).split())


def normalize_name(text: str) -> str:
    """Return the key by which names and labels are compared: NFKC, casefolded, no final `.`."""
    casefolded = unicodedata.normalize("NFKC", clean_text(text)).casefold()
    return casefolded.removesuffix(".") or casefolded


def parse_number(text: str, decimal: str | None = ".") -> float | None:
    """Parse `text` with the decimal mark `decimal`, or return None if it is not a number.

    If `decimal` is None, ambiguous text such as `1,234` also gives None.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if decimal == ",":
        text = text.translate(DECIMAL_MARK_SWAP)
    if _PLAIN_NUMBER.fullmatch(text):
        return float(text)
    match = _GROUPED_NUMBER.fullmatch(text)
    if match and (decimal or match[1] != "," or parse_number(text, ",") is None):
        return float(text.replace(match[1], ""))
    return None


def is_numeric_text(text: str) -> bool:
    return parse_number(text, ".") is not None or parse_number(text, ",") is not None


def is_string_value(text: str) -> bool:
    return text not in MISSING_MARKERS and not is_numeric_text(text)


def format_canonical_number(value: float) -> str:
    """Format `value` canonically, so that 1 and 1.0 are the same label."""
    return str(int(value)) if math.isfinite(value) and value == int(value) else repr(float(value))


def make_match_key(text: str) -> str:
    """Return the key that matches samples or classes across files: `007` equals `7`."""
    value = parse_number(text)
    return (
        format_canonical_number(value)
        if value is not None and abs(value) < 2**53
        else normalize_name(text)
    )


def infer_decimal_mark(texts: Iterable[str]) -> str | None:
    """Return the decimal mark of most unambiguous numbers in `texts`, or None on a tie."""
    point_margin = 0
    for text in texts:
        if "." in text or "," in text:
            point_margin += (parse_number(text, ".") is not None) - (
                parse_number(text, ",") is not None
            )
    return None if point_margin == 0 else "." if point_margin > 0 else ","

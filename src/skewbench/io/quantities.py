"""Parse numbers with a unit or accounting sign: `43%`, `$1,384.20`, `(12.50)`, `70 kg`."""

import re
from typing import NamedTuple

from skewbench.io.cells import is_numeric_text

_CURRENCY = r"(?:[A-Z]{1,2})?[$€£¥₫₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CNY|VND|INR|CAD|AUD|kr\.?"
# Without a space only known units count: 3D, 17p and 4th are categories.
_JOINED_UNIT = (
    r"[%‰]|°[CF]?|[kmµμun]?g|lbs?|[kcmµμn]?m|[mdµμ][lL]|mmHg|bpm|kcal|yrs?|min|m?s|[hyđ]"
    r"|[^\W\d]+/[^\W\d]\w*"
)
_QUANTITY = re.compile(
    rf"(?P<lead>[-+−(]?) ?(?P<before>{_CURRENCY})? ?(?P<inner>[-+−(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'’ ]*\d)?)(?P<close>[-)]?)"
    rf"(?: ?(?P<joined>{_CURRENCY}|{_JOINED_UNIT})| (?P<after>[^\W\d][\w/²³]{{0,11}}))?(?P<end>\)?)"
)
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY}) ?-|- ?({_CURRENCY})")
_SIGNS = {"": "", "+": "", "-": "-", "−": "-", "()": "-"}


class Quantity(NamedTuple):
    number_text: str
    """The signed number, with its original decimal mark and thousands separators."""
    unit: str


def parse_quantity(text: str) -> Quantity | None:
    """Parse a number with a unit or an accounting sign. Return None for any other text."""
    if zero_match := _ACCOUNTING_ZERO.fullmatch(text):
        return Quantity("0", zero_match[1] or zero_match[2])
    match = _QUANTITY.fullmatch(text)
    if not match or not is_numeric_text(match["digits"]):
        return None
    unit_suffix = match["joined"] or match["after"] or ""
    sign = _SIGNS.get(match["lead"] + match["inner"] + match["close"] + match["end"])
    if sign is None or (match["before"] and unit_suffix):
        return None
    unit = match["before"] or unit_suffix
    # Without a unit or a decimal mark, `2-` is a grade like `2+`, not a negative number.
    if not unit and match["close"] != ")" and not (match["close"] and re.search(r"[.,]", text)):
        return None
    return Quantity(sign + match["digits"], unit.removesuffix("s") if len(unit) > 2 else unit)


def remove_unit(text: str) -> str:
    is_plain = text[:1] in "-0123456789" and text[-1:].isdigit() and text[1:2] not in "$€£"
    quantity = None if is_plain else parse_quantity(text)
    return quantity.number_text if quantity else text

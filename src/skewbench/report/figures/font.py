"""Create one font subset for all figures of a batch.

matplotlib subsets its font for every PDF. Starting from the full DejaVu Sans each time adds about
4% to the CPU time of a study of two methods.
"""

import string
from pathlib import Path

from fontTools import subset
from matplotlib import font_manager

_FAMILY = "DejaVu Sans"


def register_font_subset(text: str, font_directory: Path) -> list[str]:
    """Register a font subset for the characters of `text`, and return a `font.family` list.

    The list falls back to the full font for all other characters.
    """
    options = subset.Options(drop_tables=["FFTM", "MATH"], hinting=False)
    subsetter = subset.Subsetter(options)
    subsetter.populate(text=f"{string.printable}−±×…{text}")
    path = str(font_directory / "font.ttf")
    with subset.load_font(font_manager.findfont(_FAMILY), options) as font:
        subsetter.subset(font)
        font.save(path)
    font_manager.fontManager.ttflist.append(
        font_manager.FontEntry(path, name=font_directory.name, size="scalable")
    )
    return [font_directory.name, _FAMILY]

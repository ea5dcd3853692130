"""Render Jinja templates as self-contained HTML pages, with user text escaped."""

from base64 import b64encode
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from skewbench.utils.files import write_text_atomically


class EmbeddedFigure(NamedTuple):
    png_base64: str
    width: int
    """Display width in CSS pixels."""
    caption: str


def embed_figure(png_path: Path, caption: str) -> EmbeddedFigure:
    png_bytes = png_path.read_bytes()
    # Bytes 16 to 20 of a PNG hold its width. At 300 dpi, a scale of 0.4 shows 8 pt type as 13 px.
    width = int.from_bytes(png_bytes[16:20]) * 0.4
    return EmbeddedFigure(b64encode(png_bytes).decode(), round(width), caption)


def write_html_page(path: Path, template_name: str, **context: object) -> None:
    environment = Environment(
        loader=PackageLoader("skewbench.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_text_atomically(path, environment.get_template(template_name).render(context))

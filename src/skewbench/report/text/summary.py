"""The summary that opens a report and is printed to the terminal."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class TextSummary:
    headline: str
    paragraphs: list[str]
    warnings: list[str] = field(default_factory=list)
    """Warnings that are displayed next to the summary."""

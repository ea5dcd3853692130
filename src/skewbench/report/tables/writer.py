"""Write a table as CSV, Markdown and LaTeX."""

import re
from pathlib import Path

from skewbench.report.tables.latex import format_latex_table
from skewbench.report.tables.table import Cell, ReportTable
from skewbench.utils.files import write_text_atomically
from skewbench.utils.safe_csv import write_safe_csv


def write_table(table: ReportTable, output_directory: Path, stem: str) -> None:
    values = ([cell.value for cell in row] for row in table.rows)
    write_safe_csv(output_directory / f"{stem}.csv", table.header, values)
    write_text_atomically(output_directory / f"{stem}.md", format_markdown_table(table))
    write_text_atomically(output_directory / f"{stem}.tex", format_latex_table(table, stem))


def format_markdown_table(table: ReportTable) -> str:
    lines = [
        [_escape_markdown(name) for name in table.header],
        ["--:" if numeric else ":--" for numeric in table.is_numeric_column],
        *([_format_cell(cell) for cell in row] for row in table.rows),
    ]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"**{_escape_markdown(table.title)}**\n\n{body}\n{_escape_markdown(table.note)}\n"


def _format_cell(cell: Cell) -> str:
    return f"**{_escape_markdown(cell.text)}**" if cell.is_bold else _escape_markdown(cell.text)


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", " ".join(text.split()))

"""Format tables as LaTeX for \\input.

The output compiles under pdfLaTeX, XeLaTeX and LuaLaTeX without any package. pylatexenc's does
not: it leaves most Vietnamese letters unescaped, and its Cyrillic commands need a font encoding.
"""

import re
import unicodedata
from functools import cache

from skewbench.report.tables.table import Cell, ReportTable

# A float cannot break across pages, so a longer table is split into multiple floats.
_LINES_PER_PAGE = 38
_MAX_UNWRAPPED_LENGTH = 34

_FALLBACK_COMMANDS = r"""% booktabs and graphicx are used if the document loads them.
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}
\providecommand{\bottomrule}{\hline}\providecommand{\resizebox}[3]{#3}"""

_SYMBOLS = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    # Braces prevent these from being parsed as an argument of a preceding line break.
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "–": r"\textendash{}",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "†": r"$^\dagger$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
    "đ": r"\mbox{\rlap{\kern.2em\rule[1.25ex]{.33em}{.04em}}d}",
    "Đ": r"\mbox{\rlap{\kern.03em\rule[.75ex]{.35em}{.04em}}D}",
}
_ACCENTS_ABOVE = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c",
        "`'^~=u.\"rHv",
        strict=True,
    )
)
_ACCENTS_BELOW = {"\u0323": "d", "\u0327": "c"}
_HOOK, _HORN = "\u0309", "\u031b"
_GREEK_LETTER_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_SYMBOLS |= {
    chr(0x3B1 + index): f"$\\{name}$"
    for index, name in enumerate(_GREEK_LETTER_NAMES.split())
    if name != "-"
}


def format_latex_table(table: ReportTable, stem: str) -> str:
    is_wrapped_column = [
        any(len(row[index].text) > _MAX_UNWRAPPED_LENGTH for row in table.rows)
        for index in range(len(table.header))
    ]
    column_spec = "".join(
        "p{5.5cm}" if is_wrapped else "r" if is_numeric else "l"
        for is_wrapped, is_numeric in zip(is_wrapped_column, table.is_numeric_column, strict=True)
    )
    pages: list[list[str]] = [[]]
    page_line_count = 0
    for row in table.rows:
        row_line_count = 1 + max(len(cell.text) for cell in row) // (_MAX_UNWRAPPED_LENGTH + 1)
        if page_line_count and page_line_count + row_line_count > _LINES_PER_PAGE:
            pages.append([])
            page_line_count = 0
        page_line_count += row_line_count
        pages[-1].append(" & ".join(map(_format_cell, row, is_wrapped_column)) + r" \\")

    header = " & ".join(map(escape_latex, table.header)) + r" \\"
    floats = []
    for page_index, rows in enumerate(pages):
        caption = rf"\caption{{{escape_latex(table.title)}}}\label{{tab:{stem}}}"
        if page_index:
            caption = f"{escape_latex(table.title)} (continued)\\par"
        float_lines = [
            r"\begin{table}[htbp]",
            _FALLBACK_COMMANDS,
            rf"\centering {caption}\smallskip\small",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{column_spec}}}",
            r"\toprule",
            header,
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {escape_latex(table.note)}}}",
            "\\end{table}\n",
        ]
        floats.append("\n".join(float_lines))
    return "\\clearpage\n".join(floats)


def escape_latex(text: str) -> str:
    """Return LaTeX source that prints `text` literally."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    # Braces prevent two hyphens, or two apostrophes, from forming a ligature.
    return re.sub(r"([-'])(?=\1)", r"\1{}", "".join(map(_escape_character, text)))


def _format_cell(cell: Cell, is_wrapped: bool) -> str:
    text = rf"\textbf{{{escape_latex(cell.text)}}}" if cell.is_bold else escape_latex(cell.text)
    return rf"\raggedright\let\\\tabularnewline {text}" if is_wrapped else text


@cache
def _escape_character(char: str) -> str:
    if char in _SYMBOLS:
        return _SYMBOLS[char]
    if " " <= char <= "~":
        return char
    letter, *marks = list(unicodedata.normalize("NFD", char))
    has_supported_marks = all(
        mark in (*_ACCENTS_ABOVE, *_ACCENTS_BELOW, _HOOK, _HORN) for mark in marks
    )
    if marks and has_supported_marks and letter.isascii() and letter.isalpha():
        return _compose_accented_letter(letter, marks)
    code_point = f"(U+{ord(char):04X})"
    # pdfLaTeX fails on a script that it has no font for. XeLaTeX and LuaLaTeX accept it.
    return (
        rf"\ifdefined\Umathchar {char}\else {code_point}\fi{{}}"
        if char.isprintable()
        else code_point
    )


def _compose_accented_letter(letter: str, marks: list[str]) -> str:
    """Compose `letter` and `marks`, because LaTeX's default fonts lack most Vietnamese letters."""
    marks_above = [mark for mark in marks if mark in _ACCENTS_ABOVE or mark == _HOOK]
    text = r"\i" if letter == "i" and marks_above else letter
    uppercase_offset = 0.55 if letter.isupper() else 0
    for index, mark in enumerate(marks_above):
        if index == 0 and mark != _HOOK:
            text = f"\\{_ACCENTS_ABOVE[mark]}{{{text}}}"
            continue
        glyph, height = (
            (r"\tiny ?", 1.15) if mark == _HOOK else (f"\\{_ACCENTS_ABOVE[mark]}{{}}", 0)
        )
        raised_glyph = rf"\raisebox{{{height + uppercase_offset + 0.5 * index:.2f}ex}}{{{glyph}}}"
        text = rf"\mbox{{\ooalign{{{text}\cr\hidewidth{raised_glyph}\hidewidth\cr}}}}"
    for mark in marks:
        if mark in _ACCENTS_BELOW:
            text = f"\\{_ACCENTS_BELOW[mark]}{{{text}}}"
    if _HORN in marks:
        text += rf"\kern-.14em\raisebox{{{uppercase_offset - 0.25:.2f}ex}}{{'}}\kern-.08em{{}}"
    return text

"""Parse the header of an ARFF or KEEL file, and split and unquote its fields."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from skewbench.io import limits
from skewbench.io.cells import clean_text, normalize_name
from skewbench.io.column_metadata import ColumnMetadata
from skewbench.utils.errors import InputError, make_unknown_name_error
from skewbench.utils.formatting import quote_text

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CATEGORY_LIST = re.compile(r"[{\[](.*?)[}\]](?:\s*\{[-+.\deE]+\})?,?")
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*")
# Either kind of quotation mark may occur in one row, which a CSV reader does not allow.
_COMMA_SEPARATED_FIELD = re.compile(rf"(?:^|,)\s*((?:\d+\s+)?(?:{_QUOTED})\s*(?=,|$)|[^,]*)")
_TAB_SEPARATED_FIELD = re.compile(rf"{_QUOTED}|[^\s,][^\t,]*")
_SPACE_SEPARATED_FIELD = re.compile(rf"{_QUOTED}|[^\s,]+")
_KIND_BY_TYPE_NAME = {
    "numeric": "numeric",
    "real": "numeric",
    "integer": "numeric",
    "string": "string",
    "date": "date",
}

NumberedLines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class ArffAttribute:
    name: str
    kind: str
    """`numeric`, `nominal`, `string` or `date`."""
    categories: list[str]


def iter_content_lines(lines: Iterator[str]) -> NumberedLines:
    """Yield (line number, line) with comments removed, skipping blank lines."""
    for line_number, line in enumerate(lines, 1):
        if "%" in line and (match := _BEFORE_COMMENT.match(line)):
            line = match[0]
        if line := line.strip():
            yield line_number, line


def split_fields(line: str, expected_count: int | None = None) -> list[str]:
    """Split `line` at commas, or at tabs or spaces if only those give `expected_count` fields.

    The fields keep their quotation marks.
    """
    is_unquoted = "'" not in line and '"' not in line
    fields = line.split(",") if is_unquoted else _COMMA_SEPARATED_FIELD.findall(line)
    if expected_count is not None and len(fields) != expected_count:
        for pattern in (_TAB_SEPARATED_FIELD, _SPACE_SEPARATED_FIELD):
            if len(alternative_fields := pattern.findall(line)) == expected_count:
                return alternative_fields
    return fields


def unquote_field(text: str) -> str:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = re.sub(r"\\(.)", lambda match: " " if match[1] in "nrt" else match[1], text[1:-1])
    return clean_text(text)


def read_arff_header(lines: NumberedLines) -> tuple[list[ArffAttribute], ColumnMetadata]:
    """Parse the declarations, consuming `lines` up to and including `@data`."""
    attributes: list[ArffAttribute] = []
    roles: dict[str, list[str]] = {}
    for line_number, line in lines:
        keyword, *arguments = line.split(maxsplit=1)
        keyword = keyword.lower().removesuffix("s")
        if keyword == "@data":
            break
        if keyword in ("@input", "@output") and arguments:
            roles.setdefault(keyword, []).append(arguments[0])
        elif match := _ATTRIBUTE.fullmatch(line):
            attributes.append(_parse_attribute(line_number, unquote_field(match[1]), match[2]))
            limits.check_table_shape(1, len(attributes))
    if not attributes:
        raise InputError("the file has no @attribute line, so it is not an ARFF or KEEL file.")
    return attributes, _build_column_metadata(attributes, roles)


def _parse_attribute(line_number: int, name: str, declared_type: str) -> ArffAttribute:
    if match := _CATEGORY_LIST.fullmatch(declared_type):
        return ArffAttribute(name, "nominal", list(dict.fromkeys(_split_items(match[1]))))
    type_name = re.split(r"[^a-z]", declared_type.lower())[0]
    if type_name == "relational":
        raise InputError(f"line {line_number} declares a relational attribute. Flatten the data.")
    if type_name not in _KIND_BY_TYPE_NAME:
        raise InputError(
            f"line {line_number} gives attribute {quote_text(name)} the type "
            f"{quote_text(declared_type)}. A type is numeric, real, integer, string, date or "
            "{a list}, and a name with a space must be quoted."
        )
    return ArffAttribute(name, _KIND_BY_TYPE_NAME[type_name], [])


def _split_items(text: str) -> list[str]:
    pattern = _TAB_SEPARATED_FIELD if "," in text or "\t" in text else _SPACE_SEPARATED_FIELD
    return [unquote_field(item) for item in pattern.findall(text)]


def _build_column_metadata(
    attributes: list[ArffAttribute], roles: dict[str, list[str]]
) -> ColumnMetadata:
    """Assign roles. In KEEL, an omitted @inputs or @outputs is the complement of the other."""
    all_columns = set(range(len(attributes)))
    inputs, outputs = (
        _find_role_columns(attributes, roles, keyword) for keyword in ("@input", "@output")
    )
    if not outputs:
        outputs = all_columns - inputs if inputs else {len(attributes) - 1}
    non_feature_columns = {
        column: "a date" for column in all_columns if attributes[column].kind == "date"
    }
    if inputs:
        non_feature_columns |= dict.fromkeys(all_columns - inputs, "not under @inputs")
    elif roles:
        non_feature_columns |= dict.fromkeys(outputs, "under @outputs")
    return ColumnMetadata(
        label_column=min(outputs) if len(outputs) == 1 else None,
        numeric_columns=frozenset(
            column for column in all_columns if attributes[column].kind == "numeric"
        ),
        non_feature_columns=non_feature_columns,
        has_published_protocol=bool(roles),
    )


def _find_role_columns(
    attributes: list[ArffAttribute], roles: dict[str, list[str]], keyword: str
) -> set[int]:
    names = [attribute.name for attribute in attributes]
    index_by_name = {name: index for index, name in enumerate(names)}
    index_by_normalized_name = {normalize_name(name): index for index, name in enumerate(names)}
    columns = set()
    for line in roles.get(keyword, []):
        for name in [line] if line in index_by_name else _split_items(line):
            if (
                index := index_by_name.get(name, index_by_normalized_name.get(normalize_name(name)))
            ) is None:
                raise make_unknown_name_error("attribute", name, names, f"{keyword}s")
            columns.add(index)
    return columns

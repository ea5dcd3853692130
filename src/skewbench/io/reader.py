"""Open a file, detect its format and dispatch to that format's reader."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from skewbench.io import limits
from skewbench.io.cells import is_numeric_text, normalize_name
from skewbench.io.findings import Finding
from skewbench.io.formats.arff import read_arff
from skewbench.io.formats.delimited import read_delimited
from skewbench.io.formats.geo import read_geo, read_geo_characteristics
from skewbench.io.sample_matrix import transpose_table
from skewbench.io.table import SourceConfig, Table
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option, format_truncated_list, quote_text

_COMPRESSION_MODULES: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d": bz2, rb"\xfd7zXZ": lzma}
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_FORMAT_SIGNATURES = {
    rb"PAR1.*\0": "parquet",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "excel",
    # Before version 13, a Stata file starts with its release and byte order.
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": "stata",
    rb"\$FL[23]@\(#\)|.{456,480}SPSSPORT": "spss",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": "sas",
    rb"\W*!Series_title\W": "geo",
}
_ENCRYPTED_SIGNATURE = re.compile(
    rb"\x1c\0{7}ENCRYPTEDSAV|PARE.{0,3}\0", re.DOTALL
)  # SPSS and Parquet.
_LIBSVM_ROW = re.compile(rb"[-+.\deE]+(\s+(qid|\d+):[-+.\w]+)+\s*(#.*)?")


@contextmanager
def wrap_read_errors(path: Path) -> Iterator[None]:
    """Convert errors from reading `path` to an `InputError` that starts with the path."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except UnicodeError as error:
        raise InputError(
            f"{path}: the file is not {getattr(error, 'encoding', 'valid')} text. Save it as "
            f"UTF-8, or set {format_option('encoding')}, such as cp1252 or utf-16."
        ) from error
    except OverflowError as error:
        raise InputError(f"{path}: a number has hundreds of digits. Correct it.") from error
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: the file is corrupt ({error}). Download or save it again."
        ) from error


def read_table(path: Path, source: SourceConfig, expected_columns: Collection[object]) -> Table:
    """Read a file in any supported format, decompressing it if necessary.

    Parameters
    ----------
    path : Path
        The local file.
    source : SourceConfig
        The dataset's config entry. Layout options that it omits, such as `format`, are detected.
    expected_columns : collection
        Column names that help to locate the sheet and the header. Numbers and `last` are ignored.

    Returns
    -------
    Table
        The cells, oriented as in the file. A GEO series matrix has one row per sample.
    """
    references = map(str, expected_columns)
    expected_names = {normalize_name(name) for name in references if not is_numeric_text(name)} - {
        "last"
    }
    limits.check_byte_count(path.stat().st_size)
    with ExitStack() as stack:
        file = _open_decompressed(stack.enter_context(path.open("rb")), stack)
        file_format = source.get("format") or _detect_format(_peek_bytes(file, 2**16))
        match file_format:
            case "excel":
                from skewbench.io.formats.excel import read_excel

                return read_excel(file, source, expected_names)
            case "parquet":
                from skewbench.io.formats.parquet import read_parquet

                return read_parquet(file, source)
            case "libsvm":
                from skewbench.io.formats.libsvm import read_libsvm

                return read_libsvm(file)
            case "stata" | "spss" | "sas":
                from skewbench.io.formats.stat_packages import read_stat_package

                return read_stat_package(file, file_format, source)
            case "geo":
                read = read_geo_characteristics if source.get("holds_labels") else read_geo
                return read(_iter_lines(file, source, stack))
            case "arff" | "keel":
                return read_arff(_iter_lines(file, source, stack), is_keel=file_format == "keel")
            case _:
                return read_delimited(_iter_lines(file, source, stack), source, expected_names)


def read_sample_table(
    path: Path, source: SourceConfig, expected_columns: Collection[object]
) -> Table:
    """Call `read_table`, and transpose if necessary so that each row is a sample."""
    if source.get("samples") != "columns":
        table = read_table(path, source, expected_columns)
    else:
        table = read_table(path, {"header": True} | source, [])
        table = table if table.location_kind == "sample" else transpose_table(table)
    warnings = source.get("source_warnings", [])
    return table.with_findings(*(Finding("source-status", "note", text) for text in warnings))


def _peek_bytes(file: IO[bytes], size: int) -> bytes:
    leading_bytes = file.read(size)
    file.seek(0)
    return leading_bytes


def _open_decompressed(file: IO[bytes], stack: ExitStack) -> IO[bytes]:
    leading_bytes = _peek_bytes(file, 8)
    for signature, module in _COMPRESSION_MODULES.items():
        if re.match(signature, leading_bytes):
            return stack.enter_context(module.open(file))
    if not leading_bytes.startswith(b"PK\x03\x04"):
        return file
    archive = stack.enter_context(zipfile.ZipFile(file))
    limits.check_byte_count(sum(member.file_size for member in archive.infolist()))
    if _WORKBOOK_PARTS & set(archive.namelist()):
        file.seek(0)
        return file
    members = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
    if len(members) != 1:
        raise InputError(
            f"the archive must contain one file, but contains {format_truncated_list(members)}. "
            "Extract it and give the path of one file."
        )
    try:
        return stack.enter_context(archive.open(members[0]))
    except RuntimeError as error:  # Encrypted, or an unsupported compression method.
        raise InputError(
            f"cannot open the archive member {quote_text(members[0])}. Extract it first."
        ) from error


def _detect_format(leading_bytes: bytes) -> str:
    if _ENCRYPTED_SIGNATURE.match(leading_bytes):
        raise InputError("the file is encrypted. Save a copy without encryption.")
    for signature, file_format in _FORMAT_SIGNATURES.items():
        if re.match(signature, leading_bytes, re.DOTALL):
            return file_format
    if re.search(rb"(?im)^\W*@(relation|attribute)\s", leading_bytes):
        # Only KEEL declares a number's range, or calls its classes positive and negative.
        is_keel = re.search(
            rb"(?im)^\W*@attribute\s.*((real|integer)\s*\[|{\s*positive\s*,)", leading_bytes
        )
        return "keel" if is_keel else "arff"
    lines = [line.strip() for line in leading_bytes.splitlines()[:20] if not line.startswith(b"#")]
    # The last entry is dropped, because it may be truncated at the end of `leading_bytes`.
    if any(_LIBSVM_ROW.fullmatch(re.sub(rb"\s\d*:?$", b"", line)) for line in lines) and all(
        re.match(rb"[-+.\d]|$", line) for line in lines
    ):
        return "libsvm"
    return "table"


def _iter_lines(file: IO[bytes], source: SourceConfig, stack: ExitStack) -> Iterator[str]:
    try:
        text_file = io.TextIOWrapper(file, encoding=source.get("encoding", "utf-8-sig"))
    except LookupError as error:
        raise InputError(
            f"{format_option('encoding')} must be a name such as utf-8, cp1252 or utf-16, "
            f"not {quote_text(source['encoding'])}."
        ) from error
    stack.enter_context(text_file)
    character_count = 0
    while line := text_file.readline(limits.MAX_LINE_CHARACTERS):
        if len(line) == limits.MAX_LINE_CHARACTERS:
            raise InputError(f"a line exceeds the limit of {len(line):,} characters.")
        character_count += len(line)
        limits.check_byte_count(character_count)
        yield line

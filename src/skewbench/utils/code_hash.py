"""Hash source files by their syntax tree, and installed packages by their version.

Comments, docstrings and formatting do not affect a hash. Any other change to a module or to its
transitive imports does.
"""

import ast
import re
import sys
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from skewbench.bundle import PACKAGE_DIRECTORY
from skewbench.utils.file_names import compute_short_hash
from skewbench.utils.files import get_initial_ctime

_DISTRIBUTION_NAMES = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn", "PIL": "pillow"}
# Lazily loaded modules, such as kernels, are referenced by strings of this form.
_MODULE_REFERENCE = re.compile(r"(skewbench(?:\.\w+)+)(?::\w+)?")

CodeDependency = Path | str
"""A source file, or the top-level name of an installed package."""


class _Import(NamedTuple):
    level: int
    module: str
    name: str


class _ParsedModule(NamedTuple):
    ast_hash: str
    imports: list[_Import]
    strings: list[str]


def compute_code_hash(dependencies: Iterable[CodeDependency]) -> str:
    """Hash `dependencies`, independently of the directory that contains them."""
    return compute_short_hash(sorted(map(_get_fingerprint, dependencies)))


@cache
def find_transitive_imports(start: CodeDependency) -> frozenset[CodeDependency]:
    """Return `start` and everything that it imports, directly or indirectly."""
    # A user's file can import modules from its own directory.
    is_user_file = isinstance(start, Path) and PACKAGE_DIRECTORY not in start.parents
    search_directory = Path(start).parent if is_user_file else None
    visited, pending = set(), [start]
    while pending:
        if (current := pending.pop()) not in visited:
            visited.add(current)
            if isinstance(current, Path):
                pending += _find_direct_imports(current, search_directory)
    return frozenset(visited)


def find_module_dependencies(module: str) -> frozenset[CodeDependency]:
    return frozenset().union(*map(find_transitive_imports, _resolve_module(module, None)))


def get_string_literals(user_file: Path) -> list[str]:
    return _parse_module(user_file).strings


def list_string_constants(tree: ast.AST) -> list[str]:
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


@cache
def get_package_version(package: str) -> str:
    try:
        return metadata.version(_DISTRIBUTION_NAMES.get(package, package))
    except metadata.PackageNotFoundError:
        return " ".join(map(metadata.version, _get_package_distributions().get(package, [])))


_get_package_distributions = cache(metadata.packages_distributions)


@cache
def _get_fingerprint(dependency: CodeDependency) -> str:
    if isinstance(dependency, Path):
        return f"{dependency.name} {_parse_module(dependency).ast_hash}"
    # imbalanced-learn's results also depend on the version of scikit-learn.
    sklearn_version = get_package_version("sklearn") if dependency == "imblearn" else ""
    return f"{dependency} {get_package_version(dependency)} {sklearn_version}"


@cache
def _parse_module(file: Path) -> _ParsedModule:
    get_initial_ctime(file)
    source = file.read_bytes()
    try:
        tree = ast.parse(source)
    except SyntaxError:  # Reported later, when the file is imported.
        return _ParsedModule(sha256(source).hexdigest(), [], [])
    imports = []
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_docstring(statement)]
        elif isinstance(node, ast.Import):
            imports += [_Import(0, alias.name, "") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [_Import(node.level, node.module or "", alias.name) for alias in node.names]
        elif isinstance(node, ast.Constant) and (
            match := _MODULE_REFERENCE.fullmatch(str(node.value))
        ):
            imports.append(_Import(0, match[1], ""))
    ast_hash = sha256(ast.dump(tree, annotate_fields=False).encode()).hexdigest()
    return _ParsedModule(
        ast_hash, imports, [] if PACKAGE_DIRECTORY in file.parents else list_string_constants(tree)
    )


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


@cache
def _find_direct_imports(file: Path, search_directory: Path | None) -> list[CodeDependency]:
    dependencies = []
    for level, module, name in _parse_module(file).imports:
        base_directory = file.parents[level - 1] if level else search_directory
        # `from a import b` needs a.b if that is a module, and otherwise a.
        submodule_files = (
            _resolve_module(f"{module}.{name}".strip("."), base_directory) if name else []
        )
        dependencies += submodule_files or _resolve_module(module or "__init__", base_directory)
    return dependencies


def _resolve_module(module: str, search_directory: Path | None) -> list[CodeDependency]:
    package, *submodules = module.split(".")
    dependencies: list[CodeDependency] = []
    for location in _find_package_locations(package, search_directory):
        if isinstance(location, str):
            dependencies.append(location)
            continue
        path = location.joinpath(*submodules)
        files = [file for file in (path / "__init__.py", Path(f"{path}.py")) if file.is_file()]
        # skewbench's own `__init__.py` files do not affect their submodules.
        if files and package != "skewbench":
            parents = (
                location.joinpath(*submodules[:depth], "__init__.py")
                for depth in range(len(submodules))
            )
            files += [file for file in parents if file.is_file()]
        dependencies += files
    return dependencies


@cache
def _find_package_locations(package: str, search_directory: Path | None) -> list[CodeDependency]:
    """Return candidate source paths of `package` without `.py`, or its name if installed."""
    if package == "skewbench":
        return [PACKAGE_DIRECTORY]
    locations: list[CodeDependency] = [search_directory / package] if search_directory else []
    if (
        package in sys.stdlib_module_names
        or not package.isidentifier()
        or not (spec := find_spec(package))
    ):
        return locations
    location = Path(next(iter(spec.submodule_search_locations or [spec.origin or ""])))
    is_installed = {"site-packages", "dist-packages"} & set(location.parts)
    return [*locations, package if is_installed else location.resolve().with_suffix("")]

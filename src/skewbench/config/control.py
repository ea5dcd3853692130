"""Resolve a study's `control` to the (method, control method) pairs that are compared."""

from skewbench.config.expansion import list_axis_values
from skewbench.config.schema import Config
from skewbench.evaluation.study_description import ControlEntry, MethodGrid
from skewbench.utils.errors import InputError, make_unknown_name_error

_METHOD_KEY = "method"


def resolve_control(entry: Config, grid: MethodGrid, config_path: str) -> ControlEntry | None:
    """Pair each method with its control, or return None if the study has no `control`.

    If `control` is a value of a grid axis, a method's control differs from it on that axis only.
    `config_path` is the dotted key that error messages start with.
    """
    if entry["control"] is None:
        return None
    kind, name = _parse_control(entry, grid, config_path)
    if kind == _METHOD_KEY:
        control_by_method = {method: name for method in entry["methods"] if method != name}
    else:
        method_by_values = {tuple(values.values()): method for method, values in grid.items()}
        control_by_method = {
            method: method_by_values[tuple((values | {kind: name}).values())]
            for method, values in grid.items()
            if values[kind] != name
        }
    if not control_by_method:
        raise InputError(
            f"{config_path}: there is no method to compare with '{name}'. "
            "Add a method, or remove `control`."
        )
    axis = None if kind == _METHOD_KEY else kind
    return ControlEntry(name=name, axis=axis, against=dict(sorted(control_by_method.items())))


def _parse_control(entry: Config, grid: MethodGrid, config_path: str) -> tuple[str, str]:
    """Return the control's kind (a grid axis or "method") and its canonical name."""
    aliases_by_kind = {_METHOD_KEY: {method: method for method in entry["methods"]}}
    for axis in entry.get("grid", {}):
        # `control` may give a step's short name, or its full name as in the grid.
        values = list_axis_values(entry["grid"], axis)
        aliases_by_kind[axis] = {value: name for name, value in values if isinstance(value, str)}
        aliases_by_kind[axis] |= {name: name for name, _ in values}

    control = entry["control"]
    if isinstance(control, dict):
        ((kind, control),) = control.items()
        if kind not in aliases_by_kind:
            raise InputError(f"{config_path}: the study has no grid with the axis '{kind}'.")
        aliases_by_kind = {kind: aliases_by_kind[kind]}
    control = str(control)
    matches = [
        (kind, aliases[control]) for kind, aliases in aliases_by_kind.items() if control in aliases
    ]
    if not matches:
        raise make_unknown_name_error(
            "control",
            control,
            (alias for aliases in aliases_by_kind.values() for alias in aliases),
            config_path,
        )
    # In a grid with one axis, each value is also a method name, so the two matches are the same.
    if matches[0][1] in grid and len(entry["grid"]) == 1:
        return _METHOD_KEY, matches[0][1]
    if len(matches) > 1:
        alternatives = " or ".join(f"{{{kind}: {control}}}" for kind, _ in matches)
        raise InputError(f"{config_path}: '{control}' is ambiguous. Write {alternatives}.")
    return matches[0]

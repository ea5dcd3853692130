"""Read YAML files, and validate a config against its JSON schema."""

import json
import re
from collections.abc import Hashable
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError
from referencing import Registry, Resource

from skewbench.bundle import BUNDLE_ROOT
from skewbench.utils.errors import InputError, make_unknown_name_error

Config = dict[str, Any]

_EXPONENT_PATTERN = re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d{1,3}")
_TYPE_DESCRIPTIONS = {
    "object": "a mapping such as {key: value}",
    "array": "a list such as [a, b]",
    "string": "a string",
    "integer": "an integer",
    "number": "a number",
    "boolean": "true or false",
    "null": "null",
}


class _UniqueKeyLoader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """Reject duplicate keys, of which PyYAML would silently keep the last."""
        seen_keys = set()
        for key, _ in node.value:
            if str(key.value) in seen_keys:
                raise yaml.MarkedYAMLError(
                    None, None, f"duplicate key '{key.value}'", key.start_mark
                )
            seen_keys.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return yaml.load(file, _UniqueKeyLoader)
    except FileNotFoundError:
        raise InputError(
            f"{path} does not exist. Run `skewbench init .` to create a config."
        ) from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


@cache
def load_bundled_yaml(name: str) -> Any:
    return read_yaml(BUNDLE_ROOT / name)


def get_schema_defaults(definition_name: str) -> Config:
    """Return the default values of the schema definition "study" or "method"."""
    return _collect_defaults(
        load_bundled_yaml("workflow/schemas/config.schema.yaml")["$defs"][definition_name]
    )


def _collect_defaults(schema: Config) -> Config:
    properties = schema["properties"]
    return {
        key: subschema["default"] for key, subschema in properties.items() if "default" in subschema
    }


def coerce_exponent_notation(value: Any) -> Any:
    """Convert strings such as "1e-3", which YAML 1.1 does not parse as numbers, to floats."""
    if isinstance(value, list):
        return [coerce_exponent_notation(item) for item in value]
    return float(value) if isinstance(value, str) and _EXPONENT_PATTERN.fullmatch(value) else value


def validate_config(config: Any) -> Config:
    """Validate a config against workflow/schemas/config.schema.yaml.

    Parameters
    ----------
    config : object
        The parsed YAML.

    Returns
    -------
    dict
        A copy that holds only JSON values, with the top-level defaults filled in.

    Raises
    ------
    InputError
        Describing one schema violation.
    """
    config = json.loads(json.dumps(config, default=str))
    dataset_schema = Resource.from_contents(
        load_bundled_yaml("workflow/schemas/dataset.schema.yaml")
    )
    schema = load_bundled_yaml("workflow/schemas/config.schema.yaml")
    registry = Registry().with_resource("dataset.schema.yaml", dataset_schema)
    errors = list(Draft202012Validator(schema, registry=registry).iter_errors(config))
    if errors:
        # A misspelled key also causes a "required" error. The unknown key is more informative.
        raise _to_input_error(
            min(errors, key=lambda error: error.validator != "additionalProperties")
        )
    sections = {key: config.get(key) or {} for key in ("datasets", "methods")}
    return _collect_defaults(schema) | config | sections


def _to_input_error(error: ValidationError) -> InputError:
    config_path = ".".join(map(str, error.absolute_path)) or "config"
    subschema: Any = error.schema
    match error.validator:
        case "additionalProperties":
            unknown_key = next(key for key in error.instance if key not in subschema["properties"])
            return make_unknown_name_error("key", unknown_key, subschema["properties"], config_path)
        case "enum":
            return make_unknown_name_error(
                "value", error.instance, filter(None, subschema["enum"]), config_path
            )
        case "type":
            type_names = (
                [subschema["type"]] if isinstance(subschema["type"], str) else subschema["type"]
            )
            expected = " or ".join(_TYPE_DESCRIPTIONS[name] for name in type_names)
            return InputError(
                f"{config_path} must be {expected}, not {json.dumps(error.instance)}."
            )
    return InputError(f"{config_path}: {error.message}.")

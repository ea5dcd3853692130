"""Convert nested records to JSON values and named arrays, and back, without pickle."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np

from skewbench.utils.errors import InputError


class RecordCodec:
    """Encodes scalars, sequences, string-keyed dicts, arrays and the registered record types.

    Every JSON object is tagged with its kind, so a user's key cannot be mistaken for a tag.

    Parameters
    ----------
    record_types : mapping of str to str
        The "module:Class" of each dataclass or named tuple, by its stored name. Decoding constructs
        no other type.
    """

    sequence_type: ClassVar[type] = list
    """The type to which both lists and tuples are decoded."""

    def __init__(self, record_types: Mapping[str, str]) -> None:
        self._import_paths = record_types
        self._type_names = {import_path: name for name, import_path in record_types.items()}

    def encode(self, value: Any, arrays: dict[str, np.ndarray]) -> Any:
        """Return a JSON value for `value`, and add its arrays to `arrays`."""
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, str | int | float | None):
            return value
        if type_name := self._type_names.get(get_import_path(type(value))):
            return {"type": type_name, "fields": self.encode(_get_field_values(value), arrays)}
        if isinstance(value, list | tuple):
            return [self.encode(item, arrays) for item in value]
        if isinstance(value, dict):
            return {"dict": {key: self.encode(item, arrays) for key, item in value.items()}}
        if isinstance(value, np.ndarray):
            name = f"part{len(arrays)}"
            arrays[name] = value
            return {"array": name}
        return self.encode_unregistered(value, arrays)

    def decode(self, encoded: Any, arrays: dict[str, np.ndarray]) -> Any:
        match encoded:
            case list():
                return self.sequence_type(self.decode(item, arrays) for item in encoded)
            case {"dict": items}:
                return {key: self.decode(item, arrays) for key, item in items.items()}
            case {"array": name}:
                return arrays[name]
            case {"type": type_name, "fields": values} if type_name in self._import_paths:
                return resolve_name(self._import_paths[type_name])(**self.decode(values, arrays))
            case dict():
                return self.decode_unregistered(encoded, arrays)
        return encoded

    def encode_unregistered(self, value: Any, arrays: dict[str, np.ndarray]) -> Any:
        raise TypeError(f"{get_import_path(type(value))} is not a registered record type.")

    def decode_unregistered(self, encoded: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
        raise InputError(
            "The file has a component of a type that this version of skewbench does not support."
        )


def get_import_path(record_type: type) -> str:
    return f"{record_type.__module__}:{record_type.__name__}"


def _get_field_values(record: Any) -> dict[str, Any]:
    if is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in fields(record)}
    return record._asdict()

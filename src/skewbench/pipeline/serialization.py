"""Serialize fitted steps as JSON and arrays.

Loading runs no code from the file, and constructs only safe types, unless `trusted` names others.
"""

import shlex
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from skewbench.artifact import Arrays
from skewbench.pipeline.pickle_format import dump_pickle, find_untrusted_sources, load_pickle
from skewbench.pipeline.skops_format import dump_skops, find_untrusted_types, load_skops
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_truncated_list
from skewbench.utils.record_codec import RecordCodec

# Saved models hold these names and the types' field names: changing either needs a migration.
_TYPES = {
    "Encoder": "skewbench.data.encoding:FeatureEncoder",
    "Scaling": "skewbench.data.scaling:Scaling",
    "Projection": "skewbench.reduce.projection:Projection",
    "Selection": "skewbench.reduce.select:Selection",
    "SvmModel": "skewbench.classify.svm.models:SvmModel",
    "SvmVote": "skewbench.classify.svm.models:SvmVote",
    "AutoModel": "skewbench.classify.auto.step:AutoModel",
    "Pairs": "skewbench.classify.auto.pairs:Pairs",
    "Boosting": "skewbench.classify.auto.boosting:Boosting",
    "EffectKernel": "skewbench.classify.auto.effects:EffectKernel",
    "Ramps": "skewbench.classify.auto.effects:Ramps",
    "Forest": "skewbench.classify.auto.forest:Forest",
    "KernelRidge": "skewbench.classify.auto.ridge:KernelRidge",
    "LinearRidge": "skewbench.classify.auto.ridge:LinearRidge",
    "Squash": "skewbench.classify.auto.squash:Squash",
    "FrameBuilder": "skewbench.data.frames:FrameBuilder",
    "FittedReducer": "skewbench.third_party.fitted_adapters:FittedReducerAdapter",
    "FittedClassifier": "skewbench.third_party.fitted_adapters:FittedClassifierAdapter",
}

# Trusting all of such a package would admit functions like `eval` and `numpy.load`.
_GENERAL_PURPOSE_PACKAGES = {*sys.stdlib_module_names, "numpy", "pandas", "scipy", "sklearn"}


class UntrustedCodeError(InputError):
    """A model needs code that the user has not named. `names` lists what `trusted` must have."""

    def __init__(self, message: str, names: Collection[str] = ()) -> None:
        super().__init__(message)
        self.names = list(names)


class _ComponentCodec(RecordCodec):
    """Stores any estimator that is not one of `_TYPES` with skops, or else with cloudpickle."""

    sequence_type = tuple

    def __init__(self, *, trusted: Collection[str] = (), use_skops: bool = True) -> None:
        super().__init__(_TYPES)
        self._trusted, self._use_skops = trusted, use_skops
        self.untrusted_types: set[str] = set()
        self.untrusted_sources: set[str] = set()

    def encode_unregistered(self, value: Any, arrays: Arrays) -> Any:
        if self._use_skops and (archive := dump_skops(value)):
            return {"skops": self.encode(np.frombuffer(archive, np.uint8), arrays)}
        pickled, description = dump_pickle(value)
        return {"pickle": self.encode(np.frombuffer(pickled, np.uint8), arrays), **description}

    def decode_unregistered(self, encoded: dict[str, Any], arrays: Arrays) -> Any:
        """Return None for an untrusted estimator, so that one error can list all of them."""
        if "skops" in encoded:
            archive = self.decode(encoded["skops"], arrays).tobytes()
            self.untrusted_types |= (types := find_untrusted_types(archive, self._trusted))
            return None if types else load_skops(archive)
        if "pickle" in encoded:
            self.untrusted_sources |= (sources := find_untrusted_sources(encoded, self._trusted))
            pickled = self.decode(encoded["pickle"], arrays).tobytes()
            return None if sources else load_pickle(pickled, encoded)
        return super().decode_unregistered(encoded, arrays)


def serialize_component(component: Any, arrays: Arrays, *, use_skops: bool = True) -> Any:
    """Return a JSON value for `component`, and add its arrays to `arrays`."""
    return _ComponentCodec(use_skops=use_skops).encode(component, arrays)


def deserialize_component(
    serialized: Any,
    arrays: Arrays,
    trusted: Collection[str] = (),
    declared_names: Collection[str] = (),
) -> Any:
    """Invert `serialize_component`. Lists are restored as tuples.

    `declared_names` is what the file says it needs in `trusted`. It only completes the error,
    since skops cannot list all types without importing their modules.
    """
    codec = _ComponentCodec(trusted=trusted)
    try:
        component = codec.decode(serialized, arrays)
    except ImportError as error:
        raise InputError(
            f"The model needs a package that cannot be imported ({error}). Install it."
        ) from error
    if codec.untrusted_types or codec.untrusted_sources:
        raise _make_untrusted_code_error(
            codec.untrusted_types, codec.untrusted_sources, declared_names
        )
    return component


def deserialize_own_component(serialized: Any, arrays: Arrays) -> tuple[Any, list[str]]:
    """Deserialize what this process has just serialized. Also return what `trusted` needs."""
    try:
        return deserialize_component(serialized, arrays), []
    except UntrustedCodeError as error:
        return deserialize_component(serialized, arrays, error.names), error.names


def format_trust_options(names: Collection[str]) -> str:
    options = " ".join(f"--trust {shlex.quote(name)}" for name in names)
    return f"trusted={list(names)!r} ({options})"


def _make_untrusted_code_error(
    type_names: set[str], sources: set[str], declared_names: Collection[str]
) -> UntrustedCodeError:
    packages = {
        name if (package := name.partition(".")[0]) in _GENERAL_PURPOSE_PACKAGES else package
        for name in type_names
    }
    names = sorted({*declared_names, *packages, *sources})
    contents = [*sorted(type_names), *(f"pickled code ({source})" for source in sorted(sources))]
    return UntrustedCodeError(
        f"The model holds {format_truncated_list(contents)}, so loading it could run arbitrary "
        f"code. If you trust whoever made the model file, pass {format_trust_options(names)}.",
        names,
    )

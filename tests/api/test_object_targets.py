"""Objects from a notebook become targets whose names depend only on their content."""

import functools
import json
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skewbench.api.object_targets import build_target_module
from skewbench.third_party.adapters import ClassifierAdapter
from skewbench.third_party.targets import import_target
from skewbench.utils.errors import InputError

CELL = """
import dataclasses, enum
import numpy as np
FACTOR, NAMES, TABLE = 2, {"a", "b", "c", "d"}, np.arange(3)
class Mode(enum.Enum):
    FAST = 1
@dataclasses.dataclass
class Options:
    offset: int = 0
def scale(x):
    return x * FACTOR + len(NAMES) + TABLE.sum()
def compute(x, name="z"):
    return scale(x) + (name in {"p", "q", "r"}) + Mode.FAST.value + OPTIONS.offset
OPTIONS = Options()
"""
SESSION_SCRIPT = """
import json, sys
from skewbench.api.object_targets import build_target_module
exec(compile(sys.argv[1], sys.argv[2], "exec"))
print(json.dumps([build_target_module(compute, "metric") for _ in range(2)]))
"""


def define(source, name="compute"):
    exec(source, namespace := {"__name__": "__main__"})
    return namespace[name]


def write_target(value, directory):
    target, source = build_target_module(value, "methods.mine")
    file = directory / target.partition(":")[0]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(source)
    return f"{directory}/{target}"


def test_target_is_equal_across_processes_cell_names_and_comments():
    commented_cell = "\n\n" + CELL.replace("def scale(x):\n", "def scale(x):\n    # A comment.\n")
    targets = set()
    for hash_seed, cell in (("1", CELL), ("2", commented_cell)):
        output = subprocess.check_output(
            [sys.executable, "-c", SESSION_SCRIPT, cell, f"/tmp/ipykernel_{hash_seed}/cell.py"],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
        )
        targets |= {target for target, _ in json.loads(output)}
    assert len(targets) == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 2,", "= 3,"),
        ('"d"', '"e"'),
        ("arange(3)", "arange(1, 4)"),
        ("x * FACTOR", "x / FACTOR"),
        ('name="z"', 'name="p"'),
        ('"r"', '"z"'),
        ("FAST = 1", "FAST = 2"),
        ("= Options()", "= Options(1)"),
    ],
)
def test_target_changes_with_code_or_global(old, new):
    original, repeated, edited = (
        build_target_module(define(cell), "metric")[0]
        for cell in (CELL, CELL, CELL.replace(old, new))
    )
    assert original == repeated != edited


def test_loading_target_leaves_original_class_unchanged(tmp_path):
    source = "OFFSET = 1\nclass Step:\n    def get_offset(self):\n        return OFFSET"
    step_class = define(source, "Step")
    target = write_target(step_class, tmp_path)
    step_class.get_offset.__globals__["OFFSET"] = 2
    assert (import_target(target)().get_offset(), step_class().get_offset()) == (1, 2)


def test_module_beside_notebook_is_pickled_by_value(tmp_path, monkeypatch):
    (tmp_path / "local_helpers.py").write_text("def double(x):\n    return 2 * x\n")
    monkeypatch.syspath_prepend(tmp_path)
    function = define("import local_helpers\ndef compute(x):\n    return local_helpers.double(x)")
    target = write_target(function, tmp_path / "study")
    with pytest.raises(InputError, match="imports local_helpers, which is not installed"):
        write_target(define("def compute(x):\n    import local_helpers"), tmp_path)
    del sys.modules["local_helpers"]
    (tmp_path / "local_helpers.py").unlink()
    assert import_target(target)(4) == 8


def test_estimator_is_stored_unfitted_and_nested_seed_is_set(tmp_path):
    X, y = np.random.default_rng(0).normal(size=(20, 2)), np.arange(20) % 2
    pipeline = make_pipeline(StandardScaler(), RandomForestClassifier(2))
    target = write_target(pipeline, tmp_path)
    assert write_target(pipeline.fit(X, y), tmp_path / "fitted").endswith(target.split("/")[-1])
    assert not hasattr(import_target(target)()[-1], "estimators_")
    adapter = ClassifierAdapter(target, {"randomforestclassifier__max_depth": 1})
    forests = [
        adapter.fit_model(X, y, np.random.default_rng(seed), None).estimator[-1]
        for seed in (0, 0, 1)
    ]
    assert forests[0].random_state == forests[1].random_state != forests[2].random_state
    assert forests[0].max_depth == 1 and pipeline[-1].random_state is None


def test_unpicklable_objects_are_rejected_by_argument_name(monkeypatch):
    function = define("def compute(x):\n    return LOCK")
    function.__globals__["LOCK"] = threading.Lock()
    with pytest.raises(InputError, match=r"metric: compute, or a global .*lock"):
        build_target_module(function, "metric")
    cached_function = functools.cache(define("def compute(x):\n    return x"))
    monkeypatch.setattr(sys.modules["__main__"], "compute", cached_function, raising=False)
    with pytest.raises(InputError, match="pickled by name"):
        build_target_module(cached_function, "metric")
    with pytest.raises(InputError, match=r"methods\.a: Step cannot be cloned"):
        build_target_module(define("class Step:\n    fit = None", "Step")(), "methods.a")

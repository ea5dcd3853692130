import pytest

from skewbench.config.expansion import expand_config
from skewbench.config.schema import validate_config
from skewbench.config.studies import resolve_study_entries
from skewbench.utils.errors import InputError

GRID = {"resample": ["none", "bam", "mine.py:Mine"], "classify": ["svm", "knn"]}
GRID_WITH_TWO_NONES = {"resample": ["none", "bam"], "reduce": ["none", "pls"]}


def resolve_control_pairs(control, **entry):
    config = {"studies": {"main": {"datasets": ["glass"], "control": control, **entry}}}
    entries = resolve_study_entries(expand_config(validate_config(config)))
    return entries["main"]["control"]["against"]


@pytest.mark.parametrize("control", ["Mine", "mine.py:Mine", {"resample": "Mine"}])
def test_axis_control_pairs_methods_that_differ_only_on_that_axis(control):
    assert resolve_control_pairs(control, grid=GRID, methods=["auto"]) == {
        f"{sampler}+{classifier}": f"Mine+{classifier}"
        for sampler in ("none", "bam")
        for classifier in ("svm", "knn")
    }


def test_method_control_is_paired_with_every_other_method():
    assert resolve_control_pairs("bam", methods=["bam", "smote", "rus"]) == {
        "rus": "bam",
        "smote": "bam",
    }
    pairs = resolve_control_pairs("none", grid={"resample": ["none", "bam"]}, methods=["auto"])
    assert pairs == {"auto": "none", "bam": "none"}


@pytest.mark.parametrize(
    ("control", "entry", "message"),
    [
        ("bams", {"grid": GRID}, "unknown control 'bams'. Did you mean 'bam'?"),
        ("none", {"grid": GRID_WITH_TWO_NONES}, "Write {resample: none} or {reduce: none}."),
        ("bam", {"grid": GRID, "methods": ["bam"]}, "Write {method: bam} or {resample: bam}."),
        ({"reduce": "pls"}, {"grid": GRID}, "no grid with the axis 'reduce'"),
        ({"resampel": "bam"}, {"grid": GRID}, "unknown key 'resampel'"),
        ("bam", {"methods": ["bam"]}, "no method to compare with 'bam'"),
    ],
)
def test_invalid_or_ambiguous_control_raises_input_error(control, entry, message):
    with pytest.raises(InputError) as error:
        resolve_control_pairs(control, **entry)
    assert message in str(error.value) and "studies.main.control" in str(error.value)

"""A model is never validated on its training rows or subjects."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from finding_helpers import get_finding_messages

from skewbench.loading.dataset_reader import read_dataset
from skewbench.loading.fingerprints import compute_row_fingerprints, hash_ids
from skewbench.loading.new_data.reader import read_validation_data
from skewbench.loading.new_data.test_file import read_test_file
from skewbench.utils.errors import InputError

CASES = Path(__file__).parents[1] / "cases"
VISITS = pd.read_csv(CASES / "chart-number.csv")
SUBJECT_INDICES, VISIT_INDICES = np.divmod(np.arange(len(VISITS)), 5)


@pytest.fixture(params=["validate", "test"])
def read_held_out(request, write):
    def read_held_out(training_frame, held_out_frame, **settings):
        source = {"path": str(write(training_frame)), "label": "outcome", **settings}
        training, path = read_dataset(source), write(held_out_frame, "second.csv")
        if request.param == "test":
            return read_test_file(source | {"test": str(path)}, training)
        return read_validation_data(
            path, training.schema, ignored_checks=settings.get("ignore_checks", [])
        )

    return read_held_out


def test_training_rows_are_rejected_or_excluded(read_held_out):
    frame = VISITS[VISIT_INDICES == 0].drop(columns="chart_no")
    with pytest.raises(InputError, match=r"contains only training rows.*30 rows copied"):
        read_held_out(frame, frame[:30])
    held_out = read_held_out(frame[:40], frame[35:])
    np.testing.assert_array_equal(held_out.values, frame[40:].drop(columns="outcome"))
    assert get_finding_messages(held_out) == ["Left out 5 rows copied from the training file."]


def test_later_visits_of_training_subjects_are_rejected_or_excluded(read_held_out):
    with pytest.raises(InputError, match="60 rows whose 'chart_no' is in the training file"):
        read_held_out(VISITS[VISIT_INDICES < 4], VISITS[VISIT_INDICES == 4])
    training_frame, held_out_frame = (
        VISITS[(VISIT_INDICES < 4) & (SUBJECT_INDICES < 45)],
        VISITS[VISIT_INDICES == 4],
    )
    np.testing.assert_array_equal(
        read_held_out(training_frame, held_out_frame).y, held_out_frame["outcome"][45:]
    )
    assert (
        len(
            read_held_out(
                training_frame, held_out_frame, ignore_checks=["training-overlap", "all"]
            ).y
        )
        == 60
    )


@pytest.mark.parametrize("ids", [VISITS["chart_no"], SUBJECT_INDICES + 1])
def test_later_visit_is_detected_when_training_had_one_row_per_subject(ids, read_held_out):
    frame = VISITS.drop(columns="chart_no").assign(patient_id=ids)
    with pytest.raises(InputError, match="whose 'patient_id' is in the training file"):
        read_held_out(frame[VISIT_INDICES == 0], frame[VISIT_INDICES == 1])


def test_other_subjects_with_same_sequential_ids_are_retained(read_held_out):
    frame = VISITS[VISIT_INDICES == 0].drop(columns="chart_no").sample(frac=1, random_state=0)
    frame["id"] = np.arange(60) % 30 + 1
    assert len(read_held_out(frame[:30], frame[30:]).y) == 30


def test_replicates_are_matched_by_id_stem(read_held_out):
    frame = pd.read_csv(CASES / "replicates.csv")
    with pytest.raises(InputError, match="50 rows whose 'sample_id' is in the training file"):
        read_held_out(frame[frame.index % 4 > 0], frame[::4])


def test_file_without_group_column_is_rejected(read_held_out):
    with pytest.raises(InputError, match=r"no column 'chart_no'.*training-overlap"):
        read_held_out(VISITS[:200], VISITS[200:].drop(columns="chart_no"))


def test_synthetic_rows_are_excluded_from_new_data(read_held_out):
    frame = pd.read_csv(CASES / "smoted.csv")
    unrelated_frame = frame[:200].copy()
    unrelated_frame.iloc[:, :10] = np.random.default_rng(99).normal(size=(200, 10)).round(2)
    assert len(read_held_out(unrelated_frame, frame).y) == 200


def test_near_duplicates_of_training_rows_are_excluded_from_test_file(write):
    frame = pd.read_csv(CASES / "replicates.csv").drop(columns="sample_id")
    is_training = (frame.index % 4 < 2) & (frame.index < 120)
    source = {"path": str(write(frame[is_training])), "label": "outcome"}
    source["test"] = str(write(frame[~is_training], "second.csv"))
    test = read_test_file(source, read_dataset(source))
    assert set(map(tuple, test.values)) <= set(map(tuple, frame.to_numpy()[120:, :-1]))
    assert len(test.y) >= 60


def test_schema_contains_no_subject_ids(read):
    data = read(CASES / "chart-number.csv")
    serialized = json.dumps([asdict(data.schema), [asdict(finding) for finding in data.findings]])
    assert not [number for number in VISITS["chart_no"] if str(number) in serialized]


def test_fingerprint_hashes_are_stable():
    assert compute_row_fingerprints(np.array([[1.5, np.nan, -0.0]])).tolist() == [
        6673909597746548413
    ]
    assert hash_ids(["P07", "007", "7"]).tolist() == [
        17462318105962413167,
        639464881952108352,
        639464881952108352,
    ]


def test_validate_stops_if_training_subjects_had_no_id(read, write):
    frame = pd.read_csv(CASES / "replicates.csv").drop(columns="sample_id")
    schema, path = read(frame[frame.index % 4 > 0]).schema, write(frame[::4], "second.csv")
    with pytest.raises(InputError, match="near duplicates and no subject ID"):
        read_validation_data(path, schema)
    assert len(read_validation_data(path, schema, ignored_checks=["training-overlap"]).y) == 50

"""The group column is inferred from ID-like column names."""

import numpy as np
import pandas as pd
import pytest
from finding_helpers import get_finding, get_finding_messages

from skewbench.utils.errors import InputError

ROW_INDICES = np.arange(40)
PAIRED_IDS = ROW_INDICES // 2 * 7 + 100


@pytest.mark.parametrize(
    "name",
    [
        *("subject", "Subject #", "patient_nbr", "PatientID", "PATIENTID", "Patient No.", "ptid"),
        *("USUBJID", "SUBJID", "participant", "animal id", "mouse", "donor_id", "customerID"),
        *("pid", "id", "record_id", "MRN", "id_patient", "bcr_patient_barcode", "student_id"),
        *("Sample code number", "stay_id", "Mã bệnh nhân", "ehr_patient_id"),
    ],
)
@pytest.mark.parametrize("id_format", ["{}", "P-{}"])
def test_repeated_subject_id_becomes_group_column(name, id_format, trial, read, assert_is_trial):
    data = read(trial.assign(**{name: list(map(id_format.format, PAIRED_IDS))}))
    assert_is_trial(data)
    np.testing.assert_array_equal(data.groups, ROW_INDICES // 2)
    assert len(get_finding_messages(data)) == 1 and f"'{name}'" in get_finding_messages(data)[0]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("admission_type_id", ROW_INDICES % 7),
        ("patient_type_id", ROW_INDICES % 7),
        ("patient age", PAIRED_IDS),
        ("num_patients", PAIRED_IDS),
        ("child number", ROW_INDICES % 7),
        ("PT", PAIRED_IDS),
        ("visit_id", ROW_INDICES % 7),
        ("study_id", ROW_INDICES % 3),
        ("sample", np.array(["blood", "urine", "saliva"])[ROW_INDICES % 3]),
        ("donor", np.array(["yes", "no"])[ROW_INDICES // 20]),
        ("mouse", PAIRED_IDS / 8),
    ],
)
def test_categories_and_measurements_are_not_inferred_as_groups(name, values, trial, read):
    data = read(trial.assign(**{name: values}))
    assert data.groups is None and data.schema.columns[-1] == name


def test_patient_id_is_preferred_to_unique_encounter_id(trial, read, assert_is_trial):
    encounters = trial.assign(encounter_id=ROW_INDICES**2 + 9000)
    assert read(encounters).groups is None
    data = read(encounters.assign(patient_nbr=PAIRED_IDS))
    assert_is_trial(data)
    np.testing.assert_array_equal(data.groups, ROW_INDICES // 2)


def test_equivalent_or_nested_ids_are_not_ambiguous(trial, read, assert_is_trial):
    data = read(
        trial.assign(hadm_id=PAIRED_IDS, subject_id=ROW_INDICES // 4, mrn=900 - ROW_INDICES // 4)
    )
    assert_is_trial(data)
    np.testing.assert_array_equal(data.groups, ROW_INDICES // 4)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"patient": PAIRED_IDS, "donor": ROW_INDICES % 9},
            "'patient', 'donor' all look like subject IDs",
        ),
        ({"patient": np.where(ROW_INDICES < 20, PAIRED_IDS, np.nan)}, "blank in 20 rows"),
        ({"patient": np.where(ROW_INDICES % 2, np.nan, PAIRED_IDS)}, "value above it"),
    ],
)
def test_ambiguous_group_column_raises_error(columns, message, trial, read):
    with pytest.raises(InputError, match=rf"data\.csv: .*{message}.*--group none"):
        read(trial.assign(**columns))
    data = read(trial.assign(**columns), group="none")
    assert data.groups is None and len(data.y) == 40


def test_explicit_group_resolves_ambiguity(trial, read):
    data = read(trial.assign(patient=PAIRED_IDS, donor=ROW_INDICES % 9), group="donor")
    np.testing.assert_array_equal(data.groups, ROW_INDICES % 9)
    assert "patient" not in data.schema.columns


@pytest.mark.parametrize("key", ["drop", "keep"])
def test_subject_id_in_drop_or_keep_still_defines_groups(key, trial, read):
    data = read(trial.assign(patient=PAIRED_IDS), **{key: ["patient"]})
    np.testing.assert_array_equal(data.groups, ROW_INDICES // 2)
    assert ("patient" in data.schema.columns) == (key == "keep")


def test_row_with_missing_subject_id_is_excluded(trial, read):
    data = read(trial.assign(patient=np.where(ROW_INDICES == 0, np.nan, PAIRED_IDS)))
    np.testing.assert_array_equal(data.values[:, 0], trial["age"][1:])
    np.testing.assert_array_equal(data.y, trial["outcome"][1:] == "relapse")
    np.testing.assert_array_equal(data.groups, ROW_INDICES[1:] // 2)
    assert "Left out 1 row without a group." in get_finding_messages(data)


def test_subject_id_is_inferred_from_labels_file_and_not_from_gene_names(trial, read, write):
    names = [f"S{row}" for row in ROW_INDICES]
    matrix = pd.DataFrame([trial["income"], ROW_INDICES % 7], ["TP53", "PID"]).set_axis(
        names, axis=1
    )
    labels = write(trial[["outcome"]].assign(name=names, donor=PAIRED_IDS)[::-1], "labels.csv")
    data = read(matrix.to_csv(), samples="columns", labels=str(labels))
    np.testing.assert_array_equal(data.groups, ROW_INDICES // 2)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"subject": ROW_INDICES % 3}, "only 3 groups"),
        ({"mouse": np.where(ROW_INDICES % 4 == 1, 1, PAIRED_IDS)}, "one class in only 1 group"),
    ],
)
def test_too_few_groups_stop_the_run(columns, message, trial, read):
    finding = get_finding(read(trial.assign(**columns)), "groups")
    assert finding.action == "stop" and message in finding.evidence
    assert "--group none" in finding.remedy
    assert read(trial.assign(**columns), group="none").groups is None

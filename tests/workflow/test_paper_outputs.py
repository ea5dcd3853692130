"""The stages that only the paper studies request by default."""

from project import Project, make_study_config

from skewbench import artifact


def test_census_counts_resampled_rows_and_rmsep_is_stored(tmp_path):
    config = make_study_config(methods=["smote", "smote-pls"], census="smote", rmsep=True)
    Project(tmp_path, config).run("results/main/summary.csv")

    (census_file,) = tmp_path.glob("results/stages/census/*/*.npz")
    counts = artifact.load(census_file)[0]
    # Haberman has 81 minority and 225 majority rows, and SMOTE adds 200% by default.
    assert [counts[key] for key in ("added", "minority", "majority")] == [162, 243, 225]
    assert list(tmp_path.glob("results/stages/rmsep/*/*.npz"))

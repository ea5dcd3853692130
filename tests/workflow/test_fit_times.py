"""Compare `tables/times` with the job times stored in the artifacts."""

from pathlib import Path

import pytest
from project import Project, make_study_config

from skewbench import artifact
from skewbench.utils.safe_csv import read_safe_csv


@pytest.mark.parametrize("method", ["original", "threshold"])
def test_times_table_counts_every_fit_once(method, tmp_path):
    project = Project(
        tmp_path, make_study_config(methods=[method], intervals=True, risks=True, variables=True)
    )
    project.run("results/main/tables/times.csv")

    def sum_seconds(stage):
        paths = Path(tmp_path, "results/stages", stage).glob("*/*.npz")
        return sum(artifact.load(path)[0]["seconds"] for path in paths)

    # A tuned method's prediction time already includes its tuning time.
    stages = ["predictions", "variables", *(["choices"] if method == "original" else [])]
    assert all(map(sum_seconds, stages))
    (row,) = read_safe_csv(tmp_path / "results/main/tables/times.csv")
    assert float(row["haberman"]) == pytest.approx(sum(map(sum_seconds, stages)))

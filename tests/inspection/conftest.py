from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from method_helpers import load_script_main, make_method_definition

from skewbench.data.row_metadata import RowMetadata
from skewbench.inspection.perturbation import IMPORTANCE_REPEAT_COUNT
from skewbench.inspection.storage import load_inspection_results
from skewbench.jobs.job import Job
from skewbench.jobs.split_artifacts import save_splits
from skewbench.loading.dataset_profile import DatasetProfile
from skewbench.model_selection.splits import make_repeated_kfold_splits
from skewbench.pipeline.specs import needs_tuning

EMPTY_ROW_METADATA = RowMetadata(np.arange(0), None, None, None, [], [])


@pytest.fixture
def inspect_method(tmp_path, monkeypatch):
    """A function that computes a method's InspectionResult through the workflow's job scripts."""
    monkeypatch.chdir(tmp_path)

    def run_inspection(method, data, splits=None, scale=True):
        splits = splits or make_repeated_kfold_splits(
            data.y, data.groups, 5, 1, range(1, IMPORTANCE_REPEAT_COUNT + 1)
        )
        data.strip_metadata().save("data")
        DatasetProfile.from_dataset(replace(data, row_metadata=EMPTY_ROW_METADATA), None).save(
            "profile", {}
        )
        save_splits("splits", splits, len(data.y))
        task = {
            "definition": make_method_definition(method),
            "scale": scale,
            "seed": 1,
            "time_limit": None,
            "amounts": None,
        }
        files = {"data": ["data"], "splits": ["splits"]}
        if needs_tuning(task["definition"]):
            load_script_main("tune")(Job(task, files, Path("choices")))
            files["choices"] = ["choices"]
        load_script_main("variables")(Job(task, files, Path("measured")))
        files = {"data": ["data"], "profile": ["profile"], "output": ["ranked"]}
        load_script_main("rank_variables")(
            Job({"runs": {"method": ["measured"]}}, files, Path("ranked"))
        )
        return load_inspection_results("ranked")["method"]

    return run_inspection

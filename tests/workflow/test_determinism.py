"""Scores must depend only on the data, the settings and the seed."""

from project import SCORES_TARGET, Project, make_study_config

# Uses the global RNG and str hashes, and fails if it runs with more than one thread.
USER_METHOD_SOURCE = """
import os

import numpy as np
from threadpoolctl import threadpool_info

def jitter(X, y):
    assert {pool["num_threads"] for pool in threadpool_info()} == {1}
    assert os.environ["NUMBA_NUM_THREADS"] == os.environ["LOKY_MAX_CPU_COUNT"] == "1"
    return X + np.random.normal(size=X.shape) * (hash("noise") % 1000) / 1000, y
"""


def test_scores_are_byte_identical_for_any_core_count_block_size_and_order(tmp_path, monkeypatch):
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        monkeypatch.setenv(f"{library}_NUM_THREADS", "8")
    datasets, methods = ["haberman", "glass"], ["smote-pls", "jitter"]
    method_config = {"methods": {"jitter": {"resample": "jitter.py:jitter"}}}
    configs = {
        1: method_config | make_study_config(datasets, methods, intervals=True),
        3: make_study_config(datasets[::-1], methods[::-1], intervals=True)
        | method_config
        | {"repeats_per_job": 1},
    }
    scores, job_counts = [], []
    for cores, config in configs.items():
        project = Project(tmp_path / str(cores), config)
        project.write("jitter.py", USER_METHOD_SOURCE)
        started_jobs = project.run(SCORES_TARGET, cores=cores).started_jobs
        scores.append(project.read_score_files())
        job_counts.append(
            sum(job.startswith("predict/") and ".repeats" in job for job in started_jobs)
        )
    assert job_counts == [4, 8]
    assert scores[0] == scores[1]

"""Faults that need root or are too slow for `make test`, run by `make check-cluster`."""

import shutil
import subprocess

from cluster.study_configs import SMALL_STUDY_CONFIG, read_confusion_counts
from fault_injection import assert_recovers_from_kills
from project import SCORES_TARGET, Project, make_study_config


def test_scores_are_identical_after_twenty_kills(tmp_path):
    assert_recovers_from_kills(
        Project(tmp_path, make_study_config(methods=["original", "smote-pls", "bam"])), 20
    )


def test_run_recovers_from_full_disk(tmp_path, local_counts):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", tmp_path], check=True)
    try:
        project = Project(tmp_path, SMALL_STUDY_CONFIG)
        project.run("--dry-run")
        for free_bytes in (0, 100_000, 100_000):
            filler_file = project / "filler"
            size = filler_file.stat().st_size if free_bytes else shutil.disk_usage(tmp_path).free
            filler_file.write_bytes(bytes(size - free_bytes))
            output = project.run(SCORES_TARGET, expect_success=False).output
            assert "No space left on device" in output, output
        filler_file.unlink()
        project.run(SCORES_TARGET)
        assert read_confusion_counts(project) == local_counts
    finally:
        subprocess.run(["umount", tmp_path], check=True)
